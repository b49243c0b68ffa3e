#include <algorithm>
#include <bit>
#include <cmath>

#include "cli/commands.hpp"
#include "cli/servers.hpp"
#include "cli/setting_flags.hpp"
#include "cli/table.hpp"
#include "cli/topology_text.hpp"
#include "diagnose/why/period.hpp"
#include "fabricscope/text.hpp"
#include "formats/cabling/identity.hpp"
#include "sys/log.hpp"
#include "sys/process.hpp"
#include "topology/export.hpp"
#include "topology/export_html.hpp"
#include "topology/label/keys.hpp"
#include "topology/store.hpp"

namespace fabricscope::cli {
namespace {

using namespace topology;

struct ExportFlags {
  Store store;
  ConfigSources cluster;
  std::string format = "json";
  bool short_names = false;
  bool nvlink = false;
  TextList block_sizes;
  std::string preset = "fabricscope";
  TextList keys;
  prometheus_client::Server server;
  std::string matchers;
  std::string at;
};

Result<std::vector<uint64_t>> block_sizes_in(const TextList& texts) {
  std::vector<uint64_t> sizes;
  for (const std::string& text : texts) {
    const uint64_t size = parse_count(text).value_or(0);
    const bool follows = sizes.empty() || (size > sizes.back() && size % sizes.back() == 0 &&
                                           std::has_single_bit(size / sizes.back()));
    if (size == 0 || !follows) {
      return failure(
          Cause::malformed,
          R"(--block-sizes: "{}" must be a number of nodes, and the size before it times a power of two)",
          text);
    }
    sizes.push_back(size);
  }
  return sizes;
}

Result<void> shorten(std::vector<std::string>& hosts) {
  std::map<std::string, std::string> owners;
  for (std::string& host : hosts) {
    const auto [owner, is_new] = owners.emplace(cabling::short_name(host), host);
    if (!is_new) {
      return failure(Cause::malformed, "--short-names: {} and {} would be one", owner->second,
                     host);
    }
    host.resize(owner->first.size());
  }
  return {};
}

Result<Export> kueue_topology(const ExportFlags& flags) {
  const label::Keys keys = TRY(label::choose_keys(flags.preset, flags.keys).within("--key"));
  std::vector<std::string> labels;
  for (const topology::Level& level : {kCore, kSpine, kLeaf}) {
    if (const auto key = keys.find(level.name); key != keys.end()) labels.push_back(key->second);
  }
  if (flags.nvlink) {
    const auto key = keys.find(kNvlinkDomain.name);
    if (key == keys.end()) {
      return failure(Cause::malformed, "--nvlink: give --key {}=KEY", kNvlinkDomain.name);
    }
    labels.push_back(key->second);
  }
  return Export{to_kueue(labels)};
}

Result<WallTime> moment_asked_for(const ExportFlags& flags) {
  const double now = TRY(prometheus_client::clock_of(flags.server));
  const double at = TRY(diagnose::why::period_of(flags.at, "", now)).end;
  return WallTime(std::chrono::milliseconds(std::llround(at * 1000)));
}

Result<Export> html_page(const ExportFlags& flags, const Map& map) {
  if (flags.server.url.empty()) return Export{to_html(map, std::nullopt)};
  const WallTime at = TRY(moment_asked_for(flags));
  const topology::Readings readings = TRY(take_readings(flags.server, flags.matchers, at));
  if (!readings.has_verdicts()) {
    sys::log(sys::Severity::warning,
             fmt::format("{} has no fabric_check_status with a `node` label at that time, so no "
                         "health is known",
                         flags.server.url));
  }
  return Export{to_html(map, readings)};
}

Result<Export> render(const ExportFlags& flags) {
  if (flags.nvlink && flags.format != "kueue" && flags.format != "slurm-block") {
    return failure(Cause::malformed, "--nvlink is for slurm-block and kueue");
  }
  if (!flags.server.url.empty() && flags.format != "html") {
    return failure(Cause::malformed, "--prometheus is only for --format html");
  }
  if (flags.format == "kueue") return kueue_topology(flags);
  if (flags.store.path.empty() == flags.store.config_map.empty()) {
    return failure(Cause::malformed, "choose --map or --config-map");
  }
  TRY(flags.store.check());
  Map map = TRY(flags.store.read());
  if (flags.short_names) TRY(shorten(map.cabling.hosts));
  if (flags.format == "json") return Export{to_json(map)};
  if (flags.format == "text") return Export{topology_text(map, wants_colour())};
  if (flags.format == "dot") return Export{to_dot(map)};
  if (flags.format == "html") return html_page(flags, map);

  if (flags.nvlink) {
    if (std::ranges::count(map.domains, kNvlinkDomain.name, &Domain::level) == 0) {
      return failure(Cause::failed, "the map has no NVLink domain");
    }
    return to_slurm_nvlink_blocks(map, TRY(block_sizes_in(flags.block_sizes)));
  }
  if (std::ranges::all_of(map.seats,
                          [](const Seat& seat) { return seat.placement.leaf.empty(); })) {
    return failure(Cause::failed, "the map has no host on the scale-out network");
  }
  if (flags.format == "volcano") return to_volcano(map);
  if (flags.format == "slurm-tree") return to_slurm_tree(map);
  return to_slurm_blocks(map, TRY(block_sizes_in(flags.block_sizes)));
}

Result<void> export_map(ExportFlags& flags) {
  flags.store.cluster = TRY(load_settings(flags.cluster));
  const Export result = TRY(render(flags));
  for (const std::string& host : result.left_out) {
    sys::log(sys::Severity::warning,
             fmt::format(R"("{}" is left out: it cannot be a node's name there)", host));
  }
  return sys::write_to_stdout(result.text);
}

}  // namespace

Command topology_export_command() {
  const auto flags = std::make_shared<ExportFlags>();
  const Flags own{
      {"--map", &flags->store.path, "FILE", "The fabric map"},
      {"--config-map", &flags->store.config_map, "NAMESPACE/NAME", "The same, in a ConfigMap"},
      {.name = "--format",
       .target = &flags->format,
       .value = "FORMAT",
       .help = "json (default), text, html, dot, slurm-tree, slurm-block, kueue or volcano",
       .choices = {"json", "text", "html", "dot", "slurm-tree", "slurm-block", "kueue", "volcano"}},
      {"--short-names", &flags->short_names, "", "Write hosts' names up to the first dot"},
      {"--nvlink", &flags->nvlink, "",
       "NVLink domains as slurm-block's blocks, or as kueue's lowest level"},
      {"--block-sizes", &flags->block_sizes, "N,...",
       "For slurm-block (default: from the domains)"},
      {.name = "--preset",
       .target = &flags->preset,
       .value = "NAME",
       .help = "For kueue: as given to `label`",
       .choices = label::preset_names()},
      {"--key", &flags->keys, "LEVEL=KEY", "Likewise"},
  };
  const Flags server = prometheus_flags(flags->server, "For html: where health and jobs come from");
  const Flags asking{{.name = "--at",
                      .target = &flags->at,
                      .value = "TIME",
                      .help = "As they were then (default: now)",
                      .needs = "--prometheus"},
                     match_flag(flags->matchers)};
  return {"topology export", "Write the map for a scheduler or a person",
          own + server + asking + kubernetes_flags(flags->cluster),
          [flags] { return export_map(*flags); }};
}

}  // namespace fabricscope::cli
