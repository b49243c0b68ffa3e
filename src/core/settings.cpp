#include "fabricscope/settings.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

#include "fabricscope/text.hpp"

namespace fabricscope {
namespace {

constexpr std::pair<std::string_view, Duration> kUnits[] = {
    {"ms", 1ms}, {"s", 1s}, {"m", 1min}, {"min", 1min}, {"h", 1h}, {"d", 24h}, {"w", 168h}};

// Takes a number and its unit, such as "1.5s", off the front of `text`.
std::optional<Duration> take_duration(std::string_view& text) {
  constexpr std::string_view kDigits = "0123456789.";
  const size_t unit_at = std::min(text.find_first_not_of(kDigits), text.size());
  const size_t end = std::min(text.find_first_of(kDigits, unit_at), text.size());
  const auto amount = parse_real(text.substr(0, unit_at));
  const std::string unit = lower_case(trim(text.substr(unit_at, end - unit_at)));
  text.remove_prefix(end);
  for (const auto& [name, length] : kUnits) {
    if (name == unit && amount && *amount * seconds(length) < 1e8) {
      return std::chrono::round<Duration>(*amount * length);
    }
  }
  return std::nullopt;
}

Error not_a_pattern(std::string_view pattern, std::string_view fault) {
  return failure(Cause::malformed, R"("{}" {}; list shell patterns such as mlx5_[0-3],rxe*)",
                 pattern, fault);
}

Result<void> check_rule(const Option& option, const SettingValue& value) {
  const Rule& rule = option.rule;
  if (!rule.least.empty() && value < *option.parse(rule.least)) {
    return failure(Cause::malformed, "must be at least {}", rule.least);
  }
  if (!rule.most.empty() && value > *option.parse(rule.most)) {
    return failure(Cause::malformed, "must be at most {}", rule.most);
  }
  if (rule.check == nullptr) return {};
  if (const auto* text = std::get_if<std::string>(&value)) return rule.check(*text);
  for (const std::string& item : std::get<TextList>(value)) TRY(rule.check(item));
  return {};
}

}  // namespace

template <>
Result<SettingValue> parse_setting<bool>(std::string_view text) {
  const std::string word = lower_case(text);
  if (word == "true" || word == "yes" || word == "on") return SettingValue(true);
  if (word == "false" || word == "no" || word == "off") return SettingValue(false);
  return failure(Cause::malformed, R"("{}" is neither true nor false)", text);
}

template <>
Result<SettingValue> parse_setting<uint64_t>(std::string_view text) {
  if (const auto count = parse_count(text)) return SettingValue(*count);
  return failure(Cause::malformed, R"("{}" is not a whole number such as 100)", text);
}

template <>
Result<SettingValue> parse_setting<Duration>(std::string_view text) {
  if (parse_count(text)) {
    return failure(Cause::malformed, R"("{0}" has no unit; did you mean "{0}s"?)", text);
  }
  Duration total{};
  std::string_view rest = text;
  do {
    const auto part = take_duration(rest);
    if (!part || total > 1e8s) {
      return failure(Cause::malformed, R"("{}" is not a duration such as 500ms, 5s or 1m)", text);
    }
    total += *part;
  } while (!rest.empty());
  return SettingValue(total);
}

template <>
Result<SettingValue> parse_setting<std::string>(std::string_view text) {
  return SettingValue(std::string(text));
}

template <>
Result<SettingValue> parse_setting<TextList>(std::string_view text) {
  const auto items = split(text, ',');
  return SettingValue(TextList(items.begin(), items.end()));
}

SettingValue Settings::value_of(const Option& option) const {
  const auto found = values_.find(option.key);
  return found != values_.end() ? found->second : *option.parse(option.fallback);
}

Result<void> Settings::set(const Option& option, std::string_view text) {
  return set_value(option, TRY(option.parse(trim(text))));
}

Result<void> Settings::set_value(const Option& option, SettingValue value) {
  if (value.index() != value_of(option).index()) {
    return failure(Cause::malformed, "takes one value, not a list");
  }
  TRY(check_rule(option, value));
  values_.insert_or_assign(option.key, std::move(value));
  return {};
}

Result<void> check_choice(std::string_view word, std::span<const std::string_view> choices) {
  if (std::ranges::find(choices, word) != choices.end()) return {};
  if (const auto near = nearest(word, choices)) {
    return failure(Cause::malformed, R"(unknown value "{}"; did you mean "{}"?)", word, *near);
  }
  return failure(Cause::malformed, R"(unknown value "{}"; the choices are {})", word,
                 fmt::join(choices, ", "));
}

bool matches_any(const TextList& patterns, const std::string& name) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
  });
}

bool Filter::passes(const std::string& name) const {
  return (include.empty() || matches_any(include, name)) && !matches_any(exclude, name);
}

Result<void> check_pattern(std::string_view pattern) {
  const auto has = [&](std::string_view part) { return pattern.find(part) != pattern.npos; };
  if (pattern.starts_with('^') || pattern.starts_with(".*") || pattern.ends_with('$') ||
      std::ranges::any_of(std::array{"_.*", "|", ".+", "]+", "\\d"}, has)) {
    return not_a_pattern(pattern, "looks like a regular expression");
  }
  if (has("{") || has("}") || has("[") != has("]")) {
    return not_a_pattern(pattern, "has a brace, or a comma or no end in its brackets");
  }
  if (pattern.starts_with('-')) return not_a_pattern(pattern, "needs a space after its dash");
  return {};
}

Result<void> check_device_pattern(std::string_view pattern) {
  if (pattern.find(".*") != pattern.npos) {
    return not_a_pattern(pattern, "looks like a regular expression");
  }
  if (pattern.find(' ') != pattern.npos) return not_a_pattern(pattern, "has a space in it");
  return check_pattern(pattern);
}

}  // namespace fabricscope
