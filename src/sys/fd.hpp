// The one owner of a file descriptor.
#pragma once

#include <unistd.h>

#include <cerrno>
#include <string_view>
#include <utility>

#include "fabricscope/result.hpp"

namespace fabricscope::sys {

class Fd {
 public:
  Fd() = default;
  Fd(Fd&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Fd& operator=(Fd other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Fd() {
    if (number_ >= 0) ::close(number_);
  }

  // Takes what a system call returned: a descriptor, or -1 with errno set.
  static Result<Fd> adopt(int returned, std::string_view context = {}) {
    if (returned < 0) return system_failure(errno, context);
    return Fd(returned);
  }

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  explicit Fd(int number) : number_(number) {}

  int number_ = -1;
};

}  // namespace fabricscope::sys
