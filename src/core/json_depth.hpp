// The JSON library copies a value by recursion, so text that is nested deeply enough would overflow
// the stack.
#pragma once

#include <string_view>

namespace fabricscope {

inline bool is_nested_beyond(int deepest, std::string_view json) {
  int depth = 0;
  bool quoted = false;
  for (size_t at = 0; at < json.size(); ++at) {
    const char letter = json[at];
    if (letter == '\\') ++at;
    if (letter == '"') quoted = !quoted;
    if (!quoted && (letter == ']' || letter == '}')) --depth;
    if (!quoted && (letter == '[' || letter == '{') && ++depth > deepest) return true;
  }
  return false;
}

// What to give the parser: the text or, in its place, words that the parser refuses.
inline std::string_view unless_too_deep(std::string_view json) {
  return is_nested_beyond(100, json) ? "too deep" : json;
}

}  // namespace fabricscope
