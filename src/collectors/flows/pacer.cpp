#include "collectors/flows/pacer.hpp"

#include <algorithm>

#include "collectors/flows/punctual.hpp"

namespace fabricscope::flows {
namespace {

// Each attach holds up every fork, and locks the memory map of every process that has the library.
// So all processes together have no more windows than this many could at level 0.
constexpr int64_t kCrowd = 2;

int lowest_level_for(int64_t sampled) {
  int level = 0;
  while (level < kTopLevel && sampled > kCrowd << level) ++level;
  return level;
}

}  // namespace

Pacer::Pacer(Program& program) : program_(program), thread_([this] { run(); }) {}

Pacer::~Pacer() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void Pacer::set_budget(double budget) {
  const std::lock_guard lock(mutex_);
  budget_ = budget;
}

Result<void> Pacer::probe(const Target& target, const Sites& found) {
  const std::lock_guard lock(mutex_);
  if (!posters_.contains(target.id())) {
    gate* const fresh = TRY(program_.add_gate(target.id()));
    posters_.try_emplace(target.id(), program_, closers_, target, *fresh);
  }
  posters_.at(target.id()).add(found);
  changed_.notify_one();
  return {};
}

void Pacer::release(process_id process) {
  const std::lock_guard lock(mutex_);
  posters_.erase(process);
  program_.remove_gate(process);
}

void Pacer::discard(Links links) {
  closers_.run([links = std::make_shared<Links>(std::move(links))] { links->clear(); });
}

std::map<process_id, Tally> Pacer::take_tallies(Failures& failures) {
  const std::lock_guard lock(mutex_);
  std::map<process_id, Tally> tallies;
  for (auto& [process, poster] : posters_) {
    tallies[process] = poster.take_tally();
    if (const auto error = poster.take_error()) failures.count("attach", *error);
  }
  return tallies;
}

void Pacer::run() {
  become_punctual("flows:pacer");
  std::unique_lock lock(mutex_);
  while (!stopping_) changed_.wait_until(lock, step_all());
}

Instant Pacer::step_all() {
  const Instant now = std::chrono::steady_clock::now();
  const int64_t sampled =
      std::ranges::count_if(posters_, [](const auto& entry) { return entry.second.is_sampling(); });
  const Policy policy{budget_,
                      std::chrono::system_clock::now().time_since_epoch() - now.time_since_epoch(),
                      lowest_level_for(sampled)};
  Instant next = now + 1h;
  Instant first_review = now;
  for (auto& [process, poster] : posters_) {
    // An attach can take longer than the windows that are open meanwhile.
    if (std::chrono::steady_clock::now() >= first_review) first_review = review_all(policy);
    next = std::min(next, poster.step(policy));
    first_review = std::min(first_review, poster.next_review());
  }
  return next;
}

// Returns when the next one is due.
Instant Pacer::review_all(const Policy& policy) {
  Instant first = Instant::max();
  for (auto& [process, poster] : posters_) {
    poster.review_if_due(policy);
    first = std::min(first, poster.next_review());
  }
  return first;
}

}  // namespace fabricscope::flows
