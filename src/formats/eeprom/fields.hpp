// What the three standards encode alike, at different places.
#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "formats/eeprom/memory.hpp"
#include "formats/eeprom/module.hpp"

namespace fabricscope::eeprom {

// From a monitor's steps. Dividing gives the double nearest to the decimal; multiplying does not.
constexpr double celsius(double steps) {
  return steps / 256;
}
constexpr double volts(double steps) {
  return steps / 1e4;
}  // 100 uV
constexpr double amperes(double steps) {
  return steps / 5e5;
}  // 2 uA
constexpr double watts(double steps) {
  return steps / 1e7;
}  // 0.1 uW

constexpr double signed_celsius(uint16_t word) {
  return celsius(static_cast<int16_t>(word));
}

// From a word of memory to a quantity, if it stands for one.
using Scale = std::function<std::optional<double>(uint16_t word)>;

// Four words. Empty where they were not read, or never programmed.
Thresholds read_thresholds(const Page& page, size_t offset, const Scale& scale);

struct IdentityOffsets {
  size_t vendor;
  size_t part_number;
  size_t revision;
  size_t revision_length;
  size_t serial;
  size_t date;
};

void read_identity(const Page& page, const IdentityOffsets& at, Module& module);

// Temperature and voltage, unless the module shows by two zeros that it measures neither.
void read_module_monitors(const Page& page, size_t temperature, size_t voltage, Module& module);

// Byte `sum` should be the low byte of the sum of those from `first` up to it.
void verify_checksum(const Memory& memory, PageId id, size_t first, size_t sum, Module& module);

// For a page that is all zeros, or ends in the ones that the bus gives once the module is out.
void note_blank(PageId page, Module& module);

// Lane 0 is the module as a whole.
void raise_flag(std::string_view name, int lane, Module& module);
// Raises "tx_power_low_alarm" and its kin, for each of kLevels that `is_raised` by its index.
void raise_level_flags(std::string_view quantity, int lane,
                       const std::function<bool(int level)>& is_raised, Module& module);

}  // namespace fabricscope::eeprom
