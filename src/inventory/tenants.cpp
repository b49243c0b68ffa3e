#include "inventory/tenants.hpp"

#include <pthread.h>

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "inventory/ports.hpp"
#include "sys/capabilities.hpp"
#include "sys/rdma_netlink.hpp"

namespace fabricscope {
namespace {

using Entries = std::vector<sys::Directory::Entry>;

constexpr size_t kMostNetworks = 1024;
constexpr Duration kWalkPeriod = 1min;
constexpr Duration kFirstSearch = 2s;
constexpr Duration kOverdue = 30s;

Entries entries_of(const std::string& path) {
  const auto folder = sys::Directory::open(path);
  return folder ? folder->list().value_or({}) : Entries();
}

// A namespace, with its sysfs.
struct View {
  sys::Network network;
  std::shared_ptr<const sys::Fd> sysfs;

  std::string path(std::string_view below) const {
    return fmt::format("/proc/self/fd/{}/{}", sysfs->get(), below);
  }
  // One that has ended has no netdev left, not even its loopback.
  bool is_alive() const { return !entries_of(path("class/net")).empty(); }
};

class TenantSearch {
 public:
  TenantSearch(std::string named, std::string sysfs)
      : named_(std::move(named)), sysfs_(std::move(sysfs)) {}

  // Going through every process is the dear part. Whatever moves changes one of our two lists or
  // leaves its tenant, so most searches need not.
  const Leases& run(Instant now) {
    Entries devices = entries_of(sysfs_ + "/class/infiniband");
    Entries netdevs = entries_of(sysfs_ + "/class/net");
    const bool settled = std::ranges::all_of(found_.all, [](const Lease& lease) {
      const sys::Network& network = lease.tenant.network;
      return network.pid != 0 && network.is_there() && lease.tenant.still_holds();
    });
    if (settled && !missed_one_ && now < next_walk_ && devices == found_.at_home &&
        netdevs == netdevs_) {
      return found_;
    }
    found_ = {.at_home = std::move(devices)};
    netdevs_ = std::move(netdevs);
    next_walk_ = now + kWalkPeriod;
    missed_one_ = false;
    if (const Result<void> walked = walk(); !walked) found_.problem = walked.error();
    return found_;
  }

 private:
  Result<void> walk() {
    const bool exclusive = TRY(TRY(sys::rdma::Netlink::open()).is_exclusive());
    const std::vector<Lease> vacant = exclusive ? std::vector<Lease>() : without_netdev();
    if (!exclusive && vacant.empty()) {
      views_.clear();
      return {};
    }
    follow(TRY(sys::other_networks(named_)));
    if (exclusive) {
      find_devices();
    } else {
      find_netdevs(vacant);
    }
    if (sys::has_capability(CAP_SYS_PTRACE)) return {};
    return failure(Cause::denied, "telling whose a namespace is needs CAP_SYS_PTRACE");
  }

  std::vector<Lease> without_netdev() const {
    std::vector<Lease> vacant;
    for (const auto& device : found_.at_home) {
      const std::string path = fmt::format("{}/class/infiniband/{}", sysfs_, device.name);
      if (!netdev_is_away(path)) continue;
      if (const auto parent = sys::resolve(path + "/device")) vacant.push_back({device, *parent});
    }
    return vacant;
  }

  // A view is kept while its namespace lives, since each unmount interrupts every CPU.
  void follow(std::vector<sys::Network> networks) {
    if (networks.size() > kMostNetworks) {
      networks.resize(kMostNetworks);
      found_.problem = failure(Cause::limit, "more than {}; the rest are left out", kMostNetworks);
    }
    const std::map<uint64_t, View> known = std::exchange(views_, {});
    for (sys::Network& network : networks) {
      if (const auto old = known.find(network.inode);
          old != known.end() && old->second.is_alive()) {
        // A visitor with a lower PID must not displace the process that stands for the tenant.
        const sys::Network& before = old->second.network;
        const bool stays = before.pid != 0 && before.is_there();
        views_[network.inode] = {stays ? before : network, old->second.sysfs};
      } else if (auto sysfs = sys::mount_sysfs_of(network)) {
        views_[network.inode] = {network, std::make_shared<const sys::Fd>(std::move(*sysfs))};
      } else if (network.is_there()) {
        found_.problem = sysfs.error();
      } else {
        missed_one_ = true;  // that process has ended; its namespace may have others
      }
    }
  }

  // Each member of a class is a link to PARENT/CLASS/NAME, and every sysfs has all parents.
  std::vector<Lease> members(const View& view, const std::string& kind) const {
    std::vector<Lease> leases;
    const auto folder = sys::Directory::open(view.path(kind));
    if (!folder) return leases;
    for (const auto& entry : folder->list().value_or({})) {
      std::string target = folder->link_target(entry.name).value_or("");
      for (int i = 0; i < 2; ++i) target = target.substr(0, target.rfind('/'));
      leases.push_back({entry,
                        sys::resolve(fmt::format("{}/{}/{}", sysfs_, kind, target)).value_or(""),
                        {view.network, view.sysfs, view.path(kind + "/" + entry.name)}});
    }
    return leases;
  }

  void find_devices() {
    for (const auto& [inode, view] : views_) {
      for (Lease& lease : members(view, "class/infiniband")) {
        lease.tenant.exclusive = true;
        found_.all.push_back(std::move(lease));
      }
    }
  }

  // A function with netdevs in two namespaces, as IPoIB's partitions can be, is neither's own.
  void find_netdevs(const std::vector<Lease>& vacant) {
    std::map<std::string, std::optional<Tenant>> by_parent;
    for (const auto& [inode, view] : views_) {
      for (const Lease& netdev : members(view, "class/net")) {
        std::optional<Tenant>& tenant =
            by_parent.emplace(netdev.parent, netdev.tenant).first->second;
        if (tenant && tenant->sysfs != view.sysfs) tenant.reset();
      }
    }
    for (const Lease& lease : vacant) {
      if (const auto& tenant = by_parent[lease.parent]) {
        found_.all.push_back({lease.device, lease.parent, *tenant});
      }
    }
  }

  const std::string named_;
  const std::string sysfs_;
  std::map<uint64_t, View> views_;
  Entries netdevs_;
  Leases found_;
  Instant next_walk_;
  bool missed_one_ = false;
};

}  // namespace

struct TenantWatch::Shared {
  void run(TenantSearch search) {
    pthread_setname_np(pthread_self(), "tenants");
    std::unique_lock lock(mutex);
    while (!stopping) {
      lock.unlock();
      Leases fresh = search.run(std::chrono::steady_clock::now());
      lock.lock();
      std::swap(found, fresh);
      asked_at.reset();
      changed.notify_all();
      lock.unlock();
      fresh = {};  // which may unmount, so not under the lock
      lock.lock();
      changed.wait(lock, [this] { return asked_at || stopping; });
    }
  }

  std::mutex mutex;
  std::condition_variable changed;
  Leases found;
  std::optional<Instant> asked_at = std::chrono::steady_clock::now();
  bool stopping = false;
};

TenantWatch::TenantWatch(const std::string& named, const std::string& sysfs)
    : shared_(std::make_shared<Shared>()) {
  std::unique_lock lock(shared_->mutex);
  try {
    std::thread(&Shared::run, shared_, TenantSearch(named, sysfs)).detach();
    shared_->changed.wait_for(lock, kFirstSearch, [this] { return !shared_->asked_at; });
  } catch (const std::system_error& refusal) {
    shared_->found.problem = system_failure(refusal.code().value(), "no thread");
  }
}

TenantWatch::~TenantWatch() {
  const std::lock_guard lock(shared_->mutex);
  shared_->stopping = true;
  shared_->changed.notify_all();
}

Leases TenantWatch::look() {
  const Instant now = std::chrono::steady_clock::now();
  const std::lock_guard lock(shared_->mutex);
  if (!shared_->asked_at) shared_->asked_at = now;
  shared_->changed.notify_all();
  if (now - *shared_->asked_at < kOverdue) return shared_->found;
  return {.problem = failure(Cause::timeout, "the search is stuck")};
}

}  // namespace fabricscope
