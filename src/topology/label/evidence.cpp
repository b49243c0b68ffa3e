#include "topology/label/evidence.hpp"

#include <sys/stat.h>

#include "topology/map.hpp"

namespace fabricscope::topology::label {

Result<Evidence> Witness::look() {
  struct stat file{};
  if (stat(map_path_.c_str(), &file) != 0) {
    if (errno != ENOENT) return system_failure(errno, map_path_);
    return Evidence(TRY(hear_rails(daemon_)));
  }
  const Stamp stamp{file.st_ino, file.st_size, file.st_ctim.tv_sec, file.st_ctim.tv_nsec};
  if (stamp != stamp_) {
    placement_ = TRY(find_placement(map_path_, node_));
    stamp_ = stamp;
  }
  if (placement_) return Evidence(*placement_);
  return failure(Cause::failed, "{}: does not have the host {} yet, or has several by that name",
                 map_path_, node_);
}

}  // namespace fabricscope::topology::label
