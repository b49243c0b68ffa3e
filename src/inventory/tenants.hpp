// Finds the devices that another network namespace, such as a Pod's, has to itself.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fabricscope/clock.hpp"
#include "sys/directory.hpp"
#include "sys/namespaces.hpp"

namespace fabricscope {

struct Tenant {
  sys::Network network;
  std::shared_ptr<const sys::Fd> sysfs;  // that namespace's view; no two namespaces have the same
  std::string held;        // a folder in that view: the device, or in shared mode its netdev
  bool exclusive = false;  // the device shows there and nowhere else

  bool still_holds() const { return static_cast<bool>(sys::Directory::open(held)); }
  bool operator==(const Tenant&) const = default;
};

struct Lease {
  sys::Directory::Entry device;  // as class/infiniband lists it, in whichever namespace
  std::string parent;            // the folder of what it hangs on, in our sysfs
  Tenant tenant;
};

struct Leases {
  std::vector<Lease> all;
  std::vector<sys::Directory::Entry> at_home;  // the devices that our namespace had at the time
  std::optional<Error> problem;
};

// The search runs on a thread of its own, since it goes through /proc and mounts.
class TenantWatch {
 public:
  // Where the named namespaces are, and our own sysfs. It waits a little for the first search.
  TenantWatch(const std::string& named, const std::string& sysfs);
  TenantWatch(const TenantWatch&) = delete;
  TenantWatch& operator=(const TenantWatch&) = delete;
  ~TenantWatch();

  // What the last search found. It starts the next and does not wait for it.
  Leases look();

 private:
  struct Shared;

  std::shared_ptr<Shared> shared_;
};

}  // namespace fabricscope
