// Runs the collectors for one window, for a command that has no daemon to ask.
#pragma once

#include <memory>
#include <span>

#include "cli/collection.hpp"
#include "cli/config.hpp"

namespace fabricscope::cli {

// Every source reads all that it has at both ends of the window, and makes passes between. One that
// hangs is given up as stuck. Collectors of which a node can have only one stay off, unless one of
// `flags` asks for them.
Result<std::unique_ptr<Collection>> observe(Settings settings, std::span<const Override> flags,
                                            Duration window);

}  // namespace fabricscope::cli
