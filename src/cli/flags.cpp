#include "cli/flags.hpp"

#include "cli/config.hpp"
#include "clients/daemon.hpp"
#include "clients/kubernetes.hpp"
#include "clients/secrets.hpp"

namespace fabricscope::cli {
namespace {

struct SettingFlag {
  const char* flag;
  const char* key;
  const char* value;
  const char* help;
};

constexpr SettingFlag kSettingFlags[] = {
    {"--listen", "listen", "ADDR", "Where `run` serves (default :19400)"},
    {"--interval", "interval", "DURATION", "Time between passes (default 5s; 1s for `status`)"},
    {"--collectors", "collectors", "A,B", "Collectors to run; also \"default\" and \"-name\""},
    {"--sysfs", "sysfs", "DIR", "The folder that stands for /sys"},
    {"--node-name", "node_name", "NAME", "This node's name (default: the host's)"},
    {"--compat", "compat", "node_exporter", "Also give the node_infiniband_* series"},
    {"--sflow-listen", "sflow.listen", "ADDR", "Take in switches' sFlow there, such as :6343"},
    {"--include-devices", "devices.include", "GLOB,...", "Only these RDMA devices"},
    {"--exclude-devices", "devices.exclude", "GLOB,...", "Never these RDMA devices"},
};

struct StoreValue {
  const std::string& text;

  template <class T>
  Result<void> operator()(T* target) const {
    *target = std::get<T>(TRY(parse_setting<T>(text)));
    return {};
  }
  Result<void> operator()(std::string* target) const {
    *target = text;
    return {};
  }
  Result<void> operator()(TextList* target) const {
    const auto items = std::get<TextList>(TRY(parse_setting<TextList>(text)));
    target->insert(target->end(), items.begin(), items.end());
    return {};
  }
  Result<void> operator()(const Flag::Each& each) const { return each(text); }
};

}  // namespace

Result<void> assign(const Flag& flag, const std::string& text) {
  if (!flag.choices.empty()) TRY(check_choice(text, flag.choices).within(flag.name));
  if (flag.value == "URL") TRY(http::check_has_no_secret(text).within(flag.name));
  return std::visit(StoreValue{text}, flag.target).within(flag.name);
}

Flags operator+(Flags first, const Flags& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Flags credential_flags(http::Credentials& files, std::string_view prefix) {
  const auto named = [&](std::string_view kind) {
    return fmt::format("--{}{}-file", prefix, kind);
  };
  return {
      {named("token"), &files.token_file, "FILE", "Its bearer token"},
      {named("ca"), &files.authority_file, "FILE",
       "Who signed its certificate (default: the system's)"},
      {named("key"), &files.key_file, "FILE", "The key of a client certificate"},
      {.name = named("cert"),
       .target = &files.certificate_file,
       .value = "FILE",
       .help = "That certificate, if it demands one",
       .needs = named("key")},
  };
}

Flags daemon_flags(daemon_client::Address& daemon) {
  return Flags{{"--url", &daemon.url, "URL", fmt::format("The daemon (default {})", daemon.url)}} +
         credential_flags(daemon.credentials);
}

Flags kubernetes_flags(Settings& settings) {
  const auto setter = [&settings](const Option& option) {
    return [&settings, &option](const std::string& value) { return settings.set(option, value); };
  };
  return {
      {"--kubernetes-server", setter(kubernetes::kServer), "URL",
       "The API server (default: the one that a Pod's environment names)"},
      {"--kubernetes-credentials", setter(kubernetes::kCredentials), "DIR",
       "A folder with `token` and `ca.crt` (default: the Pod's service account)"},
  };
}

Flags setting_flags(ConfigSources& config) {
  Flags flags{{"--config", &config.path, "FILE",
               fmt::format("Settings (default {}, if it exists)", kUsualConfigPath)}};
  for (const SettingFlag& setting : kSettingFlags) {
    const auto keep = [&config, &setting](const std::string& value) -> Result<void> {
      config.overrides.push_back({setting.flag, setting.key, value});
      return {};
    };
    flags.push_back({setting.flag, keep, setting.value, setting.help});
  }
  const auto keep_any = [&config](const std::string& pair) -> Result<void> {
    const size_t equals = pair.find('=');
    if (equals == pair.npos) return failure(Cause::malformed, "expected KEY=VALUE");
    const std::string key = pair.substr(0, equals);
    config.overrides.push_back({"--set " + key, key, pair.substr(equals + 1)});
    return {};
  };
  flags.push_back({"--set", keep_any, "KEY=VALUE", "Any key of the configuration file"});
  return flags;
}

}  // namespace fabricscope::cli
