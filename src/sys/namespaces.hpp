// Other network namespaces: finding them, and looking in without keeping one alive.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "fabricscope/result.hpp"
#include "sys/fd.hpp"

namespace fabricscope::sys {

// A way to a namespace, and no hold on it.
struct Network {
  uint64_t inode = 0;  // a later namespace may get the same
  std::string path;    // through `pid` if it has one, else through `name`
  uint32_t pid = 0;    // of a process in it
  std::string name;    // as `ip netns` lists it

  // Whether `path` still leads to it.
  bool is_there() const;
  bool operator==(const Network&) const = default;
};

// All but our own, by inode: those with a file in `named`, and those with a process that we may
// inspect, which for another user's takes CAP_SYS_PTRACE.
Result<std::vector<Network>> other_networks(const std::string& named);

// Runs `work` on a thread that enters the namespace and ends there. It takes CAP_SYS_ADMIN.
// A socket that `work` opens keeps the namespace alive until it is closed.
Result<void> run_in(const Network& network, const std::function<Result<void>()>& work);

// A read-only sysfs that shows the namespace's devices, and is attached nowhere. Unlike the /sys of
// a container, it is surely the kernel's. It does not keep the namespace alive, only empties when
// that ends.
Result<Fd> mount_sysfs_of(const Network& network);

}  // namespace fabricscope::sys
