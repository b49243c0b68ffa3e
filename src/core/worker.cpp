#include "core/worker.hpp"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <condition_variable>
#include <mutex>
#include <system_error>

#include "core/ring.hpp"

namespace fabricscope {
namespace {

Error internal_error(const std::exception& exception) {
  return failure(Cause::failed, "internal error: {}", exception.what());
}

// One that ran out of descriptors or memory cannot know that it had nothing to read.
Result<void> blame_shortage(Result<void> outcome, const Batch& batch) {
  if (outcome || outcome.error().cause != Cause::unsupported) return outcome;
  for (const Error& problem : batch.problems()) {
    if (problem.cause == Cause::limit && problem.code != 0) return problem;
  }
  return outcome;
}

Result<void> collect_guarded(Collector& collector, const Context& context, Batch& batch) {
  try {
    return blame_shortage(collector.collect(context, batch), batch);
  } catch (const std::exception& exception) {
    batch.clear();
    return internal_error(exception);
  }
}

}  // namespace

// The mutex guards the orders that a worker is given. It is never held during a pass, and
// batches do not go through it.
class Worker::Shared {
 public:
  Shared() {
    if (bell_ < 0) throw std::system_error(errno, std::generic_category());
  }
  Shared(const Shared&) = delete;
  Shared& operator=(const Shared&) = delete;
  ~Shared() { close(bell_); }

  void run(std::unique_ptr<Collector> collector) {
    while (const auto current = orders()) {
      const Duration wait = until_next_pass(*current);
      if (wait <= 0s) {
        pass(*collector, *current);
      } else if (sleep(wait, defect_ ? -1 : collector->descriptor())) {
        wake(*collector, *current);
      }
    }
    collector.reset();
    const std::lock_guard lock(mutex);
    ended = true;
    has_ended.notify_all();
  }

  void ring_bell() const { eventfd_write(bell_, 1); }

  Ring<Delivery, 2> ring;
  Clock clock;
  std::function<void()> delivered;

  std::mutex mutex;
  std::condition_variable has_ended;
  std::shared_ptr<const World> world;
  bool stopping = false;
  bool ended = false;

 private:
  std::shared_ptr<const World> orders() {
    const std::lock_guard lock(mutex);
    return stopping ? nullptr : world;
  }

  Duration until_next_pass(const World& current) const {
    if (!started_ || *started_ < current.pass_wanted_at) return 0s;
    // However slow a pass is, the hardware gets half an interval of peace after it.
    const Duration interval = current.settings.get(kInterval);
    return std::max(*started_ + interval, finished_ + interval / 2) - clock.now();
  }

  // Whether it ended with `descriptor` readable.
  bool sleep(Duration longest, int descriptor) const {
    std::array<pollfd, 2> watched{{{descriptor, POLLIN}, {bell_, POLLIN}}};
    const timespec timeout{longest / 1s, (longest % 1s).count()};
    ppoll(watched.data(), watched.size(), &timeout, nullptr);
    eventfd_t rings = 0;
    if (watched[1].revents != 0) eventfd_read(bell_, &rings);
    return watched[0].revents != 0;
  }

  void wake(Collector& collector, const World& current) {
    try {
      collector.wake(current.context(clock));
    } catch (const std::exception& exception) {
      defect_ = internal_error(exception);
    }
  }

  void pass(Collector& collector, const World& current) {
    started_ = finished_ = clock.now();
    Delivery* slot = ring.vacant();
    if (slot == nullptr) {
      ++dropped_;
      return;
    }
    slot->batch.clear();
    slot->outcome = collect_guarded(collector, current.context(clock), slot->batch);
    if (defect_) slot->batch.report(*std::exchange(defect_, std::nullopt));
    finished_ = clock.now();
    slot->started = *started_;
    slot->took = finished_ - *started_;
    slot->dropped = std::exchange(dropped_, 0);
    ring.push();

    const std::lock_guard lock(mutex);
    if (!stopping) delivered();
  }

  const int bell_ = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);  // says that the orders changed
  std::optional<Error> defect_;  // of wake(), which is left alone until the next pass
  std::optional<Instant> started_;
  Instant finished_;
  uint64_t dropped_ = 0;
};

Worker::Worker(const std::string& name, std::unique_ptr<Collector> collector,
               std::shared_ptr<const World> world, Clock clock, std::function<void()> delivered)
    : shared_(std::make_shared<Shared>()) {
  shared_->world = std::move(world);
  shared_->clock = std::move(clock);
  shared_->delivered = std::move(delivered);
  thread_ = std::thread(&Shared::run, shared_, std::move(collector));
  pthread_setname_np(thread_.native_handle(), name.substr(0, 15).c_str());
}

Worker::~Worker() {
  stop();
  if (ended()) {
    thread_.join();
  } else {
    thread_.detach();
  }
}

void Worker::update(std::shared_ptr<const World> world) {
  const std::lock_guard lock(shared_->mutex);
  shared_->world = std::move(world);
  shared_->ring_bell();
}

void Worker::drain(const std::function<void(const Delivery&)>& accept) {
  while (const Delivery* delivery = shared_->ring.oldest()) {
    accept(*delivery);
    shared_->ring.pop();
  }
}

void Worker::stop() {
  const std::lock_guard lock(shared_->mutex);
  shared_->stopping = true;
  shared_->ring_bell();
}

bool Worker::stopping() const {
  const std::lock_guard lock(shared_->mutex);
  return shared_->stopping;
}

bool Worker::ended() const {
  const std::lock_guard lock(shared_->mutex);
  return shared_->ended;
}

void Worker::wait_until_ended(Instant deadline) const {
  std::unique_lock lock(shared_->mutex);
  shared_->has_ended.wait_until(lock, deadline, [this] { return shared_->ended; });
}

}  // namespace fabricscope
