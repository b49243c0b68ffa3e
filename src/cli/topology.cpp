// `topology discover` and `topology import`, which make a fabric map.
#include "cli/commands.hpp"
#include "cli/input.hpp"
#include "cli/servers.hpp"
#include "cli/setting_flags.hpp"
#include "cli/table.hpp"
#include "cli/topology_text.hpp"
#include "formats/cabling/read.hpp"
#include "sys/process.hpp"
#include "topology/discover.hpp"
#include "topology/domains.hpp"
#include "topology/export.hpp"
#include "topology/store.hpp"

namespace fabricscope::cli {
namespace {

using namespace topology;

constexpr size_t kLargestFile = 256 << 20;

struct MapFlags {
  Store store;
  ConfigSources cluster;
  Duration forget_after = 168h;
  bool json = false;
};

struct DiscoverFlags : MapFlags {
  prometheus_client::Server server;
  std::string matchers;
};

struct ImportFlags : MapFlags {
  Input file;
};

Flags map_flags(MapFlags& flags) {
  return Flags{
             {"--map", &flags.store.path, "FILE", "The map to take the names from, and to replace"},
             {"--config-map", &flags.store.config_map, "NAMESPACE/NAME",
              "The same, in a ConfigMap"},
             {"--forget-after", &flags.forget_after, "DURATION",
              "How long a host that is not seen keeps its place (default 7d)"},
             json_flag(flags.json),
         } +
         kubernetes_flags(flags.cluster);
}

Result<void> update(const MapFlags& flags, const std::function<Result<Map>(const Map&)>& next) {
  const Map map = TRY(flags.store.update(next));
  return sys::write_to_stdout(flags.json ? to_json(map) : topology_text(map, wants_colour()));
}

Result<void> update(const MapFlags& flags, cabling::Cabling cabling, std::string_view source,
                    const ScaleUp& scale_up = {}) {
  return update(flags, [&](const Map& previous) {
    // Only a ConfigMap may need a second try.
    return resolve(flags.store.config_map.empty() ? std::move(cabling) : cabling::Cabling(cabling),
                   previous, {std::chrono::system_clock::now(), flags.forget_after}, scale_up)
        .within(source);
  });
}

Result<void> discover_map(DiscoverFlags& flags) {
  flags.store.cluster = TRY(load_settings(flags.cluster));
  TRY(flags.store.check());
  cabling::Cabling cabling = TRY(discover(flags.server, flags.matchers));
  const ScaleUp scale_up = TRY(discover_scale_up(flags.server, flags.matchers, cabling.oddities));
  return update(flags, std::move(cabling), flags.server.url, scale_up);
}

Result<void> import_map(ImportFlags& flags) {
  flags.store.cluster = TRY(load_settings(flags.cluster));
  TRY(flags.store.check());
  const std::string source = flags.file.title();
  std::string bytes = TRY(flags.file.read(kLargestFile));
  if (looks_like_map(bytes)) {
    const Map map = TRY(decode_map(bytes).within(source));
    if (map.seats.empty()) return failure(Cause::malformed, "{}: has no host", source);
    return update(flags, [&](const Map&) { return Result<Map>(map); });
  }
  cabling::Cabling cabling = TRY(cabling::read_cabling(std::exchange(bytes, {})).within(source));
  return update(flags, std::move(cabling), source);
}

}  // namespace

Command topology_discover_command() {
  const auto flags = std::make_shared<DiscoverFlags>();
  Flags server = prometheus_flags(flags->server, "The server that scrapes the nodes and switches");
  server.front().required = true;
  return {"topology discover", "Map the fabric from every node's and switch's neighbours",
          server + Flags{match_flag(flags->matchers)} + map_flags(*flags),
          [flags] { return discover_map(*flags); }};
}

Command topology_import_command() {
  const auto flags = std::make_shared<ImportFlags>();
  const Flags own{flags->file.operand(
      "FILE", "From ibnetdiscover, Slurm or Topograph, or links in CSV or YAML")};
  return {"topology import", "Map the fabric from a file", own + map_flags(*flags),
          [flags] { return import_map(*flags); }};
}

}  // namespace fabricscope::cli
