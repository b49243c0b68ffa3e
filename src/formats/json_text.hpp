// Writing JSON without a tree, for documents with a million values.
#pragma once

#include <string>
#include <string_view>

namespace fabricscope::json_text {

// A JSON string, which YAML reads too. Bytes that are not UTF-8 become U+FFFD.
std::string quote(std::string_view text);

inline std::string quote_or_null(std::string_view text) {
  return text.empty() ? "null" : quote(text);
}

std::string array(const auto& items, auto text_of) {
  std::string text = "[";
  for (const auto& item : items) {
    if (text.size() > 1) text += ',';
    text += text_of(item);
  }
  return text += ']';
}

}  // namespace fabricscope::json_text
