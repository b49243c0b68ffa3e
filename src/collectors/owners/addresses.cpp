#include "collectors/owners/addresses.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "collectors/gids.hpp"
#include "collectors/owners/metrics.hpp"
#include "fabricscope/text.hpp"

namespace fabricscope::owners {
namespace {

using packet::Address;

constexpr size_t kMaxTableBytes = 4 << 20;

// Each of the namespace's own is a line "|-- 192.0.2.1" above one "/32 host LOCAL".
void add_ipv4(std::string_view fib_trie, std::set<Address>& addresses) {
  std::optional<Address> leaf;
  for (const std::string_view line : split(fib_trie, '\n')) {
    if (line.starts_with("|-- ")) leaf = Address::parse(line.substr(4));
    if (leaf && line == "/32 host LOCAL") addresses.insert(*leaf);
  }
}

// Each line starts with 32 hexadecimal digits.
void add_ipv6(std::string_view if_inet6, std::set<Address>& addresses) {
  for (const std::string_view line : split(if_inet6, '\n')) {
    if (line.size() < 32) continue;
    std::array<uint8_t, 16> bytes{};
    for (size_t i = 0; i < bytes.size(); ++i) {
      bytes.at(i) = static_cast<uint8_t>(parse_count(line.substr(2 * i, 2), 16).value_or(0));
    }
    addresses.insert(Address::of(bytes));
  }
}

// Each namespace has its own files in /proc/PID/net. Unlike ns/net, they need no capability.
uint64_t namespace_of(const std::string& process) {
  struct stat status{};
  return stat((process + "/net/dev").c_str(), &status) == 0 ? status.st_ino : 0;
}

}  // namespace

// Ours stays empty, which also spares us a router's table.
Namespaces::Namespaces(std::string procfs)
    : procfs_(std::move(procfs)), addresses_{{0, {}}, {namespace_of("/proc/self"), {}}} {}

bool Namespaces::gives(uint32_t pid, const Address& address) {
  const std::string process = fmt::format("{}/{}", procfs_, pid);
  const auto [known, is_new_process] = by_process_.try_emplace(pid);
  if (is_new_process) known->second = namespace_of(process);
  const auto [found, is_new] = addresses_.try_emplace(known->second);
  if (is_new) {
    add_ipv4(read_table(process, "fib_trie"), found->second);
    add_ipv6(read_table(process, "if_inet6"), found->second);
  }
  return found->second.contains(address);
}

std::string Namespaces::read_table(const std::string& process, const std::string& name) {
  auto table = sys::read_file(fmt::format("{}/net/{}", process, name), kMaxTableBytes);
  if (!table && table.error().cause == Cause::limit) {
    problem_ =
        failure(Cause::limit, "{}; no address in it counts as a Pod's own", table.error().message);
  }
  return std::move(table).value_or("");
}

// InfiniBand's GIDs are no IP addresses.
Addresses::Claims Addresses::read_gids(const Device& device) {
  Claims found;
  const auto ports = sys::Directory::open(device.path + "/ports");
  if (!ports) return found;
  for (const auto& entry : ports->list().value_or({})) {
    const auto port = ports->folder(entry.name);
    if (!port || port->text("link_layer").value_or("") != "Ethernet") continue;
    for (const Gid& gid : fabricscope::read_gids(*port, highest_index_)) {
      if (gid.netdev.empty()) continue;
      found[{gid.address, gid.netdev}] = {"idle"};
      highest_index_ = std::max(highest_index_, gid.index);
    }
  }
  return found;
}

void Addresses::take(const Device& device, const std::string& sysfs, const Users& users,
                     const std::optional<Owner>& tenant, Namespaces& namespaces) {
  claims_ = read_gids(device);
  const auto add_user = [](Claim& claim, std::string_view use, const Owner& user) {
    claim = claim.use == "idle" ? Claim{use, user} : Claim{"shared"};
  };

  if (tenant) {
    for (auto& [key, claim] : claims_) add_user(claim, "own", *tenant);
    return;
  }

  // Whoever has no address of their own on the device sends from the host's.
  std::vector<Owner> guests;
  for (const auto& [user, pid] : users) {
    bool has_own = false;
    for (auto& [key, claim] : claims_) {
      if (!namespaces.gives(pid, key.first)) continue;
      add_user(claim, "own", user);
      has_own = true;
    }
    if (!has_own) guests.push_back(user);
  }
  for (auto& [key, claim] : claims_) {
    if (claim.use != "idle" || !sys::Directory::open(sysfs + "/class/net/" + key.second)) continue;
    // The unknown may be many.
    for (const Owner& guest : guests) {
      add_user(claim, "sole", guest);
      if (guest == Owner::unknown()) claim = {"shared"};
    }
  }
}

void Addresses::emit(const std::string& device, Batch& batch) const {
  for (const auto& [key, claim] : claims_) {
    batch.add(metric("fabric_address_info"),
              claim.owner.labels(key.first.text(), device, key.second, claim.use), 1);
  }
}

}  // namespace fabricscope::owners
