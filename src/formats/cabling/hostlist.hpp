// Slurm's lists of names, such as gpu[01-04,07],login1.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "fabricscope/result.hpp"

namespace fabricscope::cabling {

// No file may make more links than this, which bounds what a few short ranges can cost.
inline constexpr size_t kMostLinks = 2'000'000;
inline constexpr size_t kMaxNameBytes = 255;

Result<std::vector<std::string>> expand_hostlist(std::string_view list);

// Only a name's last digits form ranges, since older Slurm takes nothing after a bracket.
std::string compress_hostlist(std::span<const std::string> names);

}  // namespace fabricscope::cabling
