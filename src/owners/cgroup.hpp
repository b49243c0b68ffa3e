// What the kubelet, Slurm and systemd say of a process by where they put it.
#pragma once

#include <string>
#include <string_view>

namespace fabricscope::owners {

// Each is empty where it does not apply.
struct Cgroup {
  std::string pod_uid;  // as the API writes it; a static Pod's is a hash with no dashes
  std::string container_id;
  std::string slurm_job;  // a number or, from Slurm 26.05, a SLUID
  std::string service;

  bool operator==(const Cgroup&) const = default;
};

// From the text of /proc/PID/cgroup, under version 1, 2 or both.
Cgroup parse_cgroup(std::string_view text);

}  // namespace fabricscope::owners
