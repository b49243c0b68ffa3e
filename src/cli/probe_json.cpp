#include "cli/json.hpp"
#include "cli/probe_report.hpp"
#include "diagnose/json_shapes.hpp"

namespace fabricscope::cli {
namespace {

using namespace probe;

Json problems_of(const std::optional<Error>& error) {
  return error ? diagnose::json_of(std::span(&*error, 1)) : Json::array();
}

Json figures(Losses losses, const std::vector<Duration>& times) {
  if (losses.sent == 0) return {};
  const auto time = [&](unsigned percent) {
    const auto found = percentile(times, percent);
    return found ? Json(seconds(*found)) : Json();
  };
  return {{"sent", losses.sent},
          {"lost", losses.lost},
          {"p50_seconds", time(50)},
          {"p99_seconds", time(99)},
          {"max_seconds", time(100)}};
}

Json describe(const Stage& stage) {
  Json object = figures(stage.total(), stage.all_times());
  if (!object.is_null()) object["bytes"] = stage.bytes;
  return object;
}

Json describe(const Stage& stage, size_t path) {
  return stage.losses.empty() ? Json() : figures(stage.losses[path], stage.times[path]);
}

Json describe(const Rail& rail) {
  return {{"device", rail.device},
          {"port", rail.port},
          {"netdev", or_null(rail.netdev)},
          {"address", or_null(rail.address().text())},
          {"active", rail.context ? Json(rail.active) : Json()},
          {"gid_index", rail.problem ? Json() : Json(rail.gid_index)},
          {"mtu_bytes", rail.mtu == 0 ? Json() : Json(rail.mtu)},
          {"problems", problems_of(rail.problem)}};
}

Json describe(const Trial& trial) {
  Json paths = Json::array();
  for (size_t path = 0; path < trial.paths.size(); ++path) {
    paths.push_back({{"source_port", or_null(trial.paths[path].source_port)},
                     {"return_source_port", or_null(trial.paths[path].return_source_port)},
                     {"path_mtu_bytes", or_null(trial.paths[path].mtu)},
                     {"small", describe(trial.small, path)},
                     {"large", describe(trial.large, path)}});
  }
  const auto& rate = trial.megabits_per_second;
  return {{"device", trial.rail.device},
          {"port", trial.rail.port},
          {"peer", trial.peer.text()},
          {"loopback", trial.is_loopback()},
          {"problems", problems_of(trial.problem)},
          {"ends_mtu_bytes", trial.ends_mtu == 0 ? Json() : Json(trial.ends_mtu)},
          {"path_mtu_bytes", or_null(trial.path_mtu())},
          {"small", describe(trial.small)},
          {"small_lost_outward", or_null(trial.lost_outward)},
          {"large", describe(trial.large)},
          {"bandwidth_bytes_per_second", rate && *rate ? Json(**rate * 1e6 / 8) : Json()},
          {"paths", paths}};
}

Json describe(const PeerFinding& found) {
  Json object = diagnose::json_of(found.finding);
  object["peer"] = or_null(found.peer);
  return object;
}

constexpr auto kDescribeProbed = [](const auto& thing) { return describe(thing); };

}  // namespace

std::string probe_json(const Run& run) {
  return printed({{"run_id", run.id},
                  {"node", run.node},
                  {"timestamp_seconds", seconds(run.started.time_since_epoch())},
                  {"status", name_of(run.status)},
                  {"findings", json_list(run.findings, kDescribeProbed)},
                  {"rails", json_list(run.rails, kDescribeProbed)},
                  {"pairs", json_list(run.trials, kDescribeProbed)}});
}

std::string responder_json(const Responder& responder) {
  Json rails = Json::array();
  for (const auto& [name, post] : responder.posts()) {
    const Tally& tally = post.doorkeeper.tally();
    Json rail = describe(post.rail);
    rail["problems"] = problems_of(post.problem);
    rail["answered"] = tally.answered;
    for (size_t reason = 0; reason < kRefusalNames.size(); ++reason) {
      rail["refused"][std::string(kRefusalNames[reason])] = tally.refused[reason];
    }
    rails.push_back(std::move(rail));
  }
  return printed({{"rails", rails}});
}

}  // namespace fabricscope::cli
