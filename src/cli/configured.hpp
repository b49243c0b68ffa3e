// What `run` and `metrics` have in common: the same flags, and --check-config.
#pragma once

#include "cli/config.hpp"
#include "cli/flags.hpp"
#include "serve/credentials.hpp"

namespace fabricscope::cli {

struct Configuration {
  Settings settings;
  serve::Credentials credentials;
};

Result<Configuration> load_configuration(const ConfigSources& sources);

enum class Listens : bool { no, yes };

// A command with the settings' flags and --check-config before its own. One that does not listen
// takes the flags for that all the same, so that a daemon's command line can be tried with it.
Command configured_command(std::string name, std::string help, Listens listens, const Flags& own,
                           const std::function<Result<void>(const ConfigSources&)>& run);

}  // namespace fabricscope::cli
