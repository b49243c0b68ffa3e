// The kernel's words for a drop, in sFlow's.
#pragma once

#include <cstdint>

#include "sys/drop_monitor.hpp"

namespace fabricscope::drops {

// sFlow's code.
uint32_t reason_of(const sys::DropAlert& alert);

// Whether the kernel freed a packet that had arrived, or a mere copy, as if it were dropping it.
bool is_no_loss(const sys::DropAlert& alert);

}  // namespace fabricscope::drops
