// Things to wait for, as descriptors: a nudge from another thread, and signals.
#pragma once

#include <initializer_list>
#include <optional>

#include "fabricscope/clock.hpp"
#include "fabricscope/result.hpp"
#include "sys/fd.hpp"

namespace fabricscope::sys {

// Readable from ring() until clear().
class Bell {
 public:
  static Result<Bell> open();

  void ring() const;
  void clear() const;
  int descriptor() const { return fd_.get(); }

 private:
  explicit Bell(Fd fd) : fd_(std::move(fd)) {}

  Fd fd_;
};

class Signals {
 public:
  // Blocks them, so call it before any thread starts: threads inherit the mask.
  static Result<Signals> watch(std::initializer_list<int> numbers);

  std::optional<int> take() const;
  int descriptor() const { return fd_.get(); }

 private:
  explicit Signals(Fd fd) : fd_(std::move(fd)) {}

  Fd fd_;
};

// Returns when one is readable or the time is up. Negative descriptors are ignored.
void wait_for_any(std::initializer_list<int> descriptors, Duration timeout);

}  // namespace fabricscope::sys
