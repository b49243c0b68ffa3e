#include "inventory/netdevs.hpp"

#include <linux/magic.h>
#include <net/if_arp.h>
#include <sys/vfs.h>

#include <algorithm>

#include "fabricscope/text.hpp"
#include "inventory/ports.hpp"
#include "sys/directory.hpp"

namespace fabricscope {
namespace {

constexpr std::string_view kLowerPrefix = "lower_";
constexpr int kMaxDepth = 8;  // the kernel's MAX_NEST_DEV

std::string net_class(const Inventory& inventory) {
  return inventory.sysfs + "/class/net";
}

// A bridge's ports are Pods' veths more often than cables, so it stands for itself.
Result<std::vector<std::string>> lowers_of(const sys::Directory& netdev) {
  std::vector<std::string> lowers;
  if (netdev.folder("bridge")) return lowers;
  for (const auto& entry : TRY(netdev.list())) {
    if (entry.name.starts_with(kLowerPrefix)) {
      lowers.push_back(entry.name.substr(kLowerPrefix.size()));
    }
  }
  return lowers;
}

class NetdevSearch {
 public:
  NetdevSearch(const Context& context, Batch& batch, const MoreNetdevs& more)
      : folder_(net_class(context.inventory)),
        include_(context.settings.get(kIncludeNetdevs)),
        exclude_(context.settings.get(kExcludeNetdevs)),
        limit_(more.limit),
        batch_(batch) {
    include_.insert(include_.end(), more.patterns.begin(), more.patterns.end());
  }

  void add_behind(const Device& device) {
    if (device.is_virtual() && include_.empty()) return;
    if (device.tenant) return;  // its netdev is the tenant's, and may share a name with one of ours
    const auto ports = ports_of(device);
    if (!ports) return batch_.report(ports.error().within(printable(device.name)));
    for (const Port& port : *ports) {
      if (port.netdev.empty()) continue;
      if (device.is_virtual() && !matches_any(include_, port.netdev)) continue;
      add(port.netdev, device.name, port.number);
    }
  }

  void add_included() {
    if (include_.empty()) return;
    const auto folder = sys::Directory::open(folder_);
    const auto entries = folder ? folder->list().within(folder_) : folder.error();
    if (!entries) return batch_.report(entries.error());
    for (const auto& entry : *entries) {
      if (matches_any(include_, entry.name)) add(entry.name, {}, {});
    }
  }

  std::vector<Netdev> found() && { return std::move(found_); }

 private:
  void add(const std::string& name, const std::string& device, const std::string& port) {
    const auto added = descend(name, device, port, 0);
    if (added) return;
    const int code = added.error().code;
    if (code != ENOENT && code != ENOTDIR) {
      batch_.report(added.error().within(printable(name)));
    } else if (!device.empty()) {  // else it has just gone, or is the file bonding_masters
      batch_.report(failure(Cause::unsupported,
                            "{}: its netdev {} is not in this network namespace", printable(device),
                            printable(name)));
    }
  }

  Result<void> descend(const std::string& name, const std::string& device, const std::string& port,
                       int depth) {
    const bool known = std::ranges::find(found_, name, &Netdev::name) != found_.end();
    if (full_ || known || matches_any(exclude_, name)) return {};
    if (depth > kMaxDepth) return failure(Cause::malformed, "its lower netdevs form a loop");

    std::string path = fmt::format("{}/{}", folder_, name);
    const auto folder = TRY(sys::Directory::open(path));
    const auto lowers = TRY(lowers_of(folder));
    for (const std::string& lower : lowers) TRY(descend(lower, device, port, depth + 1));
    if (!lowers.empty()) return {};

    if (found_.size() == limit_) {
      full_ = true;
      batch_.report(failure(Cause::limit,
                            "more than {} netdevs; the rest are left out; narrow {} or widen {}",
                            limit_, kIncludeNetdevs.key, kExcludeNetdevs.key));
      return {};
    }
    const auto index = static_cast<uint32_t>(TRY(folder.count("ifindex")));
    const bool infiniband = folder.count("type").value_or(0) == ARPHRD_INFINIBAND;
    found_.push_back({{name, index}, std::move(path), device, port, infiniband});
    return {};
  }

  std::string folder_;
  TextList include_;
  TextList exclude_;
  size_t limit_;
  Batch& batch_;
  std::vector<Netdev> found_;
  bool full_ = false;
};

}  // namespace

std::vector<Netdev> covered_netdevs(const Context& context, Batch& batch, const MoreNetdevs& more) {
  NetdevSearch search(context, batch, more);
  // Physical functions come first, so that virtual ones cannot crowd them out.
  for (const bool is_virtual : {false, true}) {
    for (const Device& device : context.inventory.devices) {
      if (device.is_virtual() == is_virtual) search.add_behind(device);
    }
  }
  search.add_included();
  return std::move(search).found();
}

uint64_t carrier_changes(const std::string& path, uint64_t last) {
  const auto folder = sys::Directory::open(path);
  return folder ? folder->count("carrier_changes").value_or(last) : last;
}

Result<void> require_live_netdevs(const Inventory& inventory) {
  struct statfs mount{};
  if (statfs(net_class(inventory).c_str(), &mount) == 0 && mount.f_type == SYSFS_MAGIC) return {};
  return failure(Cause::unsupported,
                 "{} is not a running kernel's sysfs, so no driver can be asked",
                 printable(inventory.sysfs));
}

}  // namespace fabricscope
