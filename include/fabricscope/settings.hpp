// A setting is declared once, beside the code that obeys it. The configuration file and the flags
// are read by walking those declarations.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "fabricscope/clock.hpp"
#include "fabricscope/result.hpp"

namespace fabricscope {

using TextList = std::vector<std::string>;
using SettingValue = std::variant<bool, uint64_t, Duration, std::string, TextList>;

// What a value must be, beyond its type. Bounds are written as a user would write them.
struct Rule {
  std::string_view least{};
  std::string_view most{};
  Result<void> (*check)(std::string_view text) = nullptr;  // for text, and each item of a list
  bool needs_restart = false;
};

struct Option {
  std::string_view key;  // "rdma.vf_interval"
  std::string_view fallback;
  Rule rule;
  Result<SettingValue> (*parse)(std::string_view text);
};

// Defined for each type of SettingValue. A list is written with commas.
template <class T>
Result<SettingValue> parse_setting(std::string_view text);
template <>
Result<SettingValue> parse_setting<bool>(std::string_view text);
template <>
Result<SettingValue> parse_setting<uint64_t>(std::string_view text);
template <>
Result<SettingValue> parse_setting<Duration>(std::string_view text);
template <>
Result<SettingValue> parse_setting<std::string>(std::string_view text);
template <>
Result<SettingValue> parse_setting<TextList>(std::string_view text);

template <class T>
struct Setting : Option {
  constexpr Setting(std::string_view name, std::string_view default_value, Rule limits = {})
      : Option{name, default_value, limits, parse_setting<T>} {}
};

class Settings {
 public:
  template <class T>
  T get(const Setting<T>& setting) const {
    return std::get<T>(value_of(setting));
  }
  SettingValue value_of(const Option& option) const;
  bool is_set(const Option& option) const { return values_.contains(option.key); }

  Result<void> set(const Option& option, std::string_view text);
  Result<void> set_value(const Option& option, SettingValue value);

 private:
  std::map<std::string_view, SettingValue> values_;
};

// Refuses a word that is none of the choices, and suggests the nearest.
Result<void> check_choice(std::string_view word, std::span<const std::string_view> choices);

// Shell patterns that select names. With no `include`, all that is not excluded passes.
struct Filter {
  TextList include;
  TextList exclude;

  bool passes(const std::string& name) const;
  bool operator==(const Filter&) const = default;
};

bool matches_any(const TextList& patterns, const std::string& name);

// Refuses what would silently match nothing, such as a regular expression.
Result<void> check_pattern(std::string_view pattern);
// The same for devices, whose names have neither spaces nor dots.
Result<void> check_device_pattern(std::string_view pattern);

}  // namespace fabricscope
