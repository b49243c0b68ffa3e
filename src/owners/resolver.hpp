// From a process to its Pod, its job or its service. Each collector has its own, on its own thread.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "clients/kubernetes_pods.hpp"
#include "fabricscope/collector.hpp"
#include "owners/owner.hpp"
#include "owners/pod_logs.hpp"
#include "owners/processes.hpp"

namespace fabricscope::owners {

inline constexpr Setting<std::string> kProcfs{"owners.procfs", "/proc"};
inline constexpr Setting<std::string> kPodLogs{"owners.pod_logs", "/var/log/pods"};
inline constexpr Setting<std::string> kContainerLogs{"owners.container_logs",
                                                     "/var/log/containers"};
inline constexpr Setting<std::string> kPasswd{"owners.passwd", "/etc/passwd"};
inline constexpr Setting<bool> kWorkloads{"owners.workloads", "false"};

class Resolver {
 public:
  // Call it at the start of each pass, before the rest.
  void follow(const Context& context);

  // See Processes::origin_of. Ask while the process lives, and keep the answer.
  Result<Origin> origin_of(uint32_t thread, Duration seen = since_boot());
  // A container's name and a workload can come a moment after its process, so ask on each pass.
  Owner owner_of(const Origin& origin);

  // Says why owners of this pass lack names that they should have.
  void report(Batch& batch) const;
  // Says why workloads may be stale. All resolvers share one watch, so one of them does this.
  void report_watch(Batch& batch) const;

 private:
  void await_pods() const;
  void name_pod(const Cgroup& cgroup, Owner& owner);
  std::string user_name(uint32_t uid);

  Settings settings_;
  Instant now_;
  Processes processes_;
  std::shared_ptr<const kubernetes::PodWatch> pods_;
  PodLogs logs_;
  bool logs_are_fresh_ = false;
  std::map<uint32_t, std::string> users_;
  std::optional<Error> passwd_problem_;
  Instant users_read_at_;
};

}  // namespace fabricscope::owners
