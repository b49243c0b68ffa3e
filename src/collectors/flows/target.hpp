// A process that may be probed, through its folder in /proc. That folder stays with the process
// that it was opened for, so a number that is given out again leads nowhere.
#pragma once

#include <compare>
#include <memory>
#include <string>
#include <vector>

#include "collectors/flows/shared.hpp"
#include "fabricscope/result.hpp"
#include "sys/directory.hpp"

namespace fabricscope::flows {

// Code that a process has mapped from a file.
struct Mapping {
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t offset = 0;
  std::string device;  // of the file system: "0:45"
  std::string path;

  bool holds(uint64_t address) const { return start <= address && address < end; }
  uint64_t offset_of(uint64_t address) const { return address - start + offset; }
  std::string_view name() const { return std::string_view(path).substr(path.rfind('/') + 1); }
};

std::vector<Mapping> parse_code_mappings(std::string_view maps);

// The very file that is mapped, whatever has become of its path.
struct MappedFile {
  struct Identity {
    std::pair<uint64_t, uint64_t> inode;  // with its device
    int64_t modified_ns = 0;
    auto operator<=>(const Identity&) const = default;
  };

  Result<std::string> read(uint64_t offset, size_t size) const;

  sys::Fd fd;
  Identity identity;
};

Error ended();

class Target {
 public:
  static Result<Target> open(uint32_t pid);
  static Result<Target> open(process_id id);

  process_id id() const { return id_; }
  bool is_alive() const;
  // Reading a process fails in many ways while it ends, and none of them is a fault.
  template <class T>
  Result<T> excuse(Result<T> result) const {
    if (!result && is_ending()) return ended();
    return result;
  }

  // These wait for the process's memory lock or for its file systems, and so belong in an errand.
  Result<std::vector<Mapping>> code() const;
  Result<Mapping> code_at(uint64_t address) const;
  Result<std::shared_ptr<const MappedFile>> file_of(const Mapping& mapping) const;
  // Of the queue pairs at these addresses; once for those that post through the same functions.
  Result<std::vector<function_table>> tables_of(const std::vector<uint64_t>& queue_pairs) const;

 private:
  Target(process_id id, sys::Directory folder)
      : id_(id), folder_(std::make_shared<const sys::Directory>(std::move(folder))) {}

  bool is_ending() const;
  Result<void> refuse_fuse(const Mapping& mapping) const;

  process_id id_;
  std::shared_ptr<const sys::Directory> folder_;
};

}  // namespace fabricscope::flows
