// The flags that stand for keys of the configuration, in groups. A command offers the groups that
// it obeys.
#pragma once

#include "cli/config.hpp"
#include "cli/flags.hpp"

namespace fabricscope::cli {

Flag key_flag(ConfigSources& config, std::string name, std::string_view key, std::string value,
              std::string help);

// --config and --set.
Flags config_flags(ConfigSources& config);

// Those, and which devices of which node.
Flags device_flags(ConfigSources& config);

// Those, and how the collectors run.
Flags collecting_flags(ConfigSources& config);

// The ports that a daemon opens.
Flags listening_flags(ConfigSources& config);

Flags kubernetes_flags(ConfigSources& config);

}  // namespace fabricscope::cli
