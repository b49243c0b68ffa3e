#include "sys/guarded_buffer.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

namespace fabricscope::sys {

void GuardedBuffer::Unmap::operator()(uint8_t* start) const {
  munmap(start, size);
}

Result<std::span<uint8_t>> GuardedBuffer::reserve(size_t size) {
  if (size > usable_) {
    const auto page = static_cast<size_t>(getpagesize());
    const size_t usable = (size + page - 1) / page * page;
    void* start = mmap(nullptr, usable + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) return system_failure(errno);
    std::unique_ptr<uint8_t, Unmap> mapping(static_cast<uint8_t*>(start), {usable + page});
    if (mprotect(start, usable, PROT_READ | PROT_WRITE) < 0) return system_failure(errno);
    mapping_ = std::move(mapping);
    usable_ = usable;
  }
  return std::span(mapping_.get(), usable_);
}

}  // namespace fabricscope::sys
