// Closing a probe takes it off at once, and then waits a tenth of a second for the kernel's
// readers. These threads do that waiting, so that the next window need not.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace fabricscope::flows {

class Closers {
 public:
  static constexpr size_t kMaxThreads = 48;

  Closers() = default;
  Closers(const Closers&) = delete;
  Closers& operator=(const Closers&) = delete;
  ~Closers();  // waits for all

  // Whether a job would start at once.
  bool has_room();
  void run(std::function<void()> job);

 private:
  void work();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> jobs_;
  size_t unfinished_ = 0;
  bool stopping_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace fabricscope::flows
