// One rendering for all requests that are queueing, so that a crowd delays a scrape by a few
// renderings and not by one for each of them. Nobody gets a page that is older than their request.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "fabricscope/clock.hpp"

namespace fabricscope::serve {

class SharedPage {
 public:
  // A request that has waited for less than this is in no queue.
  static constexpr Duration kQueued = 10ms;

  // The request was whole by `arrived`.
  std::string get(Instant arrived, Instant now, const std::function<std::string()>& render) {
    if (const auto kept = take(arrived)) return *kept;
    std::string page = render();
    if (now - arrived >= kQueued) {
      auto copy = std::make_shared<const std::string>(page);
      const std::lock_guard lock(mutex_);
      page_.swap(copy);
      begun_ = now;
    }
    return page;
  }

 private:
  // The first request that is too new for the page frees it.
  std::shared_ptr<const std::string> take(Instant arrived) {
    const std::lock_guard lock(mutex_);
    if (begun_ <= arrived) page_.reset();
    return page_;
  }

  std::mutex mutex_;
  std::shared_ptr<const std::string> page_;
  Instant begun_;
};

}  // namespace fabricscope::serve
