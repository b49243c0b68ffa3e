#include "cli/drops_json.hpp"

#include <algorithm>
#include <map>

#include "cli/records.hpp"
#include "collectors/drops/recent.hpp"
#include "fabricscope/text.hpp"

namespace fabricscope::cli {
namespace {

constexpr std::pair<const char*, std::string owners::Owner::*> kOwnerFields[] = {
    {"namespace", &owners::Owner::namespace_},
    {"pod", &owners::Owner::pod},
    {"workload", &owners::Owner::workload},
    {"slurm_job", &owners::Owner::slurm_job},
    {"user", &owners::Owner::user},
    {"unit", &owners::Owner::unit},
    {"command", &owners::Owner::command},
};

Result<std::vector<diagnose::Tenure>> tenures_in(const Json& reply) {
  std::vector<diagnose::Tenure> tenures;
  for (const Json& record : reply.at("records")) {
    diagnose::Tenure tenure{
        text_in(record, "device"), whole_number<uint32_t>(record.at("queue_pair")),
        field_in<uint32_t>(record, "peer_queue_pair"), record.at("from_timestamp_seconds"),
        field_in<double>(record, "until_timestamp_seconds")};
    for (const auto& [name, member] : kOwnerFields) tenure.owner.*member = text_in(record, name);
    tenures.push_back(std::move(tenure));
  }
  return tenures;
}

Json json_of_party(const diagnose::Party& party) {
  Json object{{"node", or_null(party.node)}};
  for (const auto& [name, member] : kOwnerFields) object[name] = or_null(party.owner.*member);
  return object;
}

}  // namespace

diagnose::Loss loss_in(const Json& record) {
  return {record.at("first_timestamp_seconds"),
          record.at("last_timestamp_seconds"),
          field_in<uint32_t>(record, "queue_pair"),
          {text_in(record, "source_address")},
          {text_in(record, "destination_address")}};
}

DropSummary summary_in(const Json& record, const diagnose::Loss& loss) {
  std::string detail = text_in(record, "trap");
  if (detail.empty()) detail = text_in(record, "kernel_reason");
  if (detail.empty() || detail == "NOT_SPECIFIED") detail = text_in(record, "function");
  return {std::string(trim(text_in(record, "switch") + " " + text_in(record, "switch_port"))),
          text_in(record, "reason"),
          detail,
          text_in(record, "protocol"),
          text_in(record, "operation"),
          text_in(record, "source_mac"),
          text_in(record, "destination_mac"),
          whole_number<uint64_t>(record.at("count")),
          field_in<uint64_t>(record, "sampling_rate").value_or(0),
          loss};
}

std::vector<Error> shortfalls_in(const Json& records, double since, double now) {
  std::map<std::pair<bool, bool>, std::vector<double>> stores;
  for (const Json& record : records) {
    const bool is_sflow = record.at("origin") == "notified" || record.at("origin") == "sampled";
    stores[{record.at("protocol") == "roce", is_sflow}].push_back(
        record.at("first_timestamp_seconds"));
  }
  std::vector<Error> shortfalls;
  for (const auto& [store, starts] : stores) {
    using drops::Recent;
    const bool is_roce = store.first;
    const double oldest = std::ranges::min(starts);
    if (starts.size() >= (is_roce ? Recent::kMostRoceRecords : Recent::kMostOtherRecords) &&
        oldest > since) {
      shortfalls.push_back(
          failure(Cause::limit,
                  "the daemon's {} records of {} drops reach back only {:.0f} s; its metrics "
                  "have the totals",
                  starts.size(), is_roce ? "RoCE" : "other", std::max(now - oldest, 1.0)));
    }
  }
  return shortfalls;
}

Result<std::vector<diagnose::Tenure>> ask_tenures(const daemon_client::Address& like,
                                                  const std::string& instance,
                                                  const std::string& query) {
  const http::Url url = TRY(http::parse_url(like.url));
  daemon_client::Address daemon{(url.is_tls ? "https://" : "http://") + instance, like.credentials};
  // Many a Prometheus is set to leave the port out of `instance`.
  if (instance.ends_with(']') || instance.find(':') == instance.npos) {
    daemon.url += fmt::format(":{}", url.endpoint.port);
  }
  auto tenures = read_records(daemon, "owners", query, "queue pairs", tenures_in);
  if (tenures || tenures.error().code != ECONNREFUSED) return tenures;
  return failure(Cause::failed, "{}: cannot connect", daemon.url);  // and --url is no cure
}

Json json_of_end(const diagnose::End& end) {
  const bool is_one = end.parties.size() == 1;
  Json object{{"attribution", name_of(end.attribution)}};
  object.update(json_of_party(is_one ? end.parties[0] : diagnose::Party()));
  object["candidates"] = is_one ? Json::array() : json_list(end.parties, json_of_party);
  return object;
}

}  // namespace fabricscope::cli
