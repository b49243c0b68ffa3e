// Which lanes of a CMIS module are in use. It has eight of everything in each bank, whatever it is
// built with, and says by its applications what they are joined into.
#pragma once

#include <cstdint>
#include <vector>

#include "formats/eeprom/memory.hpp"

namespace fabricscope::eeprom::cmis {

inline constexpr int kLanesPerBank = 8;
inline constexpr PageId kAdvertising{0x01};

constexpr PageId lane_status(uint8_t bank) {
  return {0x11, bank};
}

// Lanes next to each other, counted from 0 within a bank.
struct LaneRun {
  int first = 0;
  int count = 0;

  int end() const { return first + count; }
  bool contains(int lane) const { return lane >= first && lane < end(); }
};

// One link through the module. A 2x400G module has two.
struct DataPath {
  uint8_t bank = 0;
  uint8_t host_code = 0;
  uint8_t media_code = 0;
  LaneRun host;
  LaneRun media;
};

bool is_paged(const Memory& memory);
uint8_t bank_count(const Memory& memory);

// The data paths that are configured or, where the memory does not show that, the module's default.
// No two share a media lane.
std::vector<DataPath> data_paths(const Memory& memory);

}  // namespace fabricscope::eeprom::cmis
