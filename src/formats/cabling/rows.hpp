// Links as rows with named fields, whether a table or a YAML list holds them.
#pragma once

#include <array>
#include <optional>

#include "fabricscope/result.hpp"
#include "formats/cabling/builder.hpp"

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

// The field of each heading. Case, spaces and punctuation do not matter.
std::vector<std::optional<Field>> fields_of(const std::vector<std::string_view>& headings);

Result<Cabling> cabling_of(const std::vector<Row>& rows);

}  // namespace fabricscope::cabling
