#include "serve/recorder_api.hpp"

#include <algorithm>

#include "diagnose/checks/verdict_json.hpp"
#include "diagnose/checks/watch.hpp"
#include "diagnose/recording.hpp"

namespace fabricscope::serve {
namespace {

constexpr size_t kMostNames = 64;

Result<void> check_parameters(const Query& query, std::span<const std::string_view> known) {
  for (const auto& parameter : query) {
    TRY(check_choice(parameter.first, known).within("parameter"));
  }
  return {};
}

Result<Duration> window_of(const Query& query, Duration usual) {
  if (query.count("window") > 1) return failure(Cause::malformed, "window: is given twice");
  const auto given = query.find("window");
  return given == query.end() ? usual : diagnose::parse_window(given->second).within("window");
}

Result<TextList> names_of(const Query& query) {
  const auto is_legal = [](unsigned char letter) { return std::isalnum(letter) || letter == '_'; };
  TextList names;
  for (const auto& [parameter, name] : query) {
    if (parameter != "name") continue;
    if (name.empty() || !std::ranges::all_of(name, is_legal)) {
      return failure(Cause::malformed,
                     R"(name: "{}" is not a metric's name; give name= once for each metric)", name);
    }
    names.push_back(name);
  }
  if (names.size() <= kMostNames) return names;
  return failure(Cause::malformed, "name: at most {} can be given", kMostNames);
}

}  // namespace

Result<std::string> render_history(const Registry& registry, const Query& query) {
  TRY(check_parameters(query, std::array<std::string_view, 2>{"name", "window"}));
  const Duration window = TRY(window_of(query, 10min));
  const TextList names = TRY(names_of(query));
  return to_json(diagnose::recording_of(registry.history(), *registry.snapshot(), window, names));
}

Result<std::string> render_evidence(const Registry& registry, const Query& query) {
  TRY(check_parameters(query, std::array<std::string_view, 1>{"window"}));
  const Duration window = TRY(window_of(query, diagnose::kUsualWindow));
  return to_json(diagnose::evidence_of(registry.history(), *registry.snapshot(), window));
}

Result<std::string> render_checks(const Registry& registry, const Query& query) {
  if (!query.empty()) {
    return failure(Cause::malformed, "it takes no parameter; its window is checks.window");
  }
  const std::shared_ptr<const Snapshot> snapshot = registry.snapshot();
  return diagnose::verdict_to_json(*TRY(diagnose::latest_verdict(*snapshot))) + "\n";
}

}  // namespace fabricscope::serve
