#include "collectors/owners/owners.hpp"

#include <algorithm>

#include "clients/kubernetes.hpp"
#include "collectors/adapters.hpp"
#include "collectors/owners/census.hpp"
#include "collectors/owners/metrics.hpp"
#include "collectors/paced.hpp"
#include "inventory/netdevs.hpp"
#include "inventory/ports.hpp"
#include "inventory/rest.hpp"

namespace fabricscope::owners {
namespace {

using sys::rdma::Netlink;

// The kernel would answer for its own devices of the same names as a captured tree's, and would
// load the RDMA core for the sake of our socket.
bool has_rdma_core(const Inventory& inventory) {
  return require_live_netdevs(inventory) &&
         sys::Directory::open(inventory.sysfs + "/class/infiniband");
}

bool is_abroad(const Device& device) {
  return device.tenant && device.tenant->exclusive;
}

// One adapter's users. It has a thread to itself, because a queue pair's state comes from firmware.
class AdapterCollector : public Collector {
 public:
  explicit AdapterCollector(AdapterGroup group) : group_(std::move(group)) {}

  Result<void> collect(const Context& context, Batch& batch) override {
    const auto devices = group_.devices(context.inventory);
    const Instant now = context.clock.now();
    if (!taken_at_ || now - *taken_at_ >= rest_between(context.settings, kCensusInterval)) {
      TRY(take(devices, context));
      taken_at_ = now;
    }

    for (const Device* device : devices) {
      const auto census = censuses_.find(device->inode);
      if (census != censuses_.end()) census->second.emit(device->name, batch);
      const auto addresses = addresses_.find(device->inode);
      if (addresses != addresses_.end()) addresses->second.emit(device->name, batch);
    }
    tenures_.emit(now, batch);
    const std::string source = group_.name(context.inventory);
    batch.add(metric("fabric_owner_forgotten_queue_pairs_total"), {source}, tenures_.forgotten());
    batch.add(metric("fabric_owner_queries_total"), {source}, queries_);
    for (const auto& [cause, count] : failed_lookups_) {
      batch.add(metric("fabric_owner_lookup_failures_total"), {source, name_of(cause)}, count);
    }
    for (const auto& [message, problem] : problems_) batch.report(problem);
    resolver_.report(batch);
    return {};
  }

 private:
  Result<void> take(const std::vector<const Device*>& devices, const Context& context) {
    const Settings& settings = context.settings;
    const Instant now = context.clock.now();
    const auto pause = 1us * (last_queries_ * 1'000'000 / settings.get(kQueriesPerSecond));
    resolver_.follow(context);
    Round round{resolver_, settings.get(kMaxPerDevice), now >= queried_at_ + pause,
                settings.get(kMaxQueuePairs), Namespaces(settings.get(kProcfs))};
    problems_.clear();

    Netlink netlink = TRY(Netlink::open());
    const auto listed = TRY(netlink.devices());
    earlier_ = std::exchange(censuses_, {});
    for (const Device* device : devices) {
      if (is_abroad(*device)) {
        take_abroad(*device, round);
      } else {
        take_one(*device, device->name, netlink, listed, round);
      }
    }
    earlier_.clear();
    take_addresses(devices, context.inventory, round);
    if (const auto& problem = round.namespaces.problem()) problems_[problem->message] = *problem;

    if (round.may_query) {
      tenures_.look(round.held, now, context.clock.wall());
      queried_at_ = now;
      last_queries_ = settings.get(kMaxQueuePairs) - round.queries_left;
      queries_ += last_queries_;
    }
    for (const Error& error : round.failed_lookups) {
      ++failed_lookups_[error.cause];
      if (error.cause != Cause::missing) problems_[error.message] = error;
    }
    return {};
  }

  // The socket keeps the namespace alive, so it lasts no longer than this.
  void take_abroad(const Device& device, Round& round) {
    const Tenant& tenant = *device.tenant;
    const Result<void> taken = sys::run_in(tenant.network, [&]() -> Result<void> {
      Netlink netlink = TRY(Netlink::open());
      const std::string name_there = tenant.held.substr(tenant.held.rfind('/') + 1);
      take_one(device, name_there, netlink, TRY(netlink.devices()), round);
      return {};
    });
    if (!taken && tenant.network.is_there()) {
      problems_[device.name] = taken.error().within(device.name);
    }
  }

  // The kernel has a queue pair of its own on each of hundreds of idle virtual functions.
  void take_one(const Device& device, const std::string& name, Netlink& netlink,
                const std::vector<sys::rdma::Device>& listed, Round& round) {
    const auto found = std::ranges::find(listed, name, &sys::rdma::Device::name);
    if (found == listed.end() || (device.is_virtual() && found->counts.contexts == 0)) return;
    censuses_.insert(earlier_.extract(device.inode));
    round.held[device.name] = censuses_[device.inode].take(netlink, *found, round);
  }

  void take_addresses(const std::vector<const Device*>& devices, const Inventory& inventory,
                      Round& round) {
    std::map<uint64_t, Addresses> earlier = std::exchange(addresses_, {});
    for (const Device* device : devices) {
      const auto census = censuses_.find(device->inode);
      if (census == censuses_.end() && !device->tenant) continue;
      addresses_.insert(earlier.extract(device->inode));
      Addresses& addresses = addresses_[device->inode];
      addresses.take(*device, inventory.sysfs,
                     census == censuses_.end() ? Users() : census->second.users(),
                     tenant_of(*device), round.namespaces);
      // No drop will ever name a queue pair of a device that has no address.
      if (addresses.empty()) round.held.erase(device->name);
    }
  }

  std::optional<Owner> tenant_of(const Device& device) {
    if (!device.tenant || device.tenant->network.pid == 0) return std::nullopt;
    auto origin = resolver_.origin_of(device.tenant->network.pid);
    if (!origin || !device.tenant->network.is_there()) return std::nullopt;
    origin->cgroup.container_id.clear();  // a Pod's containers share its network
    return resolver_.owner_of(*origin);
  }

  AdapterGroup group_;
  Resolver resolver_;
  std::map<uint64_t, Census> censuses_;  // by Device::inode
  std::map<uint64_t, Census> earlier_;
  std::map<uint64_t, Addresses> addresses_;
  Tenures tenures_;
  std::map<std::string, Error> problems_;  // each once
  std::map<Cause, uint64_t> failed_lookups_;
  std::optional<Instant> taken_at_;
  Instant queried_at_;
  uint64_t last_queries_ = 0;
  uint64_t queries_ = 0;
};

// Says once for the node what keeps owners from being seen.
class Limits : public Collector {
 public:
  Result<void> collect(const Context& context, Batch& batch) override {
    const Inventory& inventory = context.inventory;
    if (!context.settings.get(kWorkloads)) TRY(require_live_netdevs(inventory));
    resolver_.follow(context);
    resolver_.report_watch(batch);
    if (inventory.tenants || !context.settings.get(kFollowDevices) || !has_rdma_core(inventory)) {
      return {};
    }
    const auto& some_are_taken = some_are_taken_.get(context.clock.now(), 1min, [&] {
      auto netlink = Netlink::open();
      return (netlink && netlink->is_exclusive().value_or(false)) ||
             std::ranges::any_of(inventory.devices, netdev_is_away, &Device::path);
    });
    if (*some_are_taken) {
      batch.report(
          failure(Cause::unsupported,
                  "a device that a Pod has to itself is not followed there; that needs "
                  "CAP_SYS_ADMIN and CAP_SYS_PTRACE, as the drop-in pod-devices.conf gives"));
    }
    return {};
  }

 private:
  Resolver resolver_;
  Paced<bool> some_are_taken_;
};

std::vector<Source> sources(const Context& context) {
  const bool is_live = has_rdma_core(context.inventory);
  const bool is_copy = !require_live_netdevs(context.inventory);
  if (!is_live && !is_copy && !context.settings.get(kWorkloads)) return {};
  std::vector<Source> all;
  if (is_live) all = source_per_adapter<AdapterCollector>(context);
  all.push_back(one_source<Limits>(context).front());
  return all;
}

constexpr const Option* kOptions[] = {
    &kCensusInterval,
    &kMaxPerDevice,
    &kQueriesPerSecond,
    &kMaxQueuePairs,
    &kWorkloads,
    &kProcfs,
    &kPodLogs,
    &kContainerLogs,
    &kPasswd,
    &kubernetes::kServer,
    &kubernetes::kCredentials,
};

}  // namespace

constexpr CollectorType kType{
    .name = "owners",
    .summary = "Which Pod, Slurm job or service uses each device, with its queue pairs and memory.",
    .on_by_default = true,
    .metrics = kMetrics,
    .options = kOptions,
    .sources = sources,
};

}  // namespace fabricscope::owners
