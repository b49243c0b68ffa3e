// From the kernel's replies to readings. What a reply lacks gives no reading.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "collectors/link/readings.hpp"
#include "sys/rtnetlink.hpp"

namespace fabricscope::link {

using sys::netlink::Attributes;

// The Mb/s of each link mode, by its bit; 0 for the bits that are no speed.
using ModeSpeeds = std::vector<uint64_t>;

inline constexpr double kBytesPerMegabit = 1e6 / 8;

// From the kernel's own names for the modes, so that those of a later kernel count too.
ModeSpeeds decode_mode_names(Attributes reply);

void decode_state(const sys::Rtnetlink::Link& link, Readings& readings);
void decode_modes(Attributes reply, const ModeSpeeds& speeds, Readings& readings);
void decode_down_reason(Attributes reply, Readings& readings);
void decode_fec(Attributes reply, Readings& readings);
void decode_pause(Attributes reply, Readings& readings);
void decode_standard_statistics(Attributes reply, Readings& readings);
void decode_dcb(Attributes ieee, Readings& readings);

}  // namespace fabricscope::link
