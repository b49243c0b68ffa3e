// Keeps one worker running for each source, and carries their batches to the registry.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "core/registry.hpp"
#include "core/worker.hpp"

namespace fabricscope {

class Scheduler {
 public:
  struct Plan {
    std::shared_ptr<const World> world;
    std::map<std::string, std::vector<Source>> sources;  // by collector; none if it is off
    Duration lifetime;                                   // of a batch
  };

  // `delivered` is called from the workers, to say that step() has something to do.
  Scheduler(Registry& registry, Clock clock, std::function<void()> delivered);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler();

  // A source that stays keeps its collector, and so all that the collector remembers.
  void follow(Plan plan);
  void step();

 private:
  void start_missing_workers();

  Registry& registry_;
  Clock clock_;
  std::function<void()> delivered_;
  std::shared_ptr<const World> world_;
  std::map<SourceKey, Source> wanted_;
  std::map<SourceKey, Worker> workers_;
};

}  // namespace fabricscope
