#include "collectors/flows/ledger.hpp"

#include <algorithm>

#include "collectors/flows/metrics.hpp"

namespace fabricscope::flows {
namespace {

constexpr const char* kOther = "other";
constexpr size_t kMaxOtherDevices = 16;  // a process can claim any name for its device

static_assert(std::size(kSizeBounds) + 1 == SIZE_BUCKETS);

}  // namespace

void Ledger::enter(const std::vector<const Flow*>& flows, Instant now, const Limits& limits) {
  // Queue pairs to one peer are busy at the same time, so their times cannot be added.
  std::map<Peer*, Duration> busiest;
  for (const Flow* flow : flows) {
    Account& account = account_for(*flow, limits);
    account.traffic[flow->operation] += flow->recent;
    account.estimated_bytes += flow->estimated_bytes;

    Peer& peer = peer_for(*flow, account, limits);
    peer.traffic[flow->operation] += flow->recent;
    peer.last_active = std::max(peer.last_active, flow->last_active);
    peer.kept_at = now;
    busiest[&peer] = std::max(busiest[&peer], flow->recently_active);
  }
  for (const auto& [peer, active] : busiest) peer->active += active;
  expire(now - limits.linger);
}

Ledger::Account& Ledger::account_for(const Flow& flow, const Limits& limits) {
  std::pair key(flow.owner, flow.device);
  const auto fits = [&](size_t limit) {
    return accounts_.size() < limit || accounts_.contains(key);
  };
  if (!fits(limits.owners)) key.first = owners::Owner::other();
  if (!fits(limits.owners + kMaxOtherDevices)) key.second = kOther;
  return accounts_[key];
}

Ledger::Peer& Ledger::peer_for(const Flow& flow, Account& account, const Limits& limits) {
  if (flow.peer != kOtherPeers && !account.peers.contains(flow.peer)) {
    if (named_peers_ >= limits.peers) return account.peers[kOther];
    ++named_peers_;
  }
  return account.peers[flow.peer];
}

void Ledger::expire(Instant before) {
  named_peers_ = 0;
  for (auto& [key, account] : accounts_) {
    std::erase_if(account.peers, [&](const auto& peer) { return peer.second.kept_at < before; });
    named_peers_ += account.peers.size() - account.peers.count(kOther);
  }
  std::erase_if(accounts_, [](const auto& entry) { return entry.second.peers.empty(); });
}

bool Ledger::has(const owners::Owner& owner) const {
  const auto first = accounts_.lower_bound({owner, ""});
  return first != accounts_.end() && first->first.first == owner;
}

void Ledger::describe(Batch& batch) const {
  for (const auto& [key, account] : accounts_) {
    const auto& [owner, device] = key;
    batch.add(metric("fabric_flow_estimated_bytes_total"), owner.labels(device),
              whole(account.estimated_bytes));
    for (const auto& [operation, traffic] : account.traffic) {
      std::array<uint64_t, SIZE_BUCKETS> counts{};
      std::ranges::transform(traffic.by_size, counts.begin(), whole);
      batch.add_histogram(metric("fabric_flow_message_size_bytes"), owner.labels(device, operation),
                          counts, whole(traffic.bytes));
    }
    for (const auto& [name, peer] : account.peers) {
      batch.add(metric("fabric_flow_last_active_timestamp_seconds"), owner.labels(device, name),
                seconds(peer.last_active.time_since_epoch()));
      batch.add(metric("fabric_flow_active_seconds_total"), owner.labels(device, name),
                seconds(peer.active));
      for (const auto& [operation, traffic] : peer.traffic) {
        const auto labels = owner.labels(device, name, operation);
        batch.add(metric("fabric_flow_bytes_total"), labels, whole(traffic.bytes));
        batch.add(metric("fabric_flow_messages_total"), labels, whole(traffic.messages()));
      }
    }
  }
}

}  // namespace fabricscope::flows
