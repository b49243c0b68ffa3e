// The addresses at which one device takes RoCE, and whose each is. A switch knows a packet by these
// alone, so they are what joins its view to a node, a Pod or a job.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "fabricscope/batch.hpp"
#include "formats/packet.hpp"
#include "inventory/inventory.hpp"
#include "owners/owner.hpp"

namespace fabricscope::owners {

// Whoever can send through a device, each with one of their processes: 0 for the kernel's modules
// and for the unknown. A Pod's containers share a network, and so are one user.
using Users = std::map<Owner, uint32_t>;

// The addresses in network namespaces other than ours, from files in /proc that are open to all.
// Make one for each round.
class Namespaces {
 public:
  explicit Namespaces(std::string procfs);

  bool gives(uint32_t pid, const packet::Address& address);
  // Why a namespace's addresses are not known, though its process lives.
  const std::optional<Error>& problem() const { return problem_; }

 private:
  std::string read_table(const std::string& process, const std::string& name);

  std::string procfs_;
  std::optional<Error> problem_;
  std::map<uint32_t, uint64_t> by_process_;
  std::map<uint64_t, std::set<packet::Address>> addresses_;
};

class Addresses {
 public:
  // `tenant` has the device to itself, if anybody has.
  void take(const Device& device, const std::string& sysfs, const Users& users,
            const std::optional<Owner>& tenant, Namespaces& namespaces);
  void emit(const std::string& device, Batch& batch) const;

  bool empty() const { return claims_.empty(); }

 private:
  struct Claim {
    std::string_view use;
    Owner owner;
  };
  using Claims = std::map<std::pair<packet::Address, std::string>, Claim>;  // with its netdev

  Claims read_gids(const Device& device);

  Claims claims_;
  size_t highest_index_ = 0;
};

}  // namespace fabricscope::owners
