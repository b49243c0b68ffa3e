#include "sys/namespaces.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include <future>
#include <map>

#include "fabricscope/text.hpp"
#include "sys/directory.hpp"

namespace fabricscope::sys {
namespace {

Result<struct stat> status_of(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) < 0) return system_failure(errno, path);
  return status;
}

Result<std::vector<Directory::Entry>> entries_of(const std::string& path) {
  return TRY(Directory::open(path)).list().within(path);
}

Result<void> enter(const Network& network) {
  const Fd file = TRY(Fd::adopt(open(network.path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)));
  struct stat status{};
  if (fstat(file.get(), &status) < 0 || status.st_ino != network.inode) {
    return system_failure(ENOENT);
  }
  if (setns(file.get(), CLONE_NEWNET) < 0) return system_failure(errno, "setns");
  return {};
}

}  // namespace

bool Network::is_there() const {
  const auto status = status_of(path);
  return status && status->st_ino == inode;
}

Result<std::vector<Network>> other_networks(const std::string& named) {
  const struct stat own = TRY(status_of("/proc/self/ns/net"));
  std::map<uint64_t, Network> found;
  const auto network_at = [&](const std::string& path) -> Network* {
    const auto status = status_of(path);
    if (!status || status->st_dev != own.st_dev || status->st_ino == own.st_ino) return nullptr;
    return &found.try_emplace(status->st_ino, Network{status->st_ino, path}).first->second;
  };

  for (const auto& entry : entries_of(named).value_or({})) {
    Network* network = network_at(fmt::format("{}/{}", named, entry.name));
    if (network != nullptr && network->name.empty()) network->name = entry.name;
  }
  for (const auto& entry : TRY(entries_of("/proc"))) {
    const auto pid = static_cast<uint32_t>(parse_count(entry.name).value_or(0));
    const std::string path = fmt::format("/proc/{}/ns/net", pid);
    Network* network = pid == 0 ? nullptr : network_at(path);
    if (network == nullptr || (network->pid != 0 && network->pid < pid)) continue;
    network->pid = pid;
    network->path = path;
  }

  std::vector<Network> networks;
  networks.reserve(found.size());
  for (auto& [inode, network] : found) networks.push_back(std::move(network));
  return networks;
}

Result<void> run_in(const Network& network, const std::function<Result<void>()>& work) {
  const auto visit = [&]() -> Result<void> {
    TRY(enter(network));
    return work();
  };
  try {
    return std::async(std::launch::async, visit).get();
  } catch (const std::system_error& refusal) {
    return system_failure(refusal.code().value(), "no thread");
  }
}

Result<Fd> mount_sysfs_of(const Network& network) {
  Fd context;
  TRY(run_in(network, [&]() -> Result<void> {
    context = TRY(Fd::adopt(fsopen("sysfs", FSOPEN_CLOEXEC), "fsopen"));
    return {};
  }));
  // The superblock is shared with the namespace's own mounts, so only the mount is made read-only.
  if (fsconfig(context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) < 0) {
    return system_failure(errno, "fsconfig");
  }
  return Fd::adopt(fsmount(context.get(), FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY), "fsmount");
}

}  // namespace fabricscope::sys
