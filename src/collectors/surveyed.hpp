// What a walk through sysfs found, where the walk costs more than the rest of a pass and on a
// steady node finds the same each time.
#pragma once

#include <cerrno>
#include <cstdint>
#include <utility>

#include "fabricscope/collector.hpp"
#include "sys/shortage.hpp"

namespace fabricscope {

template <class T>
class Surveyed {
 public:
  // Not every change makes news.
  static constexpr int kMostPassesSpared = 12;

  // What `walk` returns. With no news it is spared, once it has found the same twice and reported
  // nothing to `batch`. Twice, because sysfs can lag behind the news, as a GID table does.
  template <class Walk>
  const T& get(const Context& context, Batch& batch, bool has_news, const Walk& walk) {
    const bool is_same_world = std::exchange(edition_, context.edition) == context.edition;
    const bool is_quiet = !has_news && is_same_world;
    if (is_quiet && passes_to_spare_ > 0) {
      --passes_to_spare_;
      return found_;
    }
    const size_t problems = batch.problems().size();
    const uint64_t shortages = sys::descriptor_shortages();
    T found = walk();
    // What it missed has not gone, and must keep its counts.
    if (sys::descriptor_shortages() != shortages) {
      if (batch.problems().size() == problems) batch.report(system_failure(EMFILE));
      passes_to_spare_ = 0;
      return found_;
    }
    const bool has_settled = is_quiet && found == found_ && batch.problems().size() == problems;
    passes_to_spare_ = has_settled ? kMostPassesSpared : 0;
    found_ = std::move(found);
    return found_;
  }

  const T& last() const { return found_; }

 private:
  uint64_t edition_ = 0;
  int passes_to_spare_ = 0;
  T found_{};
};

}  // namespace fabricscope
