// YAML or JSON as a plain tree that knows its lines.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "fabricscope/result.hpp"

namespace fabricscope::cabling {

struct Value {
  enum class Kind : uint8_t { nothing, text, list, map };

  Kind kind = Kind::nothing;
  uint32_t line = 0;
  std::string key;  // in a map
  std::string text;
  std::vector<Value> items;

  // By a key in any case. Where there is none, a value of Kind::nothing.
  const Value& operator[](std::string_view lower_key) const;
  explicit operator bool() const { return kind != Kind::nothing; }
};

// A list of the documents.
Result<Value> parse_yaml(const std::string& text);

}  // namespace fabricscope::cabling
