// Where the functions of a shared library are in its file. The file may be anybody's.
#pragma once

#include <elf.h>

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "fabricscope/result.hpp"

namespace fabricscope {

// 64-bit and little-endian.
class Elf {
 public:
  static constexpr size_t kMaxTableBytes = 4 << 20;

  // Up to `size` bytes from `offset`.
  using Read = std::function<Result<std::string>(uint64_t offset, size_t size)>;

  static Result<Elf> open(Read read);

  // The file offset of each function that it exports, in its default version.
  Result<std::map<std::string, uint64_t>> exported_functions() const;
  // The file offset of every function, by the unwinder's index, which stripping leaves in.
  Result<std::set<uint64_t>> function_starts() const;

 private:
  explicit Elf(Read read) : read_(std::move(read)) {}

  template <class T>
  Result<std::vector<T>> table(uint64_t offset, uint64_t count, std::string_view what) const;
  std::optional<uint64_t> offset_of_code(uint64_t address) const;

  Read read_;
  Elf64_Ehdr header_{};
  std::vector<Elf64_Phdr> segments_;
};

}  // namespace fabricscope
