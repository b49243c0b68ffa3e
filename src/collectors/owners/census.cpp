#include "collectors/owners/census.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "collectors/owners/metrics.hpp"
#include "collectors/owners/owners.hpp"

namespace fabricscope::owners {
namespace {

using sys::rdma::Creator;

// The kernel forgets who made a resource once that thread ends, though its process goes on using
// it. The protection domain that it is in, or else that one's open device, still tells.
class Lineage {
 public:
  Lineage(const std::vector<sys::rdma::Handle>& contexts,
          const std::vector<sys::rdma::Handle>& domains) {
    std::map<std::optional<uint32_t>, Creator> by_context;
    for (const auto& context : contexts) by_context[context.number] = context.creator;
    for (const auto& domain : domains) {
      by_domain_[domain.number] =
          domain.creator == Creator() ? by_context[domain.context] : domain.creator;
    }
  }

  const Creator& creator_of(const auto& resource) {
    return resource.creator == Creator() ? by_domain_[resource.domain] : resource.creator;
  }

 private:
  std::map<std::optional<uint32_t>, Creator> by_domain_;
};

Result<Owner> owner_of(const Creator& creator, Duration seen, Resolver& resolver) {
  if (!creator.module.empty()) return Owner::kernel(creator.module);
  if (creator.thread == 0) {
    return failure(Cause::unsupported,
                   "the kernel names no process for some resources; their thread has ended, or "
                   "this is not the host's PID namespace");
  }
  const Result<Origin> origin = resolver.origin_of(creator.thread, seen);
  if (origin) return resolver.owner_of(*origin);
  const bool exists = kill(static_cast<pid_t>(creator.thread), 0) == 0 || errno == EPERM;
  if (origin.error().code == ESRCH || !exists) return failure(Cause::missing, "it has ended");
  if (origin.error().cause == Cause::malformed) return origin.error().within(kProcfs.key);
  return failure(Cause::denied,
                 "some processes do not show in /proc; check {}, hidepid and ProtectProc",
                 kProcfs.key);
}

// The daemon's probes are nobody's work. As an owner they would make each device a shared one, and
// each idle link one with a job on it.
bool is_this_process(const Creator& creator) {
  return creator.thread != 0 && tgkill(getpid(), static_cast<pid_t>(creator.thread), 0) == 0;
}

// One copy of an owner for all its queue pairs.
class SharedOwners {
 public:
  explicit SharedOwners(Resolver& resolver) : resolver_(resolver) {}

  std::shared_ptr<const Owner> of(const Creator& creator) {
    const auto [found, is_new] = owners_.try_emplace(creator);
    if (!is_new) return found->second;
    const Result<Owner> owner = owner_of(creator, seen_, resolver_);
    if (owner) found->second = std::make_shared<const Owner>(*owner);
    return found->second;
  }

 private:
  Resolver& resolver_;
  Duration seen_ = since_boot();
  std::map<Creator, std::shared_ptr<const Owner>> owners_;
};

// Whoever holds the most keeps their name.
std::tuple<uint64_t, uint64_t, uint64_t> weight_of(const Holding& holding) {
  uint64_t queue_pairs = 0;
  for (const auto& [state, count] : holding.queue_pairs) queue_pairs += count;
  return {queue_pairs, holding.bytes, holding.contexts};
}

}  // namespace

void Holding::add(const Holding& more) {
  contexts += more.contexts;
  regions += more.regions;
  bytes += more.bytes;
  is_connected |= more.is_connected;
  for (const auto& [state, count] : more.queue_pairs) queue_pairs[state] += count;
}

std::vector<Held> Census::take(sys::rdma::Netlink& netlink, const sys::rdma::Device& device,
                               Round& round) {
  owners_.clear();
  users_.clear();
  std::vector<Held> held;
  outcome_ = count(netlink, device, round, held);
  if (!outcome_) users_[Owner::unknown()];
  fold(round.max_owners);
  return held;
}

Result<void> Census::count(sys::rdma::Netlink& netlink, const sys::rdma::Device& device,
                           Round& round, std::vector<Held>& held) {
  const auto contexts = TRY(netlink.contexts(device.index).within("contexts"));
  Lineage lineage(contexts, TRY(netlink.domains(device.index).within("protection domains")));
  ByCreator holdings;
  for (const auto& context : contexts) ++holdings[context.creator].contexts;
  for (const auto& region : TRY(netlink.regions(device.index).within("memory regions"))) {
    // A region of all the address space, for paging on demand, registers no memory.
    holdings[lineage.creator_of(region)].add(
        {.regions = 1, .bytes = region.bytes == UINT64_MAX ? 0 : region.bytes});
  }
  credit(holdings, since_boot(), true, round);

  const auto query = [&]() -> Result<ByCreator> {
    if (device.counts.queue_pairs > round.queries_left) {
      return failure(Cause::limit, "too many to ask the driver about; raise {}",
                     kMaxQueuePairs.key);
    }
    round.queries_left -= device.counts.queue_pairs;
    ByCreator found;
    const auto pairs = TRY(netlink.queue_pairs(device.index));
    SharedOwners owners(round.resolver);
    for (const auto& pair : pairs) {
      const Creator& creator = lineage.creator_of(pair);
      Holding& holding = found[creator];
      ++holding.queue_pairs[pair.state];
      holding.is_connected |= pair.peer_number.has_value();
      if (pair.state != "reset" && pair.state != "init") {
        held.push_back({pair.number, pair.peer_number, creator.thread, owners.of(creator)});
      }
    }
    return found;
  };
  if (round.may_query) {
    queue_pairs_ = query().within("queue pairs");
    queue_pairs_seen_ = since_boot();
  }
  if (queue_pairs_) credit(*queue_pairs_, queue_pairs_seen_, round.may_query, round);
  return {};
}

// What an earlier round saw of a process that has since ended went with it.
void Census::credit(const ByCreator& holdings, Duration seen, bool is_fresh, Round& round) {
  for (const auto& [creator, holding] : holdings) {
    if (is_this_process(creator)) continue;
    const Result<Owner> owner = owner_of(creator, seen, round.resolver);
    if (!owner && is_fresh) round.failed_lookups.push_back(owner.error());
    if (!owner && owner.error().cause == Cause::missing) continue;
    Owner named = owner.value_or(Owner::unknown());
    owners_[named].add(holding);
    // The core and the driver have queue pairs of their own on every device, but no connection.
    if (creator.module.empty() || holding.is_connected) {
      named.container.clear();
      users_.emplace(std::move(named), owner ? creator.thread : 0);
    }
  }
}

void Census::fold(uint64_t max_owners) {
  folded_ = owners_.size() - std::min<size_t>(owners_.size(), max_owners);
  if (folded_ == 0) return;
  std::vector<std::pair<Owner, Holding>> ranked(owners_.begin(), owners_.end());
  std::ranges::sort(ranked, std::greater(), [](const auto& entry) {
    return std::tuple(weight_of(entry.second), std::tie(entry.first));
  });
  owners_.clear();
  for (size_t i = 0; i < ranked.size(); ++i) {
    owners_[i < max_owners ? ranked[i].first : Owner::other()].add(ranked[i].second);
  }
}

void Census::emit(const std::string& device, Batch& batch) const {
  if (!outcome_) return batch.report(outcome_.error().within(device));
  if (!queue_pairs_) batch.report(queue_pairs_.error().within(device));
  batch.add(metric("fabric_owner_overflow"), {device}, folded_);
  for (const auto& [owner, holding] : owners_) {
    const auto labels = owner.labels(device);
    if (holding.contexts > 0) batch.add(metric("fabric_owner_contexts"), labels, holding.contexts);
    if (holding.regions > 0) {
      batch.add(metric("fabric_owner_memory_regions"), labels, holding.regions);
      batch.add(metric("fabric_owner_registered_bytes"), labels, holding.bytes);
    }
    for (const auto& [state, count] : holding.queue_pairs) {
      batch.add(metric("fabric_owner_queue_pairs"), owner.labels(device, state), count);
    }
  }
}

}  // namespace fabricscope::owners
