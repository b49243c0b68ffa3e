// What each driver's files mean.
#pragma once

#include <cstdint>
#include <string_view>

#include "fabricscope/metric.hpp"

namespace fabricscope::rdma {

enum class Kind : uint8_t {
  plain,
  words,        // counts units of four bytes, at any link width
  part,         // the metric is the sum of two such files
  wraps,        // 32 bits wide on some driver, and starts over
  level,        // goes up and down
  milliseconds  // a setting
};

struct CounterName {
  std::string_view file;
  const Metric* metric = nullptr;  // null where there is no common name
  Kind kind = Kind::plain;
  uint8_t saturates_at_bits = 0;
};

enum class Folder : uint8_t { hw_counters, counters_ext, counters };

inline constexpr Folder kFolders[] = {Folder::hw_counters, Folder::counters_ext, Folder::counters};

std::string_view name_of(Folder folder);

// Files are known by name alone, since a captured tree does not tell its driver. An unknown one is
// a plain counter with no common name.
const CounterName& meaning_of(Folder folder, std::string_view file);

}  // namespace fabricscope::rdma
