#include "owners/cgroup.hpp"

#include <algorithm>
#include <span>

#include "fabricscope/text.hpp"

namespace fabricscope::owners {
namespace {

using Path = std::span<const std::string_view>;

constexpr std::string_view kHex = "0123456789abcdef";
constexpr size_t kContainerIdLength = 64;

bool consists_of(std::string_view text, std::string_view alphabet) {
  return !text.empty() && text.find_first_not_of(alphabet) == text.npos;
}

// "podUID" under the cgroupfs driver, "kubepods-burstable-podUID.slice" under systemd's. From
// within a cgroup namespace the levels above it may read "..", so those prove nothing.
std::string pod_uid_in(std::string_view name) {
  if (const size_t at = name.rfind("-pod"); at != name.npos && name.ends_with(".slice")) {
    name = name.substr(at + 1, name.rfind('.') - at - 1);
  }
  if (!name.starts_with("pod")) return {};
  std::string uid(name.substr(3));
  std::ranges::replace(uid, '_', '-');
  const bool fits = (uid.size() == 36 && consists_of(uid, "0123456789abcdef-")) ||
                    (uid.size() == 32 && consists_of(uid, kHex));
  return fits ? uid : "";
}

// "ID", "crio-ID" or "cri-containerd-ID.scope". CRI-O's monitor is not in the container.
std::string_view container_id_in(std::string_view name) {
  if (name.starts_with("crio-conmon-")) return {};
  name = name.substr(0, name.find('.'));
  name = name.substr(name.rfind('-') + 1);
  return name.size() == kContainerIdLength && consists_of(name, kHex) ? name : "";
}

// The outermost, since a container may make any cgroups below its own.
void find_pod(Path path, Cgroup& found) {
  for (size_t i = 0; i < path.size() && found.pod_uid.empty(); ++i) {
    found.pod_uid = pod_uid_in(path[i]);
    if (!found.pod_uid.empty() && i + 1 < path.size()) {
      found.container_id = container_id_in(path[i + 1]);
    }
  }
}

std::string_view job_in(std::string_view name) {
  if (name.starts_with("job_")) return parse_count(name.substr(4)) ? name.substr(4) : "";
  const bool is_sluid = name.size() == 14 && name.starts_with('s') &&
                        consists_of(name.substr(1), "0123456789ABCDEFGHJKMNPQRSTVWXYZ");
  return is_sluid ? name : "";
}

// "slurm/uid_U/job_J" under version 1, "slurmstepd.scope/job_J" under version 2.
void find_job(Path path, Cgroup& found) {
  for (size_t i = 1; i < path.size() && found.slurm_job.empty(); ++i) {
    const bool v1 = i > 1 && path[i - 2].starts_with("slurm") && path[i - 1].starts_with("uid_");
    if (v1 || path[i - 1].ends_with("slurmstepd.scope")) found.slurm_job = job_in(path[i]);
  }
}

void find_service(Path path, Cgroup& found) {
  const auto unit =
      std::ranges::find_if(path, [](auto name) { return name.ends_with(".service"); });
  if (found.service.empty() && unit != path.end()) found.service = *unit;
}

}  // namespace

Cgroup parse_cgroup(std::string_view text) {
  Cgroup found;
  for (const std::string_view line : split(text, '\n')) {
    // "4:memory:/path". containerd can also write "x.slice:cri-containerd:ID" for two levels.
    const size_t start = line.find(":/");
    if (start == line.npos) continue;
    std::vector<std::string_view> path;
    for (const std::string_view name : split(line.substr(start + 1), '/')) {
      // Below a user's own manager, that user chooses the names.
      if (name.starts_with("user@")) break;
      path.push_back(name.substr(0, name.find(':')));
      if (path.back() != name) path.push_back(name.substr(name.rfind(':') + 1));
    }
    find_pod(path, found);
    find_job(path, found);
    find_service(path, found);
  }
  return found;
}

}  // namespace fabricscope::owners
