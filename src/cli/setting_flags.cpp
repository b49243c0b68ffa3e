#include "cli/setting_flags.hpp"

namespace fabricscope::cli {
namespace {

struct SettingFlag {
  const char* flag;
  const char* key;
  const char* value;
  const char* help;
};

constexpr SettingFlag kDeviceFlags[] = {
    {"--sysfs", "sysfs", "DIR", "The folder that stands for /sys"},
    {"--node-name", "node_name", "NAME", "This node's name (default: the host's)"},
    {"--include-devices", "devices.include", "GLOB,...", "Only these RDMA devices"},
    {"--exclude-devices", "devices.exclude", "GLOB,...", "Never these RDMA devices"},
};

constexpr SettingFlag kCollectingFlags[] = {
    {"--interval", "interval", "DURATION", "Time between passes (default 5s; 1s for `status`)"},
    {"--collectors", "collectors", "A,B", "Collectors to run; also \"default\" and \"-name\""},
    {"--state-dir", "state_dir", "DIR", "Where it remembers (default /var/lib/fabricscope)"},
};

constexpr SettingFlag kListeningFlags[] = {
    {"--listen", "listen", "ADDR", "Where to serve (default :19400)"},
    {"--sflow-listen", "sflow.listen", "ADDR", "Take in switches' sFlow there, such as :6343"},
};

constexpr SettingFlag kKubernetesFlags[] = {
    {"--kubernetes-server", "kubernetes.server", "URL",
     "The API server (default: the one that a Pod's environment names)"},
    {"--kubernetes-credentials", "kubernetes.credentials", "DIR",
     "A folder with `token` and `ca.crt` (default: the Pod's service account)"},
};

Flags key_flags(ConfigSources& config, std::span<const SettingFlag> table) {
  Flags flags;
  for (const auto& [flag, key, value, help] : table) {
    flags.push_back(key_flag(config, flag, key, value, help));
  }
  return flags;
}

}  // namespace

Flag key_flag(ConfigSources& config, std::string name, std::string_view key, std::string value,
              std::string help) {
  const auto keep = [&config, name, key](const std::string& text) -> Result<void> {
    config.overrides.push_back({name, std::string(key), text});
    return {};
  };
  return {std::move(name), keep, std::move(value), std::move(help)};
}

Flags config_flags(ConfigSources& config) {
  const auto keep_any = [&config](const std::string& pair) -> Result<void> {
    const size_t equals = pair.find('=');
    if (equals == pair.npos) return failure(Cause::malformed, "expected KEY=VALUE");
    const std::string key = pair.substr(0, equals);
    config.overrides.push_back({"--set " + key, key, pair.substr(equals + 1)});
    return {};
  };
  return {{"--config", &config.path, "FILE",
           fmt::format("Settings (default {}, if it exists)", kUsualConfigPath)},
          {"--set", keep_any, "KEY=VALUE", "Any key of the configuration file"}};
}

Flags device_flags(ConfigSources& config) {
  return config_flags(config) + key_flags(config, kDeviceFlags);
}

Flags collecting_flags(ConfigSources& config) {
  return device_flags(config) + key_flags(config, kCollectingFlags);
}

Flags listening_flags(ConfigSources& config) {
  return key_flags(config, kListeningFlags);
}

Flags kubernetes_flags(ConfigSources& config) {
  return key_flags(config, kKubernetesFlags);
}

}  // namespace fabricscope::cli
