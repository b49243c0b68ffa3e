// Memory for a system call that takes no length. A page that cannot be written follows it, so a
// kernel that has more to say than was expected fails with EFAULT and corrupts nothing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "fabricscope/result.hpp"

namespace fabricscope::sys {

class GuardedBuffer {
 public:
  // At least `size` bytes, aligned to a page. What they held is lost when they have to grow.
  Result<std::span<uint8_t>> reserve(size_t size);

 private:
  struct Unmap {
    size_t size;
    void operator()(uint8_t* start) const;
  };

  std::unique_ptr<uint8_t, Unmap> mapping_;
  size_t usable_ = 0;
};

}  // namespace fabricscope::sys
