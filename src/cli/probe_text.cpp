#include <fmt/format.h>

#include "cli/check_text.hpp"
#include "cli/probe_report.hpp"
#include "cli/table.hpp"
#include "fabricscope/text.hpp"

namespace fabricscope::cli {
namespace {

using namespace probe;

std::string name_of(const Rail& rail) {
  return fmt::format("{}/{}", rail.device, rail.port);
}

std::string device_table(const Run& run, bool colour) {
  Table table({"RAIL", "NETDEV", "ADDRESS", ">GID", ">MTU", "STATE"});
  for (const Rail& rail : run.rails) {
    const bool is_unused = rail.problem && rail.problem->cause == Cause::unsupported;
    const Cell state = is_unused       ? Cell("not in use: " + rail.problem->message, Tone::faint)
                       : !rail.context ? Cell("cannot be opened", Tone::bad)
                       : !rail.active  ? Cell("down", Tone::bad)
                       : rail.problem  ? Cell("not usable", Tone::bad)
                                       : Cell("ready", Tone::good);
    table.add({name_of(rail), rail.netdev, rail.address().text(),
               rail.problem ? "" : std::to_string(rail.gid_index),
               rail.mtu == 0 ? "" : std::to_string(rail.mtu), state});
  }
  return table.render(colour);
}

std::vector<Cell> row_of(const Trial& trial, const Stage& stage) {
  const auto [sent, lost] = stage.total();
  const std::vector<Duration> times = stage.all_times();
  const auto time = [&](unsigned percent) {
    const auto found = percentile(times, percent);
    return found ? time_text(*found) : "";
  };
  const auto paths = std::ranges::count_if(stage.losses, &Losses::sent);
  return {name_of(trial.rail),
          trial.peer.text(),
          std::to_string(stage.bytes),
          std::to_string(paths),
          std::to_string(sent),
          Cell(std::to_string(lost), lost > 0 ? Tone::bad : Tone::plain),
          time(50),
          time(99),
          time(100)};
}

std::string stage_table(const Run& run, Stage Trial::* which, bool colour) {
  Table table({"RAIL", "PEER", ">BYTES", ">PATHS", ">SENT", ">LOST", ">P50", ">P99", ">MAX",
               ">PATH MTU", ">BANDWIDTH"});
  for (const Trial& trial : run.trials) {
    if (trial.problem || (trial.*which).losses.empty()) continue;
    std::vector<Cell> row = row_of(trial, trial.*which);
    if (const auto mtu = trial.path_mtu(); mtu && which == &Trial::large) {
      row.emplace_back(std::to_string(*mtu), *mtu < trial.ends_mtu ? Tone::bad : Tone::plain);
      const auto& rate = trial.megabits_per_second;
      if (rate && *rate) row.emplace_back(rate_text(**rate));
    }
    table.add(std::move(row));
  }
  return table.render(colour);
}

// Or "ok" would be taken for a word on the cable.
std::string loopback_text(const Run& run) {
  std::vector<std::string> names;
  for (const Trial& trial : run.trials) {
    if (trial.is_loopback()) names.push_back(name_of(trial.rail));
  }
  if (names.empty()) return "";
  return fmt::format(
      "The cable was not tested at {}: a rail that is alone on its subnet probes itself.\n"
      "Name a peer's address to go through the fabric.\n\n",
      printable(fmt::to_string(fmt::join(names, ", "))));
}

}  // namespace

std::string probe_text(const Run& run, bool colour) {
  std::string text;
  const auto section = [&](std::string_view title, const std::string& table) {
    if (!table.empty()) text += fmt::format("{}\n{}\n", title, table);
  };
  section("1. Devices", device_table(run, colour));
  section("2. Small messages", stage_table(run, &Trial::small, colour));
  section("3. Large messages", stage_table(run, &Trial::large, colour));
  text += loopback_text(run);
  for (const auto& [finding, peer] : run.findings)
    text += finding_text(finding, colour, peer) + "\n";
  return fmt::format("{}{} in run {}\n", text,
                     status_text(run.node, run.status, run.findings.size(), colour), run.id);
}

std::string responder_text(const Responder& responder, bool colour) {
  Table table({"RAIL", "ADDRESS", ">ANSWERED", "REFUSED"});
  for (const auto& [name, post] : responder.posts()) {
    if (!post.station) continue;
    const Tally& tally = post.doorkeeper.tally();
    std::string refused;
    for (size_t reason = 0; reason < kRefusalNames.size(); ++reason) {
      if (tally.refused[reason] == 0) continue;
      refused += fmt::format("{}{} {}", refused.empty() ? "" : ", ", tally.refused[reason],
                             kRefusalNames[reason]);
    }
    table.add(
        {name_of(post.rail), post.rail.address().text(), std::to_string(tally.answered), refused});
  }
  return table.render(colour);
}

}  // namespace fabricscope::cli
