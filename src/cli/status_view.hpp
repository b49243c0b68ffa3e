// `status` as tables and as JSON.
#pragma once

#include <string>
#include <vector>

#include "diagnose/status.hpp"

namespace fabricscope::cli {

std::string status_tables(const diagnose::Status& status, const Snapshot& snapshot, bool colour);
std::string status_json(const diagnose::Status& status, const Snapshot& snapshot, bool one_line);

}  // namespace fabricscope::cli
