// For a caller that takes a file that does not open for one that is not there, and must not when
// the process has run out of descriptors.
#pragma once

#include <cstdint>

namespace fabricscope::sys {

// How often a Directory could not open something on this thread for that reason.
uint64_t descriptor_shortages();

}  // namespace fabricscope::sys
