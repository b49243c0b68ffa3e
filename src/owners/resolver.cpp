#include "owners/resolver.hpp"

#include "fabricscope/text.hpp"
#include "inventory/inventory.hpp"
#include "sys/directory.hpp"
#include "sys/process.hpp"

namespace fabricscope::owners {
namespace {

constexpr size_t kMaxPasswdBytes = 16 << 20;

// A static binary has no NSS, so a user who is only in a directory service stays a number.
std::string name_in_passwd(std::string_view passwd, uint32_t uid) {
  std::string number = std::to_string(uid);
  for (const std::string_view line : split(passwd, '\n')) {
    const size_t name_end = line.find(':');  // name:password:uid:...
    const size_t password_end = line.find(':', name_end + 1);
    if (name_end > 0 && line.substr(password_end + 1).starts_with(number + ":")) {
      return label_text(line.substr(0, name_end));
    }
  }
  return number;
}

std::shared_ptr<const kubernetes::PodWatch> pod_watch(const Context& context) {
  const Settings& settings = context.settings;
  if (!settings.get(kWorkloads)) return nullptr;
  std::string node = settings.get(kNodeName);
  if (node.empty()) node = lower_case(sys::host_name());  // as the kubelet does
  const std::string key = fmt::format("{} {} {}", node, settings.get(kubernetes::kServer),
                                      settings.get(kubernetes::kCredentials));
  return context.inventory.commons->share<kubernetes::PodWatch>(key, settings, node);
}

}  // namespace

void Resolver::follow(const Context& context) {
  settings_ = context.settings;
  now_ = context.clock.now();
  if (std::string procfs = settings_.get(kProcfs); procfs != processes_.procfs()) {
    processes_ = Processes(std::move(procfs));
  }
  processes_.forget_old(now_);
  pods_ = pod_watch(context);
  logs_are_fresh_ = false;
  if (now_ - users_read_at_ >= Processes::kRemembered) {
    users_.clear();
    passwd_problem_.reset();
    users_read_at_ = now_;
  }
}

Result<Origin> Resolver::origin_of(uint32_t thread, Duration seen) {
  return processes_.origin_of(thread, seen, now_);
}

Owner Resolver::owner_of(const Origin& origin) {
  const Cgroup& cgroup = origin.cgroup;
  Owner owner{.slurm_job = label_text(cgroup.slurm_job)};
  if (!cgroup.pod_uid.empty()) name_pod(cgroup, owner);
  if (owner.pod.empty() || !owner.slurm_job.empty()) owner.user = user_name(origin.uid);
  if (owner.pod.empty() && owner.slurm_job.empty()) {
    owner.unit = label_text(cgroup.service);
    if (owner.unit.empty()) owner.command = label_text(origin.command);
  }
  return owner;
}

// So that a first pass has the workloads, unless the API server is slow.
void Resolver::await_pods() const {
  if (pods_) pods_->await_list(std::min<Duration>(settings_.get(kInterval), 2s));
}

void Resolver::name_pod(const Cgroup& cgroup, Owner& owner) {
  const bool is_known =
      logs_.pods.contains(cgroup.pod_uid) &&
      (cgroup.container_id.empty() || logs_.containers.contains(cgroup.container_id));
  if (!is_known && !std::exchange(logs_are_fresh_, true)) {
    logs_ = list_pod_logs(settings_.get(kPodLogs), settings_.get(kContainerLogs));
  }

  owner.pod = cgroup.pod_uid;
  await_pods();
  if (const auto pod = pods_ ? pods_->find(cgroup.pod_uid) : std::nullopt) {
    owner.namespace_ = label_text(pod->namespace_);
    owner.pod = label_text(pod->name);
    owner.workload = label_text(pod->workload);
  }
  if (const auto pod = logs_.pods.find(cgroup.pod_uid); pod != logs_.pods.end()) {
    owner.namespace_ = pod->second.namespace_;
    owner.pod = pod->second.name;
  }
  if (const auto found = logs_.containers.find(cgroup.container_id);
      found != logs_.containers.end()) {
    owner.container = found->second;
  }
}

std::string Resolver::user_name(uint32_t uid) {
  const auto [user, is_new] = users_.try_emplace(uid);
  if (is_new) {
    const auto passwd = sys::read_file(settings_.get(kPasswd), kMaxPasswdBytes);
    if (!passwd && passwd.error().cause == Cause::limit) passwd_problem_ = passwd.error();
    user->second = name_in_passwd(passwd.value_or(""), uid);
  }
  return user->second;
}

void Resolver::report(Batch& batch) const {
  if (passwd_problem_) {
    batch.report(failure(Cause::limit, "{}; users are shown by number", passwd_problem_->message));
  }
  if (!logs_are_fresh_ || !logs_.error) return;
  batch.report(failure(logs_.error->cause,
                       "{}; Pods and containers are named after their logs, so check {} and {}",
                       logs_.error->message, kPodLogs.key, kContainerLogs.key));
}

void Resolver::report_watch(Batch& batch) const {
  await_pods();
  if (const auto problem = pods_ ? pods_->problem() : std::nullopt) {
    batch.report(failure(problem->cause, "Kubernetes API: {}; workloads are missing or stale",
                         problem->message));
  }
}

}  // namespace fabricscope::owners
