// A device that one Pod has to itself: whose it is, and its traffic since it became theirs.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>

#include "collectors/rdma/port_reader.hpp"
#include "inventory/inventory.hpp"
#include "owners/resolver.hpp"

namespace fabricscope::rdma {

class Tenancy {
 public:
  // Call it after the counters were read: they count only if the tenant still has the device.
  void emit(const Device& device, std::span<PortReader> ports, owners::Resolver& resolver,
            Batch& batch);

 private:
  struct Meter {
    uint64_t last = 0;
    uint64_t total = 0;
  };

  std::weak_ptr<const sys::Fd> network_;
  owners::Owner owner_;
  std::map<std::pair<std::string, const Metric*>, Meter> meters_;  // by port
};

// The inodes of the virtual functions that no namespace has taken and no process has open.
std::set<uint64_t> find_unowned(std::span<const Device* const> devices, const Inventory& inventory);

}  // namespace fabricscope::rdma
