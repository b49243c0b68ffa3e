// Keeps a collector from repeating a request that fails: each one can cost a firmware command and
// a line in the kernel's log.
#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "fabricscope/clock.hpp"
#include "fabricscope/result.hpp"

namespace fabricscope {

class Backoff {
 public:
  static constexpr Duration kLongest = 10min;

  bool due(Instant now) const { return now >= retry_at_; }
  // Why the last try failed, until one succeeds.
  const std::optional<Error>& error() const { return error_; }

  void succeeded() { *this = {}; }

  // The first failure may be a device in reset, and is tried again at once. Then the wait doubles.
  void failed(Error error, Instant now, Duration interval) {
    wait_ = error_ ? std::min(std::max(2 * wait_, 2 * interval), kLongest) : Duration::zero();
    retry_at_ = now + wait_;
    error_ = std::move(error);
  }

 private:
  std::optional<Error> error_;
  Instant retry_at_;
  Duration wait_{};
};

}  // namespace fabricscope
