#include "collectors/flows/closers.hpp"

#include <system_error>

#include "collectors/flows/punctual.hpp"

namespace fabricscope::flows {

Closers::~Closers() {
  const std::lock_guard lock(mutex_);
  stopping_ = true;
  changed_.notify_all();
}

bool Closers::has_room() {
  const std::lock_guard lock(mutex_);
  return unfinished_ < kMaxThreads;
}

void Closers::run(std::function<void()> job) {
  std::unique_lock lock(mutex_);
  if (unfinished_ >= threads_.size() && threads_.size() < kMaxThreads) {
    try {
      threads_.emplace_back([this] { work(); });
    } catch (const std::system_error&) {
      lock.unlock();
      job();
      return;
    }
  }
  ++unfinished_;
  jobs_.push_back(std::move(job));
  lock.unlock();
  changed_.notify_one();
}

void Closers::work() {
  become_punctual("flows:closer");
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return stopping_ || !jobs_.empty(); });
    if (jobs_.empty()) return;
    const std::function<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    job();
    lock.lock();
    --unfinished_;
  }
}

}  // namespace fabricscope::flows
