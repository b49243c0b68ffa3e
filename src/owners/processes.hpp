// What /proc says of a process. Every file that this reads is open to all users.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "fabricscope/clock.hpp"
#include "fabricscope/result.hpp"
#include "owners/cgroup.hpp"

namespace fabricscope::owners {

// It stays true of a process that has ended.
struct Origin {
  uint32_t pid = 0;  // the process's, whichever of its threads was asked about
  uint32_t uid = 0;
  std::string command;
  Cgroup cgroup;
};

// The clock that the kernel dates processes by, which is also bpf_ktime_get_boot_ns().
Duration since_boot();

class Processes {
 public:
  static constexpr size_t kMostRemembered = 4096;
  // A process can be moved to another cgroup, as Slurm does with a login that it adopts.
  static constexpr Duration kRemembered = 30s;

  explicit Processes(std::string procfs = {}) : procfs_(std::move(procfs)) {}

  // The process that had this process or thread number at `seen`, a since_boot(). If that one has
  // ended, Cause::missing, even when another has the number now.
  Result<Origin> origin_of(uint32_t thread, Duration seen, Instant now);

  void forget_old(Instant now);
  size_t remembered() const { return known_.size(); }
  const std::string& procfs() const { return procfs_; }

 private:
  struct Known {
    Duration started;
    std::string thread_name;  // changes with the program that it runs
    Instant read_at;
    Origin origin;
  };

  std::string procfs_;
  std::map<uint32_t, Known> known_;
};

}  // namespace fabricscope::owners
