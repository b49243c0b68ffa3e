// A verdict as `check --json` prints it and /api/v1/checks serves it.
#pragma once

#include <string>
#include <string_view>

#include "diagnose/checks/finding.hpp"
#include "fabricscope/result.hpp"

namespace fabricscope::diagnose {

// One object, without a final newline.
std::string verdict_to_json(const Verdict& verdict, bool indented = false);

// Keys and checks that it does not know are no error.
Result<Verdict> verdict_from_json(std::string_view text);

}  // namespace fabricscope::diagnose
