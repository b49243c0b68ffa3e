#include "formats/json_text.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace fabricscope::json_text {

std::string quote(std::string_view text) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::ranges::all_of(text, is_plain)) return std::string(1, '"').append(text) += '"';
  return nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

}  // namespace fabricscope::json_text
