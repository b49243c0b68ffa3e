// A module's memory as a file: what `ethtool -m` writes with `raw on` or `hex on`, or optoe's.
#pragma once

#include <optional>
#include <string_view>

#include "fabricscope/result.hpp"
#include "formats/eeprom/memory.hpp"

namespace fabricscope::eeprom {

// Hex may come with whatever a terminal, a mail or a ticket put around it. It may be the output of
// several commands, if each command's line is there to say which page it asked for.
Result<Memory> read_dump(std::string_view file);

// Where a range is in such a file, and for ethtool's ioctl: each page's upper half after the last.
size_t linear_offset(const Range& range);

}  // namespace fabricscope::eeprom
