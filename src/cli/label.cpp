#include <csignal>

#include "cli/commands.hpp"
#include "cli/servers.hpp"
#include "cli/setting_flags.hpp"
#include "clients/kubernetes_node.hpp"
#include "fabricscope/text.hpp"
#include "inventory/inventory.hpp"
#include "sys/log.hpp"
#include "sys/process.hpp"
#include "topology/label/sidecar.hpp"

namespace fabricscope::cli {
namespace {

using namespace topology::label;

constexpr Duration kShortestPause = 10ms;

struct LabelFlags {
  ConfigSources config;
  Options options;
  std::string preset = "fabricscope";
  TextList keys;
  bool once = false;
  bool remove = false;
};

// The kubelet too falls back on the host's name, in small letters.
Result<std::string> node_name(std::string_view given) {
  if (given.empty()) given = sys::environment("NODE_NAME");
  std::string name = lower_case(given.empty() ? sys::host_name() : std::string(trim(given)));
  if (kubernetes::is_subdomain(name)) return name;
  return failure(Cause::malformed, R"("{}" cannot be a Node's name; give --node-name)", name);
}

// What no retry would cure is refused at the start.
Result<Options> checked(const LabelFlags& flags) {
  Options options = flags.options;
  options.cluster = TRY(settings_of(flags.config));
  options.daemon = TRY(find_daemon(options.daemon, options.cluster));
  options.node = TRY(node_name(options.cluster.get(kNodeName)));
  options.keys = TRY(choose_keys(flags.preset, flags.keys).within("--key"));
  if (std::min(options.interval, options.resync) < kShortestPause) {
    return failure(Cause::malformed, "--interval and --resync must be at least {}ms",
                   kShortestPause / 1ms);
  }
  if (kubernetes::has_server(options.cluster)) return options;
  if (!options.dry_run) {
    return failure(Cause::missing, "this is not a Pod; give --kubernetes-server, or --dry-run");
  }
  sys::log(sys::Severity::info, "there is no API server, so the Node is taken to have no labels");
  return options;
}

Result<void> label(const LabelFlags& flags) {
  const Options options = TRY(checked(flags));
  if (flags.remove) return remove_labels(options);
  if (flags.once) return label_once(options);

  // The first process of a container gets no signal that it does not handle.
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, [](int) { std::_Exit(0); });
  keep_labelled(options);
}

}  // namespace

Command label_command() {
  const auto flags = std::make_shared<LabelFlags>();
  Options& options = flags->options;
  Flags own{
      {"--map", &options.map_path, "FILE", "The fabric map; while it is absent, the rails decide"},
      key_flag(flags->config, "--node-name", kNodeName.key, "NAME",
               "The Node (default: $NODE_NAME, else the host's name)"),
      {.name = "--preset",
       .target = &flags->preset,
       .value = "NAME",
       .help = "Whose keys to write: fabricscope (default), unifabric or topograph",
       .choices = preset_names()},
      {"--key", &flags->keys, "LEVEL=KEY", "Another key for one level; no KEY leaves it out"},
      {"--condition", &options.condition, "",
       "Also keep the Node's condition FabricUnhealthy, from the daemon's checks"},
      {"--recovery", &options.recovery, "DURATION",
       "How long a fault must be gone before the condition is False (default 5m)"},
      {"--dry-run", &options.dry_run, "", "Print the changes, and write nothing"},
      {"--once", &flags->once, "", "Write what one look shows, and exit"},
      {"--remove", &flags->remove, "", "Take the labels off the Node, and exit"},
      {"--interval", &options.interval, "DURATION", "Time between looks (default 10s)"},
      {"--settle", &options.settle, "DURATION", "How long a change must last (default 30s)"},
      {"--resync", &options.resync, "DURATION",
       "The longest time between reads of the Node, and between tries (default 5m)"},
  };
  for (const Tree& tree : kTrees) {
    if (tree.rails_flag.empty()) continue;
    own.push_back({std::string(tree.rails_flag), &options.rails[tree.network], "N",
                   fmt::format("Without a map, the {} ports that must hear a switch (default: all)",
                               tree.network)});
  }
  return {"label", "Keep this Node's topology labels true",
          own + config_flags(flags->config) + kubernetes_flags(flags->config) +
              daemon_flags(options.daemon),
          [flags] { return label(*flags); }};
}

}  // namespace fabricscope::cli
