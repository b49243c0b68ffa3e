#include "cli/configured.hpp"

#include "diagnose/sheet/load.hpp"
#include "fabricscope/text.hpp"
#include "inventory/inventory.hpp"
#include "sys/process.hpp"

namespace fabricscope::cli {
namespace {

Result<void> check_config(const ConfigSources& config) {
  const Settings settings = TRY(load_configuration(config)).settings;
  TRY(take_inventory(settings).within(kSysfs.key));
  const std::string node = settings.get(kNodeName);
  const std::string problem =
      diagnose::expectations_of(settings, node.empty() ? sys::host_name() : node).sheet_problem;
  if (!problem.empty()) return Error{Cause::malformed, problem};
  return sys::write_to_stdout(config.path.empty() ? "there is no file, and the flags are valid\n"
                                                  : printable(config.path) + " is valid\n");
}

}  // namespace

Result<Configuration> load_configuration(const ConfigSources& sources) {
  Settings settings = TRY(load_settings(sources));
  Result<serve::Credentials> credentials = serve::Credentials::load(settings);
  if (!credentials) return Error{Cause::malformed, credentials.error().message};
  return Configuration{std::move(settings), std::move(*credentials)};
}

Command configured_command(std::string name, std::string help, const Flags& own,
                           const std::function<Result<void>(const ConfigSources&)>& run) {
  struct Given {
    ConfigSources config;
    bool check_only = false;
  };
  const auto given = std::make_shared<Given>();
  const Flags check{{"--check-config", &given->check_only, "", "Check the settings and exit"}};
  return {std::move(name), std::move(help), setting_flags(given->config) + check + own,
          [given, run] {
            given->config.path = config_path(given->config.path);
            return given->check_only ? check_config(given->config) : run(given->config);
          }};
}

}  // namespace fabricscope::cli
