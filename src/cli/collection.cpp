#include "cli/collection.hpp"

#include "cli/config.hpp"
#include "collectors/catalog.hpp"
#include "diagnose/checks/watch.hpp"
#include "sys/log.hpp"
#include "sys/process.hpp"

namespace fabricscope::cli {
namespace {

// Stands in for a collector that is on but has no source, so that it is not taken for one that is
// off.
class Idle : public Collector {
 public:
  Result<void> collect(const Context& /*context*/, Batch& /*batch*/) override {
    return failure(Cause::unsupported, "no adapter here is of a kind that it reads");
  }
};

std::vector<Source> sources_of(const CollectorType& type, const Context& context) {
  if (!is_on(type, context.settings)) return {};
  std::vector<Source> sources = type.sources(context);
  if (!sources.empty()) return sources;
  return {{"/idle", "node", [] { return std::make_unique<Idle>(); }}};
}

}  // namespace

Collection::Collection(sys::Bell delivered, Registry::Announce announce,
                       std::optional<Duration> patience)
    : delivered_(std::move(delivered)),
      announce_(std::move(announce)),
      patience_(patience),
      registry_(std::make_shared<Registry>(clock_, announce_)),
      scheduler_(*registry_, clock_, [this] { delivered_.ring(); }) {
  sys::raise_descriptor_limit();
}

Result<void> Collection::configure(const Settings& settings) {
  const Inventory previous = world_ ? inventory() : Inventory();
  follow(settings, TRY(take_inventory(settings, previous).within(kSysfs.key)));
  return {};
}

void Collection::follow(const Settings& settings, Inventory inventory) {
  world_ = std::make_shared<const World>(
      World{settings, std::make_shared<const Inventory>(std::move(inventory)), passes_wanted_at_,
            world_ ? world_->edition + 1 : 0});
  const Context context = world_->context(clock_);
  const Duration interval = context.settings.get(kInterval);

  // With intervals of milliseconds, three of them would be missed by a mere busy CPU.
  Scheduler::Plan plan{world_, {}, patience_.value_or(std::max<Duration>(3 * interval, 1s))};
  for (const CollectorType* type : catalog()) {
    plan.sources.emplace(type->name, sources_of(*type, context));
  }
  if (offers_checks_) {
    auto& sources = plan.sources[std::string(diagnose::kChecksType.name)];
    if (is_on(diagnose::kChecksType, settings)) sources = {diagnose::checks_source(registry_)};
  }
  registry_->name_node(node_name_of(settings));
  registry_->history().configure(context.settings);
  scheduler_.follow(std::move(plan));
  next_look_ = clock_.now() + interval;
}

void Collection::pass_now(const Settings& settings) {
  passes_wanted_at_ = clock_.now();
  const Instant next_look = next_look_;
  follow(settings, inventory());
  next_look_ = next_look;
}

bool Collection::turn(int also, Duration longest) {
  const Instant until = std::min(next_look_, clock_.now() + std::min<Duration>(longest, 1s));
  sys::wait_for_any({delivered_.descriptor(), also}, until - clock_.now());
  const bool was_woken = clock_.now() < until;
  delivered_.clear();
  if (clock_.now() >= next_look_) look_for_devices();
  scheduler_.step();
  return was_woken;
}

// A listing that fails says nothing about the devices, so the last one stands.
void Collection::look_for_devices() {
  next_look_ = clock_.now() + settings().get(kInterval);
  Result<Inventory> found = take_inventory(settings(), inventory());
  if (!found && !listing_fails_)
    announce_(true, found.error().within("cannot list devices").message);
  listing_fails_ = !found;
  if (found && *found != inventory()) follow(settings(), std::move(*found));
}

std::shared_ptr<const Snapshot> Collection::await_first_pass() {
  while (!registry_->snapshot()->settled()) turn();
  return registry_->snapshot();
}

void log_announcement(bool is_fault, const std::string& line) {
  sys::log(is_fault ? sys::Severity::warning : sys::Severity::info, line);
}

}  // namespace fabricscope::cli
