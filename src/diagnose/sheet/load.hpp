// The sheet that the settings name.
#pragma once

#include "diagnose/checks/expectations.hpp"

namespace fabricscope::diagnose {

inline constexpr Setting<std::string> kExpect{"checks.expect", ""};

// Errors name the file.
Result<std::string> read_sheet_file(const std::string& path);

// The settings, and that node's rows of the sheet as the file has them now.
Result<Expectations> expectations_of(Settings settings, std::string_view node);

}  // namespace fabricscope::diagnose
