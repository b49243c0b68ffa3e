// What the commands that run collectors have in common.
#pragma once

#include "cli/config.hpp"
#include "cli/flags.hpp"
#include "serve/credentials.hpp"

namespace fabricscope::cli {

// How long the commands that end by themselves wait for a source before they call it stuck.
inline constexpr Duration kPatience = 10s;

struct Configuration {
  Settings settings;
  serve::Credentials credentials;
};

Result<Configuration> load_configuration(const ConfigSources& sources);

// A command with the settings' flags and --check-config before its own.
Command configured_command(std::string name, std::string help, const Flags& own,
                           const std::function<Result<void>(const ConfigSources&)>& run);

}  // namespace fabricscope::cli
