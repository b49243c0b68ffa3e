// Where what must outlive the process is kept.
#pragma once

#include <string>

#include "fabricscope/settings.hpp"

namespace fabricscope {

// The unit and the chart make it. fabricscope never does: without it, nothing is kept.
inline constexpr Setting<std::string> kStateDir{"state_dir", "/var/lib/fabricscope"};

// False where `sysfs` names another tree, which may be a capture of another machine.
bool is_own_machine(const Settings& settings);

// The folder, or why what these settings show is not for remembering.
Result<std::string> state_folder(const Settings& settings);

const std::string& boot_id();

}  // namespace fabricscope
