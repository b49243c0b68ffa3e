// The kernel's two ways to run a program at a place in a file. Either way a probe lasts only as
// long as its descriptor, so none outlives the daemon.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sys/fd.hpp"

namespace fabricscope::flows {

enum class Mechanism {
  multi,  // a uprobe_multi link, from Linux 6.6
  perf,   // a perf event for each place, which takes CAP_SYS_ADMIN
};

inline constexpr uint32_t kAttachUprobeMulti = 48;  // BPF_TRACE_UPROBE_MULTI; libbpf 1.1 lacks it

Result<Mechanism> best_mechanism();
// Some kernels kill a process under seccomp when it returns from a function with such a probe.
bool return_probes_are_safe(std::string_view kernel_release);

struct Uprobes {
  int program;
  int file;
  std::vector<uint64_t> offsets;
  std::vector<uint64_t> cookies;
  uint32_t pid = 0;  // 0 for every process
  bool on_return = false;
};

using Links = std::vector<sys::Fd>;

// Adds to `links`, also what it had attached before it failed: closing those takes time.
Result<void> attach(Mechanism mechanism, const Uprobes& probes, Links& links);

}  // namespace fabricscope::flows
