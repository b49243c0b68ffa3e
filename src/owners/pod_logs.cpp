#include "owners/pod_logs.hpp"

#include "fabricscope/text.hpp"
#include "owners/owner.hpp"
#include "sys/directory.hpp"

namespace fabricscope::owners {
namespace {

// No name in Kubernetes has an underscore.
void add_pod(std::string_view folder, PodLogs& logs) {
  const auto parts = split(folder, '_');
  if (parts.size() != 3) return;
  logs.pods[std::string(parts[2])] = {label_text(parts[0]), label_text(parts[1])};
}

Result<void> list_pods(const std::string& path, PodLogs& logs) {
  const auto folder = TRY(sys::Directory::open(path));
  for (const auto& entry : TRY(folder.list().within(path))) add_pod(entry.name, logs);
  return {};
}

Result<void> list_containers(const std::string& path, PodLogs& logs) {
  const auto folder = TRY(sys::Directory::open(path));
  for (const auto& [name, inode] : TRY(folder.list().within(path))) {
    const std::string target = folder.link_target(name).value_or("");
    const auto levels = split(target, '/');  // .../NAMESPACE_POD_UID/CONTAINER/0.log
    if (levels.size() < 3 || !name.ends_with(".log")) continue;
    const size_t id = name.rfind('-') + 1;
    logs.containers[name.substr(id, name.rfind('.') - id)] = label_text(levels[levels.size() - 2]);
    add_pod(levels[levels.size() - 3], logs);
  }
  return {};
}

}  // namespace

PodLogs list_pod_logs(const std::string& pods, const std::string& containers) {
  PodLogs logs;
  // A kubelet may keep the first from all but root, which matters only if the second fails too.
  const Result<void> by_pod = list_pods(pods, logs);
  const Result<void> by_container = list_containers(containers, logs);
  if (!by_container) logs.error = by_pod ? by_container.error() : by_pod.error();
  return logs;
}

}  // namespace fabricscope::owners
