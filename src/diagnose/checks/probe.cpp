// What the mesh of probes has seen. Each finding is a rail's, and names its peers.
#include <fmt/format.h>

#include <algorithm>

#include "diagnose/checks/rules.hpp"
#include "diagnose/checks/words.hpp"
#include "diagnose/list_text.hpp"
#include "diagnose/probe/advice.hpp"

namespace fabricscope::diagnose {
namespace {

constexpr size_t kMostPeersNamed = 3;
constexpr std::string_view kPeerState = "fabric_probe_peer_state";

std::vector<std::string> peers_that_are(std::string_view state, const PortView& port) {
  std::vector<std::string> peers;
  for (const Observation* peer : port.all(kPeerState)) {
    if (peer->label("state") == state) peers.emplace_back(peer->label("peer"));
  }
  return peers;
}

// One peer that is gone is that peer's trouble. It is critical when a rail reaches nobody.
void judge_reach(const PortView& port, Report& report) {
  const size_t peers = port.all(kPeerState).size();
  const bool reaches_any = !peers_that_are("reachable", port).empty();
  const auto silent = peers_that_are("unreachable", port);
  const auto without_rdma = peers_that_are("no_rdma", port);
  const auto without_responder = peers_that_are("no_responder", port);
  const auto of_all = [&](const std::vector<std::string>& some, std::string_view what) {
    return fmt::format("{} of {} peers {}: {}", some.size(), peers, what,
                       list_text(some, kMostPeersNamed));
  };
  const Severity severity = reaches_any ? Severity::warning : Severity::critical;
  if (!without_rdma.empty()) {
    report.add({"probe_unreachable", severity, port.place,
                of_all(without_rdma, "answered over UDP but not over RDMA"),
                std::string(probe::kIfNoRdma)});
  }
  if (!silent.empty()) {
    report.add({"probe_unreachable", severity, port.place, of_all(silent, "did not answer"),
                std::string(probe::kIfUnreachable)});
  }
  if (!reaches_any && silent.empty() && without_rdma.empty()) {
    const bool is_early = without_responder.empty();
    report.add(
        {"probe_unreachable", Severity::unknown, port.place,
         is_early ? "No peer has answered yet" : of_all(without_responder, "had no responder"),
         std::string(is_early ? "Check again after five times probe.interval."
                              : probe::kIfNoResponder)});
  } else if (!without_responder.empty()) {
    report.omit({"probe_unreachable", port.place, of_all(without_responder, "had no responder")});
  }
}

void judge_mtu(const PortView& port, Report& report) {
  std::vector<std::string> holes;
  for (const Observation* path : port.all("fabric_probe_path_mtu_bytes")) {
    const Observation* ends = port.find("fabric_probe_ends_mtu_bytes", "peer", path->label("peer"));
    if (ends == nullptr || path->last.real() >= ends->last.real()) continue;
    holes.push_back(fmt::format("{} bytes to {}, where both ends use {}", path->last.real(),
                                path->label("peer"), ends->last.real()));
  }
  if (holes.empty()) return;
  report.add({"probe_mtu_black_hole", Severity::critical, port.place,
              "The largest payload that passes is " + list_text(holes, kMostPeersNamed, "; "),
              std::string(probe::kIfBlackHole)});
}

// The ratio is of a path's last pings, which may be older than the window.
void judge_paths(const PortView& port, Report& report) {
  std::vector<std::string> paths;
  for (const Observation* path : port.all("fabric_probe_path_loss_ratio")) {
    const Observation* lost = port.find("fabric_probe_lost_total", "peer", path->label("peer"));
    if (lost == nullptr || lost->rise == 0) continue;
    const std::string_view source_port = path->label("source_port");
    paths.push_back(fmt::format("{} {} to {} lost {}",
                                source_port.empty() ? "path" : "UDP source port",
                                source_port.empty() ? path->label("path") : source_port,
                                path->label("peer"), percent_text(path->last.real())));
  }
  if (paths.empty()) return;
  report.add({"probe_path_loss", Severity::critical, port.place,
              list_text(paths, kMostPeersNamed, "; ") + ", unlike the other paths",
              std::string(probe::kIfPathLoss)});
}

void judge_loss(const PortView& port, Duration window, Report& report) {
  std::vector<const Observation*> losses;
  std::ranges::copy_if(port.all("fabric_probe_lost_total"), std::back_inserter(losses),
                       [](const Observation* lost) { return lost->rise > 0; });
  if (losses.empty()) return;
  std::ranges::sort(losses, {},
                    [](const Observation* lost) { return std::pair(-lost->rise, lost); });

  // By the worst peer too, which the sum over many good ones would hide.
  Severity severity = probe::severity_of_loss(port.rise("fabric_probe_lost_total").value_or(0),
                                              port.rise("fabric_probe_sent_total").value_or(0));
  std::vector<std::string> peers;
  for (const Observation* lost : losses) {
    const Observation* counted = port.find("fabric_probe_sent_total", "peer", lost->label("peer"));
    const double sent = counted != nullptr ? counted->rise : lost->rise;
    severity = std::max(severity, probe::severity_of_loss(lost->rise, sent));
    peers.push_back(fmt::format("{} of {} to {}", count_text(lost->rise), count_text(sent),
                                lost->label("peer")));
  }
  report.add({"probe_loss", severity, port.place,
              fmt::format("Round trips to {} of {} peers were lost in {}: {}", losses.size(),
                          port.all("fabric_probe_lost_total").size(), duration_text(window),
                          list_text(peers, kMostPeersNamed)),
              std::string(probe::kIfLoss)});
}

}  // namespace

void probe_rules(const NodeView& node, const Expectations& /*expected*/, Report& report) {
  for (const PortView& port : node.ports()) {
    if (port.all(kPeerState).empty()) continue;
    judge_reach(port, report);
    judge_mtu(port, report);
    judge_paths(port, report);
    judge_loss(port, node.evidence.window, report);
  }
}

}  // namespace fabricscope::diagnose
