// What the commands that print JSON share: what is not known is null.
#pragma once

#include <nlohmann/json.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace fabricscope::cli {

using Json = nlohmann::ordered_json;

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

inline Json or_null(std::string_view text) {
  return text.empty() ? Json() : Json(text);
}

// As every command prints it: ASCII, with U+FFFD for bytes that are not UTF-8.
inline std::string printed(const Json& json, bool on_one_line = false) {
  return json.dump(on_one_line ? -1 : 2, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace fabricscope::cli
