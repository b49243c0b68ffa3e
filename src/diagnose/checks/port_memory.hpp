// The file in state_dir that keeps the known ports over a reboot.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "diagnose/checks/expectations.hpp"

namespace fabricscope::diagnose {

inline constexpr std::string_view kPortsFile = "ports.json";

std::string encode_known_ports(std::span<const KnownPort> ports);
Result<std::vector<KnownPort>> decode_known_ports(std::string_view text);

}  // namespace fabricscope::diagnose
