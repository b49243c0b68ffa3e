// The collectors at work, as `run`, `metrics` and `status` all need them.
#pragma once

#include <memory>

#include "core/registry.hpp"
#include "core/scheduler.hpp"
#include "inventory/inventory.hpp"
#include "sys/events.hpp"

namespace fabricscope::cli {

// How long the commands that end by themselves wait for a source before they call it stuck.
inline constexpr Duration kPatience = 10s;

class Collection {
 public:
  // `patience`, if given, is how long a source may be silent before it counts as stuck.
  explicit Collection(sys::Bell delivered, Registry::Announce announce,
                      std::optional<Duration> patience = {});

  // For the daemon, before configure(): adds the `checks` source.
  void offer_checks() { offers_checks_ = true; }

  // Starts collecting, or goes on under new settings. On an error nothing has changed.
  Result<void> configure(const Settings& settings);

  // Publishes what the workers have delivered. Waits for that first, for at most a second or
  // `longest`, or until `also` is readable. Says whether the wait was cut short.
  bool turn(int also = -1, Duration longest = 1s);

  // Has every source make a pass under these settings, as soon as it is free to.
  void pass_now(const Settings& settings);
  Instant passes_wanted_at() const { return passes_wanted_at_; }

  // Turns until every source has delivered or is stuck.
  std::shared_ptr<const Snapshot> await_first_pass();

  const Registry& registry() const { return *registry_; }
  const Settings& settings() const { return world_->settings; }
  const Inventory& inventory() const { return *world_->inventory; }

 private:
  void follow(const Settings& settings, Inventory inventory);
  void look_for_devices();

  const Clock clock_;
  const sys::Bell delivered_;
  const Registry::Announce announce_;
  const std::optional<Duration> patience_;
  const std::shared_ptr<Registry> registry_;  // a worker that reads it may outlive this
  Scheduler scheduler_;
  std::shared_ptr<const World> world_;
  Instant next_look_;
  Instant passes_wanted_at_;
  bool offers_checks_ = false;
  bool listing_fails_ = false;
};

// Sends a registry's announcements to the log.
void log_announcement(bool is_fault, const std::string& line);

}  // namespace fabricscope::cli
