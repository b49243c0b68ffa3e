// Where the running kernel's ib_uverbs keeps a process's objects, by the module's BTF.
#pragma once

#include <optional>

#include "collectors/flows/shared.hpp"
#include "fabricscope/result.hpp"

namespace fabricscope::flows {

// Nothing while the module is not loaded.
Result<std::optional<uverbs_layout>> read_uverbs_layout();

}  // namespace fabricscope::flows
