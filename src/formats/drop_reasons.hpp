// Why a packet was dropped, in the vendor-neutral words of sFlow's "Dropped Packet Notification
// Structures". They are the values of every `reason` label of a drop.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace fabricscope {

inline constexpr uint32_t kUnknownDropReason = 256;

// Lives for ever. A code that is not in the table is "unknown", so that a sender cannot mint
// labels.
std::string_view drop_reason_name(uint32_t code);

std::optional<uint32_t> drop_reason_code(std::string_view name);
std::vector<std::string_view> drop_reason_names();

// One number for each name: some reasons have two, and all that are not known share one.
uint32_t canonical_drop_reason(uint32_t code);

}  // namespace fabricscope
