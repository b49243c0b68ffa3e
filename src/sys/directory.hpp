// A folder of sysfs or procfs. Files are opened relative to it, which spares the kernel a walk
// through a dozen path components for each.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fabricscope/result.hpp"
#include "sys/fd.hpp"

namespace fabricscope::sys {

// Errors name the file relative to the folder; the caller knows what to call the folder.
class Directory {
 public:
  struct Entry {
    std::string name;
    uint64_t inode;
    bool operator==(const Entry&) const = default;
  };

  // Differs once the folder was made anew or, outside sysfs, a file in it came or went.
  struct Stamp {
    uint64_t inode = 0;
    int64_t modified_ns = 0;
    bool operator==(const Stamp&) const = default;
  };

  static Result<Directory> open(const std::string& path);
  Result<Directory> folder(const std::string& name) const;
  Result<Fd> file(const std::string& name) const;

  Result<std::vector<Entry>> list() const;  // sorted by name
  Result<Stamp> stamp() const;

  // An attribute: at most a page, without the white space around it.
  Result<std::string> text(const std::string& name) const;
  Result<uint64_t> count(const std::string& name) const;

  // A file of any length up to `max_bytes`, as it is.
  Result<std::string> whole(const std::string& name, size_t max_bytes) const;

  // A symbolic link's target, and the last component of that.
  Result<std::string> link_target(const std::string& name) const;
  Result<std::string> link_name(const std::string& name) const;

 private:
  explicit Directory(Fd fd) : fd_(std::move(fd)) {}

  Fd fd_;
};

// The number in an attribute. `again` has sysfs produce it anew for a descriptor that was kept.
Result<uint64_t> read_count(const Fd& file, bool again = false);

// The path with every symbolic link followed.
Result<std::string> resolve(const std::string& path);

// A whole file that a user named, or a pipe. Errors name the path.
Result<std::string> read_file(const std::string& path, size_t max_bytes);

}  // namespace fabricscope::sys
