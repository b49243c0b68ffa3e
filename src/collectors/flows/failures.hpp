// Counts what went uncounted, and why.
#pragma once

#include <map>
#include <string_view>

#include "fabricscope/batch.hpp"
#include "fabricscope/clock.hpp"

namespace fabricscope::flows {

class Failures {
 public:
  // `stage` is a literal.
  void count(std::string_view stage, const Error& error, uint64_t times = 1);

  // Whether it worked; if not, that is counted.
  template <class T>
  bool check(std::string_view stage, const Result<T>& result) {
    if (!result) count(stage, result.error());
    return static_cast<bool>(result);
  }

  // The counts, and as problems the latest words of those that rose in the last minute.
  void describe(Instant now, Batch& batch);

 private:
  struct Kind {
    uint64_t count = 0;
    uint64_t described = 0;
    Instant rose_at;
    Error latest;
  };

  std::map<std::pair<std::string_view, Cause>, Kind> kinds_;
};

}  // namespace fabricscope::flows
