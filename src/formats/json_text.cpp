#include "formats/json_text.hpp"

#include <algorithm>

#include "formats/json.hpp"

namespace fabricscope::json_text {

std::string quote(std::string_view text) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::ranges::all_of(text, is_plain)) return std::string(1, '"').append(text) += '"';
  return ascii_json(nlohmann::json(text));
}

}  // namespace fabricscope::json_text
