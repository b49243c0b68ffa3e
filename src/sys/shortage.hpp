// For a caller that takes a file that does not open for one that is not there, and must not when
// the process has run out of descriptors.
#pragma once

#include <cerrno>
#include <cstdint>

namespace fabricscope::sys {

inline bool is_descriptor_shortage(int code) {
  return code == EMFILE || code == ENFILE;
}

// How often a Directory could not open something on this thread for that reason.
uint64_t descriptor_shortages();

}  // namespace fabricscope::sys
