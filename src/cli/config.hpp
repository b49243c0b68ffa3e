// From a configuration file and flags to settings.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "fabricscope/settings.hpp"

namespace fabricscope::cli {

// Read where it exists and no other file is named.
inline constexpr const char* kUsualConfigPath = "/etc/fabricscope/fabricscope.yaml";

struct Override {
  std::string flag;  // as the user would know it: "--interval"
  std::string key;
  std::string value;
};

// What the command line said. It is kept, so that a reload applies the flags again.
struct ConfigSources {
  std::string path;
  std::vector<Override> overrides;
};

// The file to read, or nothing. Ask once: a file that is gone by the next reload is an error.
std::string config_path(const std::string& named, const char* usual = kUsualConfigPath);

// Every key there is.
std::vector<const Option*> all_options();

// An error has one line for each mistake.
Result<Settings> load_settings(const ConfigSources& sources);

// The same with the usual file where none is named, for a command that reads them once.
Result<Settings> settings_of(const ConfigSources& given);

std::string node_name_of(const Settings& settings);

}  // namespace fabricscope::cli
