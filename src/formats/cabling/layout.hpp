// Which part of a link each heading of a table, or each key of a YAML map, stands for.
#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "fabricscope/result.hpp"

namespace fabricscope::cabling {

// A row is a chain, of which it has two or more parts: host, switch, the one above, and the next.
enum Field : uint8_t {
  kHost,
  kHostPort,
  kSwitch,
  kSwitchId,
  kSwitchPort,
  kUpper,
  kUpperId,
  kUpperPort,
  kTop,
  kNetwork,
  kFieldCount,
};

struct Row {
  size_t line = 0;
  std::array<std::string_view, kFieldCount> fields;
};

struct Layout {
  std::vector<std::optional<Field>> fields;  // of each column
  bool has_bare_ends = false;  // as "source" and "target": its rows need tell_ends_apart()

  bool has(Field field) const;
  bool has_both_ends() const { return has(kSwitch) && (has(kHost) || has(kUpper)); }
};

// Case, spaces and punctuation do not matter.
Layout layout_of(const std::vector<std::string_view>& headings);

// For a first row that is a link already: two names, or each with its port.
std::optional<Layout> layout_without_headings(const std::vector<std::string_view>& cells);

// Puts the two names in `kHost` and `kSwitch` where they belong, by what they are called.
Result<void> tell_ends_apart(Row& row);

// letters_of() a heading, without a remark in brackets and the words that add nothing: "Expected
// Switch Name (LLDP)" is "switch".
std::string heading_word(std::string_view heading);

// In small letters, and without all but letters and digits.
std::string letters_of(std::string_view text);

}  // namespace fabricscope::cabling
