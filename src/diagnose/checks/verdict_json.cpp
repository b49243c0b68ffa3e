#include "diagnose/checks/verdict_json.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

#include "diagnose/json_shapes.hpp"
#include "fabricscope/text.hpp"
#include "formats/json_parse.hpp"

namespace fabricscope::diagnose {
namespace {

using Json = nlohmann::ordered_json;

constexpr double kLongestWindowSeconds = 1e9;

Json describe(const Omission& omission) {
  return {
      {"check", omission.check},
      {"device", or_null(omission.place.device)},
      {"port", or_null(omission.place.port)},
      {"netdev", or_null(omission.place.netdev)},
      {"reason", omission.reason},
  };
}

Place place_in(const Json& object) {
  return {text_or_empty(object, "device"), text_or_empty(object, "port"),
          text_or_empty(object, "netdev")};
}

template <class Enum>
Result<Enum> word_at(const Json& object, const char* key, std::span<const std::string_view> names) {
  const std::string word = object.at(key).get<std::string>();
  const auto found = std::ranges::find(names, word);
  if (found != names.end()) return static_cast<Enum>(found - names.begin());
  return failure(Cause::malformed, R"("{:.40}" is no {})", printable(word), key);
}

Result<Finding> finding_in(const Json& object) {
  const Severity severity = TRY(word_at<Severity>(object, "severity", kSeverityNames));
  const Scope scope = TRY(word_at<Scope>(object, "scope", kScopeNames));
  return Finding{object.at("check").get<std::string>(),
                 severity,
                 place_in(object),
                 text_or_empty(object, "evidence"),
                 text_or_empty(object, "next"),
                 {text_or_empty(object, "switch"), text_or_empty(object, "switch_port"),
                  text_or_empty(object, "module_serial"), text_or_empty(object, "cable_label")},
                 object.value("owners", std::vector<std::string>()),
                 object.value("symptoms", std::vector<std::string>()),
                 scope,
                 {},
                 text_or_empty(object, "node"),
                 text_or_empty(object, "gpu")};
}

Result<Verdict> verdict_in(const Json& object) {
  Verdict verdict;
  verdict.status = TRY(word_at<Severity>(object, "status", kSeverityNames));
  verdict.node = text_or_empty(object, "node");
  const double window = std::clamp(object.value("window_seconds", 0.0), 0.0, kLongestWindowSeconds);
  verdict.window = std::chrono::round<Duration>(std::chrono::duration<double>(window));
  for (const Json& finding : object.at("findings").get_ref<const Json::array_t&>()) {
    verdict.findings.push_back(TRY(finding_in(finding)));
  }
  if (!object.contains("not_checked")) return verdict;
  for (const Json& omission : object.at("not_checked").get_ref<const Json::array_t&>()) {
    verdict.not_checked.push_back(
        {text_or_empty(omission, "check"), place_in(omission), text_or_empty(omission, "reason")});
  }
  return verdict;
}

}  // namespace

std::string verdict_to_json(const Verdict& verdict, bool indented) {
  Json object{{"node", or_null(verdict.node)},
              {"status", name_of(verdict.status)},
              {"window_seconds", std::round(seconds(verdict.window) * 1000) / 1000},
              {"findings", Json::array()},
              {"not_checked", Json::array()}};
  for (const Finding& finding : verdict.findings) object["findings"].push_back(json_of(finding));
  for (const Omission& one : verdict.not_checked) object["not_checked"].push_back(describe(one));
  return dumped(object, indented);
}

Result<Verdict> verdict_from_json(std::string_view text) {
  try {
    return verdict_in(parse_json<Json>(text)).within("not a verdict");
  } catch (const Json::exception& error) {
    return failure(Cause::malformed, "not a verdict: {:.200}", printable(error.what()));
  }
}

}  // namespace fabricscope::diagnose
