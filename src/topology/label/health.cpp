#include "topology/label/health.hpp"

#include <fmt/format.h>

#include <set>

#include "fabricscope/text.hpp"
#include "formats/json_parse.hpp"

namespace fabricscope::topology::label {
namespace {

using Json = nlohmann::json;
using kubernetes::Condition;

constexpr size_t kMostNamed = 8;

std::string text_at(const Json& object, const char* key) {
  return printable(text_or_empty(object, key).substr(0, 64));
}

// "link_down on mlx5_3/1 (rail3) to leaf4 swp7"
std::string name_of(const Json& finding) {
  std::string name = text_at(finding, "check");
  const auto add = [&](const char* before, const char* key, const char* after = "") {
    if (const std::string text = text_at(finding, key); !text.empty())
      name += before + text + after;
  };
  add(" on ", "device");
  add("/", "port");
  add(" (", "netdev", ")");
  add(" to ", "switch");
  add(" ", "switch_port");
  return name;
}

std::string list(const std::set<std::string>& names) {
  const auto end = std::next(names.begin(), std::min<long>(std::ssize(names), kMostNamed));
  return fmt::format("{}{}; `fabricscope check` has the evidence",
                     fmt::join(names.begin(), end, ", "), end == names.end() ? "" : " and more");
}

// Throws if it is not a verdict.
Condition condition_of(const std::string& verdict) {
  const auto is_needed = [](int /*depth*/, Json::parse_event_t event, const Json& key) {
    return event != Json::parse_event_t::key || key != "not_checked";
  };
  const Json parsed = try_parse_json<Json>(verdict, is_needed);
  std::set<std::string> faults;
  std::set<std::string> doubts;
  for (const Json& finding : parsed.at("findings").get_ref<const Json::array_t&>()) {
    const std::string severity = finding.at("severity");
    if (severity == "critical" && finding.at("scope") == "node") faults.insert(name_of(finding));
    if (severity == "unknown") doubts.insert(name_of(finding));
  }
  if (!faults.empty()) return {"True", "CriticalFault", list(faults)};
  if (!doubts.empty()) return {"Unknown", "CouldNotTell", list(doubts)};
  if (parsed.at("status") == "unknown") return {"Unknown", "CouldNotTell", "nothing was judged"};
  return {"False", "NoCriticalFault",
          "the node's adapters, cables and settings have no critical fault"};
}

}  // namespace

Condition ask_health(const daemon_client::Address& daemon) {
  const Result<std::string> verdict = daemon_client::fetch_records(daemon, "checks");
  if (!verdict) return {"Unknown", "NoVerdict", printable(verdict.error().message)};
  try {
    return condition_of(*verdict);
  } catch (const Json::exception&) {
    return {"Unknown", "NoVerdict", printable(daemon.url) + ": its reply is not a verdict"};
  }
}

void HealthWatch::see(Condition said, Instant now) {
  if (said.status != said_.status) status_since_ = now;
  if (said != said_) message_since_ = now;
  if (said.status == "True") last_fault_ = now;
  said_ = std::move(said);
}

std::optional<Condition> HealthWatch::due(const std::optional<Condition>& written, Instant now) {
  const std::string status = written ? written->status : "";
  // An earlier sidecar saw that fault, and nobody knows until when.
  if (status == "True" && !last_fault_) last_fault_ = now;
  if (written == said_) return std::nullopt;
  if (now - (said_.status == status ? message_since_ : status_since_) < settle_)
    return std::nullopt;
  const bool recovers = said_.status == "False" && written && status != "False";
  if (recovers && last_fault_ && now - *last_fault_ < recovery_) return std::nullopt;
  return said_;
}

}  // namespace fabricscope::topology::label
