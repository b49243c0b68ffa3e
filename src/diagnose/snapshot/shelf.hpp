// The folder of the snapshots that the daemon saves by itself.
#pragma once

#include <span>

#include "diagnose/snapshot/file.hpp"
#include "sys/directory.hpp"

namespace fabricscope::diagnose {

// A file is the daemon's only while it has the very name that its first line calls for. So whoever
// copies or renames one keeps it.
struct Shelved {
  SnapshotHead head;
  uint64_t bytes = 0;
};

// Holds the folder's lock, since a daemon and its successor may run side by side.
class Shelf {
 public:
  // Makes `snapshots` in a state_dir that exists, and clears away the drafts of a killed daemon.
  // EWOULDBLOCK while another has it.
  static Result<Shelf> open(const std::string& state_dir);

  std::string path_of(const SnapshotHead& head) const { return path_ + "/" + head.file_name(); }
  Result<std::vector<Shelved>> list() const;  // the oldest first
  Result<void> remove(const SnapshotHead& head) const;

 private:
  Shelf(std::string path, sys::Directory folder, sys::Fd lock)
      : path_(std::move(path)), folder_(std::move(folder)), lock_(std::move(lock)) {}

  std::string path_;
  sys::Directory folder_;
  sys::Fd lock_;
};

// Those that must go for the rest to fit. The first is that which most closely follows others of
// the same findings. So repeats thin out, and the first of a fault outlasts them all. Where none is
// a repeat, it is the oldest. The newest goes only if no other is a repeat, and then costs no
// other.
std::vector<SnapshotHead> surplus(std::span<const Shelved> oldest_first, uint64_t quota_bytes);

}  // namespace fabricscope::diagnose
