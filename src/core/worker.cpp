#include "core/worker.hpp"

#include <pthread.h>

#include <condition_variable>
#include <mutex>

#include "core/ring.hpp"

namespace fabricscope {
namespace {

Result<void> collect_guarded(Collector& collector, const Context& context, Batch& batch) {
  try {
    return collector.collect(context, batch);
  } catch (const std::exception& exception) {
    batch.clear();
    return failure(Cause::failed, "internal error: {}", exception.what());
  }
}

}  // namespace

// The mutex guards the orders that a worker is given. It is never held during a pass, and
// batches do not go through it.
class Worker::Shared {
 public:
  void run(std::unique_ptr<Collector> collector) {
    while (const auto current = wait_for_turn()) pass(*collector, *current);
    collector.reset();
    const std::lock_guard lock(mutex);
    ended = true;
    changed.notify_all();
  }

  Ring<Delivery, 2> ring;
  Clock clock;
  std::function<void()> delivered;

  std::mutex mutex;
  std::condition_variable changed;
  std::shared_ptr<const World> world;
  bool stopping = false;
  bool ended = false;

 private:
  std::shared_ptr<const World> wait_for_turn() {
    std::unique_lock lock(mutex);
    while (!stopping) {
      if (!started_) return world;
      // However slow a pass is, the hardware gets half an interval of peace after it.
      const Duration interval = world->settings.get(kInterval);
      const Duration wait = std::max(*started_ + interval, finished_ + interval / 2) - clock.now();
      if (wait <= 0s) return world;
      changed.wait_for(lock, wait);
    }
    return nullptr;
  }

  void pass(Collector& collector, const World& current) {
    started_ = finished_ = clock.now();
    Delivery* slot = ring.vacant();
    if (slot == nullptr) {
      ++dropped_;
      return;
    }
    slot->batch.clear();
    slot->outcome =
        collect_guarded(collector, {current.settings, *current.inventory, clock}, slot->batch);
    finished_ = clock.now();
    slot->started = *started_;
    slot->took = finished_ - *started_;
    slot->dropped = std::exchange(dropped_, 0);
    ring.push();

    const std::lock_guard lock(mutex);
    if (!stopping) delivered();
  }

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
  shared_->changed.notify_all();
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
  shared_->changed.notify_all();
}

bool Worker::stopping() const {
  const std::lock_guard lock(shared_->mutex);
  return shared_->stopping;
}

bool Worker::wait_until_ended(Instant deadline) const {
  std::unique_lock lock(shared_->mutex);
  return shared_->changed.wait_until(lock, deadline, [this] { return shared_->ended; });
}

}  // namespace fabricscope
