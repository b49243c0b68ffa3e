#include "collectors/optics/optics.hpp"

#include <algorithm>

#include "collectors/lock_budget.hpp"
#include "collectors/mlxlink/mlxlink.hpp"
#include "collectors/netdevs_to_ask.hpp"
#include "collectors/optics/driver.hpp"
#include "collectors/optics/metrics.hpp"
#include "collectors/optics/reader.hpp"
#include "collectors/optics/samples.hpp"
#include "fabricscope/read_at.hpp"
#include "fabricscope/text.hpp"

namespace fabricscope::optics {
namespace {

class Cage {
 public:
  explicit Cage(Netdev netdev) : netdev_(std::move(netdev)) {}

  const Netdev& netdev() const { return netdev_; }
  Instant read_at() const { return read_at_; }

  // A change of carrier is when a module may have been swapped, and when its readings matter most.
  // This file costs neither the lock nor the firmware anything.
  void watch_carrier() {
    const uint64_t changes = carrier_changes(netdev_.path, carrier_changes_);
    if (std::exchange(carrier_changes_, changes) == changes) return;
    disturbed_ = true;
    // A module that was read while it was being pushed in gets another chance.
    if (reading_ && !reading_->module.defects.empty()) reader_ = {};
  }

  bool is_due(Instant now, Duration interval) const {
    if (disturbed_) return true;
    return reading_ ? now - read_at_ >= std::max(interval, reading_->rest) : backoff_.due(now);
  }

  void read(Driver& driver, Instant now, Duration interval) {
    if (std::exchange(disturbed_, false)) backoff_ = {};
    const auto fetch = [&](const eeprom::Range& range) { return driver.read(netdev_, range); };
    auto reading = reader_.read(fetch, now, interval);
    read_at_ = now;
    if (reading) {
      reading_ = *std::move(reading);
      backoff_.succeeded();
    } else {
      reading_.reset();
      backoff_.failed(reading.error(), now, interval);
    }
  }

  void add_to(Batch& batch, Instant now, Duration interval) const {
    const auto report = [&](const Error& error) {
      batch.report(error.within(printable(netdev_.name)));
    };
    if (backoff_.error()) report(*backoff_.error());
    if (!reading_ || !is_fresh(read_at_, now, std::max(interval, reading_->rest))) return;
    as_read_at(read_at_, batch, [&] {
      add_module(reading_->module, {netdev_.device, netdev_.port, netdev_.name}, batch);
    });
    std::ranges::for_each(reading_->gaps, report);
  }

 private:
  Netdev netdev_;
  ModuleReader reader_;
  std::optional<Reading> reading_;
  Instant read_at_;
  Backoff backoff_;
  uint64_t carrier_changes_ = 0;
  bool disturbed_ = false;
};

class Optics : public Collector {
 public:
  Result<void> collect(const Context& context, Batch& batch) override {
    std::vector<Netdev> netdevs = TRY(netdevs_.get(context, batch));
    if (!driver_) driver_.emplace(TRY(sys::Ethtool::open()));
    std::erase_if(netdevs, [&](const Netdev& it) { return mlxlink::takes_over(context, it); });
    follow(netdevs);

    const Instant now = context.clock.now();
    const Duration interval = context.settings.get(kReadInterval);
    std::vector<Cage*> due;
    for (Cage& cage : cages_) {
      cage.watch_carrier();
      if (cage.is_due(now, interval)) due.push_back(&cage);
    }
    std::ranges::sort(due, {}, &Cage::read_at);
    budget_.spend(context, batch, due.size(),
                  [&](size_t step) { due[step]->read(*driver_, now, interval); });

    const Duration period = std::max(interval, context.settings.get(kInterval));
    for (const Cage& cage : cages_) cage.add_to(batch, now, period);
    batch.add(metric("fabric_optics_requests_total"), {}, driver_->requests());
    batch.add(metric("fabric_optics_request_seconds_total"), {}, seconds(budget_.spent()));
    batch.add(metric("fabric_optics_budget_exhausted_total"), {}, budget_.exhausted_passes());
    return {};
  }

 private:
  void follow(const std::vector<Netdev>& netdevs) {
    std::erase_if(
        cages_, [&](const Cage& cage) { return std::ranges::count(netdevs, cage.netdev()) == 0; });
    for (const Netdev& netdev : netdevs) {
      if (std::ranges::count(cages_, netdev, &Cage::netdev) == 0) cages_.emplace_back(netdev);
    }
  }

  NetdevsToAsk netdevs_;
  std::optional<Driver> driver_;
  std::vector<Cage> cages_;
  LockBudget budget_{kLockBudget};
};

constexpr const Option* kOptions[] = {&kIncludeNetdevs, &kExcludeNetdevs, &kReadInterval,
                                      &kLockBudget};

}  // namespace

const CollectorType kType{
    .name = "optics",
    .summary = "Transceivers and cables: identity, light levels, thresholds and state",
    .on_by_default = true,
    .metrics = kMetrics,
    .options = kOptions,
    .sources = one_source<Optics>,
};

}  // namespace fabricscope::optics
