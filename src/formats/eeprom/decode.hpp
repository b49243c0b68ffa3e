// From a module's memory to a Module, and which bytes that takes.
#pragma once

#include <string_view>
#include <vector>

#include "fabricscope/result.hpp"
#include "formats/eeprom/memory.hpp"
#include "formats/eeprom/module.hpp"

namespace fabricscope::eeprom {

// All that is safe to read before the standard is known: SFF-8636 latches byte 3.
inline constexpr Range kHead{kBasePage, 0, 3};

// A memory map. None of its ranges holds a latched flag: reading one clears it, and hides the event
// from the adapter's firmware.
struct Standard {
  std::string_view name;
  Range identity;  // without which there is nothing to decode
  Range label;     // part number to serial number, which tell one module from the next

  // What never changes in one module. A page advertises further pages, so the list grows at its end
  // as the memory fills.
  std::vector<Range> (*constant_ranges)(const Memory& memory);
  std::vector<Range> (*live_ranges)(const Memory& memory);
  // False while a module starts, when its memory is not yet to be believed.
  bool (*is_ready)(const Memory& memory);
  void (*decode)(const Memory& memory, Module& module);
};

extern const Standard kSff8472;
extern const Standard kSff8636;
extern const Standard kCmis;

// By byte 0.
Result<const Standard*> identify(uint8_t identifier);

Result<Module> decode_module(const Memory& memory);

// The pages that the module advertises and `memory` lacks, wholly or in part.
std::vector<PageId> missing_pages(const Memory& memory);

}  // namespace fabricscope::eeprom
