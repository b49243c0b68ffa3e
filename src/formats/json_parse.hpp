// The one way to the JSON library's parser. The library copies a value by recursion, so a tree that
// is deep enough would overflow the stack.
#pragma once

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>

namespace fabricscope {

inline constexpr size_t kDeepestJson = 100;

struct JsonShape {
  size_t depth = 0;
  size_t keys = 0;  // of the object that has most
  size_t values = 0;
};

// Takes no memory, and stops beyond kDeepestJson.
inline JsonShape shape_of_json(std::string_view text) {
  JsonShape shape;
  std::array<size_t, kDeepestJson + 2> keys{};  // of each object or list that is open
  size_t depth = 0;
  bool quoted = false;
  for (size_t at = 0; at < text.size() && depth <= kDeepestJson; ++at) {
    const char letter = text[at];
    if (letter == '\\') ++at;
    if (letter == '"') quoted = !quoted;
    if (quoted) continue;
    if (letter == '[' || letter == '{') {
      keys[++depth] = 0;
      shape.depth = std::max(shape.depth, depth);
    }
    if ((letter == ']' || letter == '}') && depth > 0) --depth;
    if (letter == ',' || letter == '[' || letter == '{') ++shape.values;
    if (letter == ':') shape.keys = std::max(shape.keys, ++keys[depth]);
  }
  return shape;
}

// Throws a Json::exception if the text is not JSON or is too deep.
template <class Json>
Json parse_json(std::string_view text) {
  if (shape_of_json(text).depth <= kDeepestJson) return Json::parse(text);
  throw Json::other_error::create(501, "it is nested too deeply", nullptr);
}

// Where the other throws, this gives a value that is_discarded().
template <class Json>
Json try_parse_json(std::string_view text) {
  if (shape_of_json(text).depth <= kDeepestJson) return Json::parse(text, nullptr, false);
  return Json(Json::value_t::discarded);
}

// Makes a tree only of what `keeps(depth, event, parsed)` accepts. What is too deep is left out
// too, since one part that nobody reads must not cost the rest.
template <class Json>
Json try_parse_json(std::string_view text, const auto& keeps) {
  const auto is_kept = [&](int depth, typename Json::parse_event_t event, const Json& parsed) {
    return static_cast<size_t>(depth) < kDeepestJson && keeps(depth, event, parsed);
  };
  return Json::parse(text, is_kept, false);
}

// Throws if it is no whole number that fits. The library's own conversion would cut it short, or
// have undefined behaviour.
template <std::integral Number, class Json>
Number whole_number(const Json& json) {
  const bool fits =
      json.is_number_unsigned()
          ? std::in_range<Number>(json.template get<uint64_t>())
          : json.is_number_integer() && std::in_range<Number>(json.template get<int64_t>());
  if (fits) return json.template get<Number>();
  throw Json::other_error::create(501, "a number is not whole, or is out of range", nullptr);
}

// Empty where the member is missing or null. Throws if it is anything else but text.
std::string text_or_empty(const auto& object, const char* key) {
  const auto found = object.find(key);
  return found == object.end() || found->is_null() ? "" : found->template get<std::string>();
}

}  // namespace fabricscope
