#include <algorithm>

#include "cli/commands.hpp"
#include "cli/drops_filter.hpp"
#include "cli/drops_json.hpp"
#include "cli/records.hpp"
#include "cli/servers.hpp"
#include "cli/setting_flags.hpp"
#include "cli/table.hpp"
#include "diagnose/json_shapes.hpp"
#include "fabricscope/text.hpp"
#include "sys/drop_monitor.hpp"
#include "sys/log.hpp"
#include "sys/process.hpp"

namespace fabricscope::cli {
namespace {

struct DropsFlags {
  ConfigSources config;
  daemon_client::Address daemon;
  prometheus_client::Server prometheus;
  Duration since = 10min;
  DropFilter filter;
  uint64_t limit = 30;
  bool json = false;
  bool release = false;
};

// No drops is good news only if something is listening for them.
Result<void> check_is_listening(const Json& reply) {
  const auto is_up = [](const Json& source) { return source.at("state") == "up"; };
  if (std::ranges::any_of(reply.at("sources"), is_up)) return {};
  std::string why =
      "nothing listens for drops; give the daemon --sflow-listen, or `collectors: [default, "
      "drops]`";
  for (const Error& problem : problems_in(reply)) (why += '\n') += printable(problem.message);
  return Error{Cause::failed, why};
}

Result<void> find_owners(std::span<diagnose::Loss> losses, const DropsFlags& flags, double now,
                         std::vector<Error>& problems) {
  const auto ask = std::bind_front(ask_tenures, std::cref(flags.daemon));
  for (const Error& error : TRY(diagnose::find_victims(losses, flags.prometheus, ask, now))) {
    problems.push_back({error.cause, error.message + "; who held its queue pairs is not known"});
  }
  bool any_is_known = false;
  bool any_is_roce = false;
  size_t undecided = 0;
  for (const diagnose::Loss& loss : losses) {
    any_is_known |= !loss.source.parties.empty() || !loss.destination.parties.empty();
    any_is_roce |= loss.queue_pair.has_value();
    undecided += !flags.filter.concerns(loss) && flags.filter.may_concern(loss) ? 1 : 0;
  }
  if (any_is_roce && !any_is_known) {
    problems.push_back(
        failure(Cause::missing,
                "{} knows none of these addresses; it must scrape fabric_address_info from "
                "every node's daemon",
                flags.prometheus.url));
  }
  if (undecided > 0) {
    problems.push_back(
        failure(Cause::missing,
                "left out {} of a shared adapter whose user is not known; --node shows such",
                count_of(undecided, "record")));
  }
  return {};
}

Result<std::string> present(Json reply, const DropsFlags& flags) {
  TRY(check_is_listening(reply).within(flags.daemon.url));
  const double now = seconds(Clock().wall().time_since_epoch());
  const double since = now - seconds(flags.since);
  std::vector<Error> problems = problems_in(reply);
  std::ranges::move(shortfalls_in(reply.at("records"), since, now), std::back_inserter(problems));
  std::vector<Json> records;
  std::vector<diagnose::Loss> losses;
  for (Json& record : reply.at("records")) {
    if (record.at("switch").is_null()) record["switch"] = reply.at("node");
    if (record.at("last_timestamp_seconds") >= since &&
        flags.filter.wants(text_in(record, "switch"), text_in(record, "reason"))) {
      losses.push_back(loss_in(record));
      records.push_back(std::move(record));
    }
  }

  if (!flags.prometheus.url.empty()) TRY(find_owners(losses, flags, now, problems));

  Json kept = Json::array();
  std::vector<DropSummary> summaries;
  for (size_t i = 0; i < records.size(); ++i) {
    if (!flags.filter.concerns(losses[i])) continue;
    summaries.push_back(summary_in(records[i], losses[i]));
    records[i]["source"] = json_of_end(losses[i].source);
    records[i]["destination"] = json_of_end(losses[i].destination);
    kept.push_back(std::move(records[i]));
  }
  if (flags.json) {
    return printed({{"node", reply.at("node")},
                    {"sources", reply.at("sources")},
                    {"records", kept},
                    {"problems", diagnose::json_of(problems)}});
  }
  for (const Error& problem : problems)
    sys::log(sys::Severity::warning, printable(problem.message));
  if (!summaries.empty()) return drop_lines(summaries, flags.limit);
  const size_t others = reply.at("records").size();
  if (others == 0) return std::string("No drops.\n");
  return fmt::format("No such drops. The daemon has {}.\n",
                     count_of(others, "older or other record"));
}

Result<void> show_drops(DropsFlags& flags) {
  if (flags.release) {
    const bool stopped = TRY(sys::DropMonitor::release());
    return sys::write_to_stdout(stopped ? "Stopped the drop monitor that a daemon had left.\n"
                                        : "");
  }
  TRY(flags.filter.check());
  flags.daemon = TRY(find_daemon(flags.daemon, TRY(settings_of(flags.config))));
  const auto read = [&](Json reply) { return present(std::move(reply), flags); };
  return sys::write_to_stdout(TRY(read_records(flags.daemon, "drops", "", "drops", read)));
}

}  // namespace

Command drops_command() {
  const auto flags = std::make_shared<DropsFlags>();
  const Flags own{
      {"--since", &flags->since, "DURATION", "How far back (default 10m; the daemon keeps 1h)"},
      limit_flag(flags->limit),
      json_flag(flags->json, "every record"),
      {"--release", &flags->release, "",
       "Instead, stop this machine's drop monitor if a killed daemon left it running"},
  };
  return {"drops", "Show where packets were dropped, why, and whose they were",
          own + prometheus_flags(flags->prometheus, "Ask it who had each address at the time") +
              flags->filter.flags() + config_flags(flags->config) + daemon_flags(flags->daemon),
          [flags] { return show_drops(*flags); }};
}

}  // namespace fabricscope::cli
