// The thread of one source: a pass each interval, into its own ring.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <thread>

#include "core/delivery.hpp"
#include "fabricscope/collector.hpp"

namespace fabricscope {

// Replaced whole on a reload or a hot-plug, so that a pass sees one or the other.
struct World {
  Settings settings;
  std::shared_ptr<const Inventory> inventory;
  Instant pass_wanted_at{};  // a worker whose last pass began before this makes another at once
  uint64_t edition = 0;

  Context context(const Clock& clock) const { return {settings, *inventory, clock, edition}; }
};

class Worker {
 public:
  // `delivered` is called on the worker's thread, and not after stop().
  Worker(const std::string& name, std::unique_ptr<Collector> collector,
         std::shared_ptr<const World> world, Clock clock, std::function<void()> delivered);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  // Never waits for a pass: a thread stuck in the kernel is left behind with all that it uses.
  ~Worker();

  void update(std::shared_ptr<const World> world);
  void drain(const std::function<void(const Delivery&)>& accept);

  void stop();
  bool stopping() const;
  // Whether the thread has ended and its collector is destroyed.
  bool ended() const;
  void wait_until_ended(Instant deadline) const;

 private:
  class Shared;

  std::shared_ptr<Shared> shared_;
  std::thread thread_;
};

}  // namespace fabricscope
