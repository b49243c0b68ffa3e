#include "collectors/flows/estimator.hpp"

namespace fabricscope::flows {
namespace {

Traffic traffic_between(const counts& before, const counts& after) {
  Traffic traffic{static_cast<double>(after.bytes - before.bytes)};
  for (size_t size = 0; size < SIZE_BUCKETS; ++size) {
    traffic.by_size[size] = static_cast<double>(after.messages[size] - before.messages[size]);
  }
  return traffic;
}

bool is_outbound(const flow_key& key) {
  return key.operation != OP_READ;
}

}  // namespace

std::vector<Flow*> Estimator::update(const Readings& readings) {
  std::erase_if(entries_, [](const auto& entry) { return entry.second.flow.is_over; });
  take_news(readings);
  scale_up(readings);
  correct_for_slowdown(readings);
  updated_at_ = readings.now;

  std::vector<Flow*> flows;
  for (auto& [key, entry] : entries_) {
    Flow& flow = entry.flow;
    flow.recent += entry.sampled;
    flow.total += flow.recent;
    flow.estimated_bytes = entry.is_scaled ? entry.sampled.bytes : 0;
    flow.was_estimated |= entry.is_scaled;
    flows.push_back(&flow);
  }
  return flows;
}

void Estimator::take_news(const Readings& readings) {
  for (auto& [key, entry] : entries_) {
    entry.flow.is_over = true;  // unless it is in the harvest
    entry.flow.recent = entry.sampled = {};
    entry.flow.recently_active = {};
  }
  for (const auto& [key, sums, is_over] : readings.flows) {
    const auto [at, is_new] = entries_.try_emplace(key);
    Flow& flow = at->second.flow;
    if (is_new) {
      flow = Flow(key, sums.facts);
      flow.owner = owners::Owner::unknown();
    }
    const flow_sums before = std::exchange(at->second.seen, sums);
    flow.is_new = is_new;
    flow.is_over = is_over;
    flow.interval = readings.now - updated_at_.value_or(readings.now);
    flow.recent = traffic_between(before.exact, sums.exact);
    at->second.sampled = traffic_between(before.sampled, sums.sampled);
    flow.recently_active = Duration(sums.active_ns - before.active_ns);
    flow.active += flow.recently_active;
    if (sums.last_ns != before.last_ns) {
      flow.last_active = readings.wall - (readings.now - Instant(Duration(sums.last_ns)));
    }
  }
}

// The governor knows how many messages a process posted while it was sampled, and the sums of its
// windows how those divide.
void Estimator::scale_up(const Readings& readings) {
  std::map<process_id, double> sampled;
  for (const auto& [key, entry] : entries_) {
    sampled[key.queue_pair.process] += entry.sampled.messages();
  }
  for (auto& [key, entry] : entries_) {
    Flow& flow = entry.flow;
    entry.is_scaled = false;
    entry.held_up = 0;
    const auto process = readings.processes.find(key.queue_pair.process);
    if (process == readings.processes.end()) continue;
    const Tally& tally = process->second.tally;
    flow.owner = process->second.owner;
    flow.process = process->second.name;
    flow.coverage = tally.coverage();
    if (!tally.is_estimate || entry.sampled.messages() == 0) continue;
    entry.is_scaled = true;
    entry.sampled *= tally.messages / sampled[key.queue_pair.process];
    entry.held_up = tally.messages > 0 ? tally.held_up / tally.messages : 0;
  }
}

void Estimator::correct_for_slowdown(const Readings& readings) {
  std::map<std::string, Wire::Posted> posted;
  for (const auto& [key, entry] : entries_) {
    if (!is_outbound(key)) continue;
    posted[entry.flow.device].bytes += entry.flow.recent.bytes + entry.sampled.bytes;
    posted[entry.flow.device].held_up += entry.sampled.bytes * entry.held_up;
  }
  std::erase_if(wires_, [&](const auto& wire) { return !readings.devices.contains(wire.first); });
  std::map<std::string, double> beliefs;
  for (const auto& [device, reading] : readings.devices) {
    beliefs[device] = wires_[device].reconcile(reading, posted[device]);
  }
  for (auto& [key, entry] : entries_) {
    const auto belief = is_outbound(key) ? beliefs.find(entry.flow.device) : beliefs.end();
    entry.sampled *= 1 + entry.held_up * (belief == beliefs.end() ? 1 : belief->second);
  }
}

}  // namespace fabricscope::flows
