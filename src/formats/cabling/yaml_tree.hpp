// YAML or JSON as a plain tree that knows its lines.
#pragma once

#include <functional>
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

// Is offered each item of a list that is a document, or a document's `links`, as soon as that is
// read. What it takes stays out of the tree, which would be ten times the size of the text.
using ItemTaker = std::function<Result<bool>(const Value&)>;

// A list of the documents.
Result<Value> parse_yaml(const std::string& text, const ItemTaker& take = {});

}  // namespace fabricscope::cabling
