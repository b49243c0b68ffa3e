
#include <algorithm>
#include <csignal>
#include <map>

#include "cli/commands.hpp"
#include "cli/drops_text.hpp"
#include "cli/json.hpp"
#include "clients/daemon.hpp"
#include "collectors/drops/recent.hpp"
#include "fabricscope/text.hpp"
#include "formats/drop_reasons.hpp"
#include "formats/json_parse.hpp"
#include "sys/drop_monitor.hpp"
#include "sys/log.hpp"
#include "sys/process.hpp"

namespace fabricscope::cli {
namespace {

using diagnose::Party;

struct DropsFlags {
  daemon_client::Address daemon;
  prometheus_client::Server prometheus;
  Duration since = 10min;
  TextList switches;
  TextList reasons;
  TextList pods;
  TextList workloads;
  TextList jobs;
  TextList nodes;
  uint64_t limit = 30;
  bool json = false;
  bool release = false;
};

constexpr std::pair<const char*, std::string owners::Owner::*> kOwnerFields[] = {
    {"namespace", &owners::Owner::namespace_},
    {"pod", &owners::Owner::pod},
    {"workload", &owners::Owner::workload},
    {"slurm_job", &owners::Owner::slurm_job},
    {"user", &owners::Owner::user},
    {"unit", &owners::Owner::unit},
    {"command", &owners::Owner::command},
};

template <class T>
std::optional<T> field_of(const Json& record, const char* name) {
  const Json& value = record.at(name);
  return value.is_null() ? std::nullopt : std::optional(value.get<T>());
}

std::string text_of(const Json& record, const char* name) {
  return field_of<std::string>(record, name).value_or("");
}

Result<std::vector<diagnose::Tenure>> ask_daemon(const DropsFlags& flags,
                                                 const std::string& instance,
                                                 const std::string& query) {
  const http::Url like = TRY(http::parse_url(flags.daemon.url));
  daemon_client::Address daemon{(like.is_tls ? "https://" : "http://") + instance,
                                flags.daemon.credentials};
  // Many a Prometheus is set to leave the port out of `instance`.
  if (instance.ends_with(']') || instance.find(':') == instance.npos) {
    daemon.url += fmt::format(":{}", like.endpoint.port);
  }
  const Result<std::string> reply = daemon_client::fetch_records(daemon, "owners", query);
  if (!reply && reply.error().code == ECONNREFUSED) {
    return failure(Cause::failed, "{}: cannot connect", daemon.url);
  }
  std::vector<diagnose::Tenure> tenures;
  try {
    const Json page = parse_json<Json>(TRY(reply));
    for (const Json& record : page.at("records")) {
      diagnose::Tenure tenure{text_of(record, "device"), record.at("queue_pair"),
                              field_of<uint32_t>(record, "peer_queue_pair"),
                              record.at("from_timestamp_seconds"),
                              field_of<double>(record, "until_timestamp_seconds")};
      for (const auto& [name, member] : kOwnerFields) tenure.owner.*member = text_of(record, name);
      tenures.push_back(std::move(tenure));
    }
  } catch (const Json::exception&) {
    return failure(Cause::failed, "{}: the reply is not a list of queue pairs", daemon.url);
  }
  return tenures;
}

// No drops is good news only if something is listening for them.
Result<std::vector<std::string>> problems_of(const Json& reply) {
  std::vector<std::string> problems;
  bool any_is_up = false;
  for (const Json& source : reply.at("sources")) {
    any_is_up |= source.at("state") == "up";
    for (const Json& problem : source.at("problems")) {
      problems.push_back(
          printable(text_of(source, "collector") + ": " + problem.get<std::string>()));
    }
  }
  if (any_is_up) return problems;
  std::string why =
      "nothing listens for drops; give the daemon --sflow-listen, or `collectors: [default, "
      "drops]`";
  for (const std::string& problem : problems) why += "\n" + problem;
  return Error{Cause::failed, why};
}

// A collector that is full forgets its oldest records, and so in a storm the sums fall short.
void check_reach(const Json& records, double since, double now,
                 std::vector<std::string>& problems) {
  std::map<std::pair<bool, bool>, std::vector<double>> stores;
  for (const Json& record : records) {
    const bool is_sflow = record.at("origin") == "notified" || record.at("origin") == "sampled";
    stores[{record.at("protocol") == "roce", is_sflow}].push_back(
        record.at("first_timestamp_seconds"));
  }
  for (const auto& [store, starts] : stores) {
    using drops::Recent;
    const bool is_roce = store.first;
    const double oldest = std::ranges::min(starts);
    if (starts.size() >= (is_roce ? Recent::kMostRoceRecords : Recent::kMostOtherRecords) &&
        oldest > since) {
      problems.push_back(
          fmt::format("the daemon's {} records of {} drops reach back only {:.0f} s; its metrics "
                      "have the totals",
                      starts.size(), is_roce ? "RoCE" : "other", std::max(now - oldest, 1.0)));
    }
  }
}

diagnose::Loss loss_of(const Json& record) {
  return {record.at("first_timestamp_seconds"),
          record.at("last_timestamp_seconds"),
          field_of<uint32_t>(record, "queue_pair"),
          {text_of(record, "source_address")},
          {text_of(record, "destination_address")}};
}

DropSummary summary_of(const Json& record, const diagnose::Loss& loss) {
  std::string detail = text_of(record, "trap");
  if (detail.empty()) detail = text_of(record, "kernel_reason");
  if (detail.empty() || detail == "NOT_SPECIFIED") detail = text_of(record, "function");
  return {std::string(trim(text_of(record, "switch") + " " + text_of(record, "switch_port"))),
          text_of(record, "reason"),
          detail,
          text_of(record, "protocol"),
          text_of(record, "operation"),
          text_of(record, "source_mac"),
          text_of(record, "destination_mac"),
          record.at("count"),
          field_of<uint64_t>(record, "sampling_rate").value_or(0),
          loss};
}

Json json_of(const Party& party) {
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  Json object{{"node", or_null(party.node)}};
  for (const auto& [name, member] : kOwnerFields) object[name] = or_null(party.owner.*member);
  return object;
}

Json json_of(const diagnose::End& end) {
  const bool is_one = end.parties.size() == 1;
  Json object{{"attribution", name_of(end.attribution)}};
  object.update(json_of(is_one ? end.parties[0] : Party()));
  Json& candidates = object["candidates"] = Json::array();
  if (is_one) return object;
  for (const Party& party : end.parties) candidates.push_back(json_of(party));
  return object;
}

bool passes(const TextList& patterns, const std::string& name) {
  return patterns.empty() || (!name.empty() && matches_any(patterns, name));
}

// An ambiguous end passes if any that it may be does.
bool concerns(const diagnose::Loss& loss, const DropsFlags& flags) {
  const auto is_wanted = [&](const Party& party) {
    const owners::Owner& owner = party.owner;
    const std::string pod = owner.pod.empty() ? "" : owner.namespace_ + "/" + owner.pod;
    const std::string workload = owner.workload.substr(owner.workload.find('/') + 1);
    return (passes(flags.pods, pod) || passes(flags.pods, owner.pod)) &&
           (passes(flags.workloads, owner.workload) || passes(flags.workloads, workload)) &&
           passes(flags.jobs, owner.slurm_job) && passes(flags.nodes, party.node);
  };
  return is_wanted(Party()) || std::ranges::any_of(loss.source.parties, is_wanted) ||
         std::ranges::any_of(loss.destination.parties, is_wanted);
}

// Whether an end is a shared adapter, and one of its users could be what the filters ask for.
bool may_concern(const diagnose::Loss& loss, const DropsFlags& flags) {
  return std::ranges::any_of(std::array{&loss.source, &loss.destination}, [&](const auto* end) {
    return end->attribution == diagnose::Attribution::shared &&
           passes(flags.nodes, end->parties[0].node);
  });
}

Result<void> find_owners(std::span<diagnose::Loss> losses, const DropsFlags& flags, double now,
                         std::vector<std::string>& problems) {
  const auto ask = std::bind_front(ask_daemon, std::cref(flags));
  for (const Error& error : TRY(diagnose::find_victims(losses, flags.prometheus, ask, now))) {
    problems.push_back(printable(error.message + "; who held its queue pairs is not known"));
  }
  bool any_is_known = false;
  bool any_is_roce = false;
  size_t undecided = 0;
  for (const diagnose::Loss& loss : losses) {
    any_is_known |= !loss.source.parties.empty() || !loss.destination.parties.empty();
    any_is_roce |= loss.queue_pair.has_value();
    undecided += !concerns(loss, flags) && may_concern(loss, flags) ? 1 : 0;
  }
  if (any_is_roce && !any_is_known) {
    problems.push_back(flags.prometheus.url +
                       " knows none of these addresses; it must scrape fabric_address_info from "
                       "every node's daemon");
  }
  if (undecided > 0) {
    problems.push_back(fmt::format(
        "left out {} record{} of a shared adapter whose user is not known; --node shows such",
        undecided, undecided == 1 ? "" : "s"));
  }
  return {};
}

Result<std::string> present(Json reply, const DropsFlags& flags) {
  std::vector<std::string> problems = TRY(problems_of(reply).within(flags.daemon.url));
  const double now = seconds(Clock().wall().time_since_epoch());
  const double since = now - seconds(flags.since);
  check_reach(reply.at("records"), since, now, problems);
  std::vector<Json> records;
  std::vector<diagnose::Loss> losses;
  for (Json& record : reply.at("records")) {
    if (record.at("switch").is_null()) record["switch"] = reply.at("node");
    if (record.at("last_timestamp_seconds") >= since &&
        passes(flags.switches, text_of(record, "switch")) &&
        passes(flags.reasons, text_of(record, "reason"))) {
      losses.push_back(loss_of(record));
      records.push_back(std::move(record));
    }
  }

  if (!flags.prometheus.url.empty()) TRY(find_owners(losses, flags, now, problems));

  Json kept = Json::array();
  std::vector<DropSummary> summaries;
  for (size_t i = 0; i < records.size(); ++i) {
    if (!concerns(losses[i], flags)) continue;
    summaries.push_back(summary_of(records[i], losses[i]));
    records[i]["source"] = json_of(losses[i].source);
    records[i]["destination"] = json_of(losses[i].destination);
    kept.push_back(std::move(records[i]));
  }
  if (flags.json) {
    const Json all{{"node", reply.at("node")}, {"drops", kept}, {"problems", problems}};
    return printed(all);
  }
  for (const std::string& problem : problems) sys::log(sys::Severity::warning, problem);
  if (!summaries.empty()) return drop_lines(summaries, flags.limit);
  const size_t others = reply.at("records").size();
  if (others == 0) return std::string("No drops.\n");
  return fmt::format("No such drops. The daemon has {} older or other record{}.\n", others,
                     others == 1 ? "" : "s");
}

Result<void> check_filters(const DropsFlags& flags) {
  for (const TextList* patterns : {&flags.switches, &flags.reasons, &flags.pods, &flags.workloads,
                                   &flags.jobs, &flags.nodes}) {
    for (const std::string& pattern : *patterns) TRY(check_pattern(pattern));
  }
  for (const std::string& reason : flags.reasons) {
    if (reason.find_first_of("*?[") == reason.npos) {
      TRY(check_choice(reason, drop_reason_names()).within("--reason"));
    }
  }
  return {};
}

Result<void> show_drops(const DropsFlags& flags) {
  std::signal(SIGPIPE, SIG_IGN);
  if (flags.release) {
    const bool stopped = TRY(sys::DropMonitor::release());
    return sys::write_to_stdout(stopped ? "Stopped the drop monitor that a daemon had left.\n"
                                        : "");
  }
  TRY(check_filters(flags));
  const std::string reply = TRY(daemon_client::fetch_records(flags.daemon, "drops"));
  try {
    return sys::write_to_stdout(TRY(present(parse_json<Json>(reply), flags)));
  } catch (const Json::exception&) {
    return failure(Cause::failed, "{}: the reply is not a list of drops", flags.daemon.url);
  }
}

Flag owner_filter(const char* name, TextList& patterns, const char* help) {
  return {.name = name,
          .target = &patterns,
          .value = "GLOB,...",
          .help = help,
          .needs = "--prometheus"};
}

}  // namespace

Command drops_command() {
  const auto flags = std::make_shared<DropsFlags>();
  const Flags prometheus{
      {"--prometheus", &flags->prometheus.url, "URL", "Ask it who had each address at the time"}};
  const Flags own{
      {"--since", &flags->since, "DURATION", "How far back (default 10m; the daemon keeps 1h)"},
      {"--switch", &flags->switches, "GLOB,...", "Only what these switches or hosts dropped"},
      {"--reason", &flags->reasons, "GLOB,...", "Only these reasons, such as no_buffer_space"},
      owner_filter("--pod", flags->pods, "Only from or to these Pods: NAME or NAMESPACE/NAME"),
      owner_filter("--workload", flags->workloads, "Only from or to these: NAME or KIND/NAME"),
      owner_filter("--slurm-job", flags->jobs, "Only from or to these jobs"),
      owner_filter("--node", flags->nodes, "Only from or to these nodes"),
      {"--limit", &flags->limit, "N", "Lines to show (default 30); 0 for all"},
      {"--json", &flags->json, "", "Print every record as JSON"},
      {"--release", &flags->release, "",
       "Instead, stop this machine's drop monitor if a killed daemon left it running"},
  };
  return {"drops", "Show where packets were dropped, why, and whose they were",
          daemon_flags(flags->daemon) + prometheus +
              credential_flags(flags->prometheus.credentials, "prometheus-") + own,
          [flags] { return show_drops(*flags); }};
}

}  // namespace fabricscope::cli
