#include "core/scheduler.hpp"

#include <system_error>

namespace fabricscope {
namespace {

// Time for collectors to undo what they set up, which for the drop monitor takes the kernel two RCU
// grace periods. A stuck one is not worth a longer wait.
constexpr Duration kFarewell = 2s;

}  // namespace

Scheduler::Scheduler(Registry& registry, Clock clock, std::function<void()> delivered)
    : registry_(registry), clock_(std::move(clock)), delivered_(std::move(delivered)) {}

Scheduler::~Scheduler() {
  for (auto& [key, worker] : workers_) worker.stop();
  const Instant deadline = std::chrono::steady_clock::now() + kFarewell;
  for (auto& [key, worker] : workers_) worker.wait_until_ended(deadline);
}

void Scheduler::follow(Plan plan) {
  world_ = std::move(plan.world);
  wanted_.clear();
  std::map<SourceKey, std::string> names;
  for (auto& [collector, sources] : plan.sources) {
    if (sources.empty()) names[{collector, ""}] = "";
    for (Source& source : sources) {
      const SourceKey key{collector, source.id};
      names[key] = source.name;
      wanted_[key] = std::move(source);
    }
  }
  registry_.expect(names, plan.lifetime);

  for (auto& [key, worker] : workers_) {
    if (wanted_.contains(key)) {
      worker.update(world_);
    } else {
      worker.stop();
    }
  }
  step();
}

void Scheduler::step() {
  // A stuck worker keeps its place even if its device goes and comes back, so threads cannot
  // pile up behind one fault.
  std::erase_if(workers_, [](const auto& entry) { return entry.second.ended(); });
  start_missing_workers();
  for (auto& entry : workers_) {
    if (entry.second.stopping()) continue;
    entry.second.drain([&](const Delivery& delivery) { registry_.accept(entry.first, delivery); });
  }
  registry_.publish();
}

void Scheduler::start_missing_workers() {
  for (const auto& [key, source] : wanted_) {
    if (workers_.contains(key)) continue;
    try {
      workers_.try_emplace(key, key.collector + ":" + source.name, source.open(), world_, clock_,
                           delivered_);
    } catch (const std::system_error& refusal) {
      registry_.accept(key, {.outcome = system_failure(refusal.code().value(), "no thread"),
                             .started = clock_.now()});
    }
  }
}

}  // namespace fabricscope
