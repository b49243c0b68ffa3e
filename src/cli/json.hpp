// What the commands that print JSON share: what is not known is null.
#pragma once

#include <nlohmann/json.hpp>

#include <optional>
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

}  // namespace fabricscope::cli
