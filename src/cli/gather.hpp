// Gets a command its evidence: from a daemon's history, or else by collecting for the window.
#pragma once

#include <optional>

#include "cli/config.hpp"
#include "cli/flags.hpp"
#include "clients/daemon.hpp"
#include "diagnose/checks/finding.hpp"
#include "diagnose/recording.hpp"

namespace fabricscope::cli {

struct GatherFlags {
  ConfigSources config;
  std::optional<Duration> window;
  daemon_client::Address daemon;  // with no URL, unless --url names one
  bool no_daemon = false;
};

// Those of the configuration, --window, --url with its credentials, and --no-daemon.
Flags gather_flags(GatherFlags& given);

struct Gathered {
  diagnose::Evidence evidence;
  diagnose::Recording history;  // if it was asked for
  Settings settings;            // of the file and the flags, whoever collected
  std::string daemon;           // the URL that answered; empty if this process collected
};

enum class WithHistory : bool { no, yes };

// The history is all that a daemon has, or else that of the window.
Result<Gathered> gather(const GatherFlags& given, WithHistory with_history = WithHistory::no);

// What the daemon itself has concluded, for a caller that does not have its configuration.
Result<diagnose::Verdict> verdict_of_daemon(const GatherFlags& given);

}  // namespace fabricscope::cli
