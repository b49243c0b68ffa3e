// What `nvidia-smi nvlink` prints with -s, with -e and with -gt d.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "fabricscope/result.hpp"

namespace fabricscope::nvidia {

inline constexpr std::string_view kTransmitted = "transmitted";
inline constexpr std::string_view kReceived = "received";

struct Nvlink {
  std::optional<bool> is_active;
  std::map<std::string_view, uint64_t> counts;  // those two in bytes, and each kind of error
};

// A GPU whose links are all inactive is listed with none.
using Nvlinks = std::map<uint64_t, Nvlink>;
using NvlinksByUuid = std::map<std::string, Nvlinks, std::less<>>;

// The three outputs may be given as one text. Lines that it does not know are passed over.
Result<NvlinksByUuid> decode_nvlinks(std::string_view text);

}  // namespace fabricscope::nvidia
