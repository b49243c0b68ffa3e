// A reading that costs too much to take on every pass, such as one that firmware answers.
#pragma once

#include <optional>

#include "fabricscope/backoff.hpp"

namespace fabricscope {

template <class T>
class Paced {
 public:
  // What `read` returned at most `period` ago. A failure takes the last value's place, and stands
  // until Backoff allows another try.
  template <class Read>
  const Result<T>& get(Instant now, Duration period, const Read& read) {
    if (!last_ || (*last_ ? now - read_at_ >= period : backoff_.due(now))) {
      last_ = read();
      read_at_ = now;
      if (*last_) {
        backoff_.succeeded();
      } else {
        backoff_.failed(last_->error(), now, period);
      }
    }
    return *last_;
  }

  Instant read_at() const { return read_at_; }

 private:
  std::optional<Result<T>> last_;
  Instant read_at_;
  Backoff backoff_;
};

}  // namespace fabricscope
