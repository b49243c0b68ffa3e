#include "diagnose/probe/run.hpp"

#include <algorithm>
#include <thread>

#include "probe/responder.hpp"
#include "sys/events.hpp"

namespace fabricscope::probe {
namespace {

bool is_ready(const Rail& rail) {
  return rail.active && !rail.problem;
}

void conduct_side_by_side(Run& run, const Settings& settings) {
  std::vector<std::jthread> threads;
  threads.reserve(run.rails.size());
  for (const Rail& rail : run.rails) {
    threads.emplace_back([&] {
      for (Trial& trial : run.trials) {
        if (trial.rail.device != rail.device || trial.rail.port != rail.port) continue;
        if (!trial.problem) conduct(trial, run.order, settings);
      }
    });
  }
}

const Rail& partner_of(std::span<const Rail> rails, size_t own) {
  for (size_t step = 1; step < rails.size(); ++step) {
    const Rail& other = rails[(own + step) % rails.size()];
    if (rails[own].subnet.contains(other.address())) return other;
  }
  return rails[own];
}

Result<void> conduct_alone(Run& run, Settings settings) {
  std::vector<Rail> rails;
  TextList addresses;
  for (const Rail& rail : run.rails) {
    if (!is_ready(rail)) continue;
    // Hellos stay inside, for the reason that is_own() gives.
    rails.emplace_back(rail).interface.clear();
    addresses.push_back(rail.address().text());
  }
  const uint32_t cap = run.order.cap_megabits_per_second;
  TRY(settings.set_value(kAllow, addresses));
  TRY(settings.set(kAnswersPerSecond, kAnswersPerSecond.fallback));
  TRY(settings.set(kMaxBandwidth, cap > 0 ? fmt::format("{}M", cap) : ""));
  TRY(settings.set(kMaxDuration, kMaxDuration.rule.most));
  Responder responder(TRY(Waiter::open()));
  responder.configure(rails, settings, 0);

  for (size_t own = 0; own < rails.size(); ++own) {
    const Rail& partner = partner_of(rails, own);
    const Responder::Post& post = responder.posts().at({partner.device, partner.port});
    Trial& trial = run.trials.emplace_back(Trial{rails[own], partner.address()});
    trial.udp_port = post.station ? post.station->rendezvous.port() : 0;
    trial.problem = post.problem;
  }
  const sys::Bell over = TRY(sys::Bell::open());
  const std::jthread answering([&](const std::stop_token& stop) {
    const std::stop_callback wake(stop, [&] { over.ring(); });
    while (!stop.stop_requested()) {
      sys::wait_for_any({responder.descriptor(), over.descriptor()}, 1min);
      responder.serve(Instant::clock::now());
    }
  });
  conduct_side_by_side(run, settings);
  return {};
}

}  // namespace

Result<void> conduct(Run& run, std::span<const Peer> peers, const Settings& settings) {
  run.started = WallTime::clock::now();
  const auto is_here = [&](const Peer& peer) { return is_own(peer, run.rails); };
  if (std::ranges::all_of(peers, is_here)) return conduct_alone(run, settings);
  for (const Peer& peer : peers) {
    if (is_here(peer)) continue;
    const auto chosen = rails_toward(peer, run.rails);
    if (chosen.empty()) {
      run.strays.push_back(peer.address.text() + (peer.device.empty() ? "" : "@" + peer.device));
    }
    for (const Rail* rail : chosen) {
      const bool is_new = std::ranges::none_of(run.trials, [&](const Trial& trial) {
        return trial.peer == peer.address && trial.rail.is_same(*rail);
      });
      if (!is_ready(*rail) || !is_new) continue;
      run.trials.push_back({*rail, peer.address, static_cast<uint16_t>(settings.get(kUdpPort))});
    }
  }
  conduct_side_by_side(run, settings);
  return {};
}

}  // namespace fabricscope::probe
