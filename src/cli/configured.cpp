#include "cli/configured.hpp"

#include "cli/setting_flags.hpp"
#include "diagnose/sheet/load.hpp"
#include "fabricscope/text.hpp"
#include "inventory/inventory.hpp"
#include "sys/process.hpp"

namespace fabricscope::cli {
namespace {

Result<void> check_config(const ConfigSources& config) {
  const Settings settings = TRY(load_configuration(config)).settings;
  TRY(take_inventory(settings).within(kSysfs.key));
  const std::string problem =
      diagnose::expectations_of(settings, node_name_of(settings)).sheet_problem;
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

Command configured_command(std::string name, std::string help, Listens listens, const Flags& own,
                           const std::function<Result<void>(const ConfigSources&)>& run) {
  struct Given {
    ConfigSources config;
    bool check_only = false;
  };
  const auto given = std::make_shared<Given>();
  Flags listening = listening_flags(given->config);
  for (Flag& flag : listening) flag.hidden = listens == Listens::no;
  const Flags more{
      key_flag(given->config, "--compat", "compat", "node_exporter",
               "Also give the node_infiniband_* series"),
      {"--check-config", &given->check_only, "", "Check the settings and exit"},
  };
  return {std::move(name), std::move(help),
          listening + collecting_flags(given->config) + more + own, [given, run] {
            given->config.path = config_path(given->config.path);
            return given->check_only ? check_config(given->config) : run(given->config);
          }};
}

}  // namespace fabricscope::cli
