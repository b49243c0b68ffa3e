// The commands, each in a file of its name. main.cpp reads their flags.
#pragma once

#include <string>

#include "cli/config.hpp"
#include "clients/daemon.hpp"
#include "fabricscope/result.hpp"

namespace fabricscope::cli {

// How long the commands that end by themselves wait for a source before they call it stuck.
inline constexpr Duration kPatience = 10s;

Result<void> run(const ConfigSources& config);
Result<void> check_config(const ConfigSources& config);

struct MetricsFlags {
  bool open_metrics = false;
};

Result<void> metrics(const ConfigSources& config, const MetricsFlags& flags);
Result<void> metric_reference();

struct StatusFlags {
  bool watch = false;
  bool json = false;
};

Result<void> status(const ConfigSources& config, const StatusFlags& flags);

struct TopFlags {
  daemon_client::Address daemon;
  size_t limit = 30;
  bool watch = false;
  bool json = false;
};

Result<void> top(const TopFlags& flags);

struct DecodeFlags {
  std::string file;
  bool json = false;
};

Result<void> decode_optics(const DecodeFlags& flags);

}  // namespace fabricscope::cli
