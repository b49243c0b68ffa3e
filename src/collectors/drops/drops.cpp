#include "collectors/drops/drops.hpp"

#include "collectors/drops/ledger.hpp"
#include "collectors/drops/metrics.hpp"
#include "inventory/netdevs.hpp"
#include "sys/timer.hpp"

namespace fabricscope::drops {
namespace {

using sys::DropMonitor;

constexpr Duration kLongestRest = 200ms;

class Drops : public Collector {
 public:
  Result<void> collect(const Context& context, Batch& batch) override {
    const Settings& settings = context.settings;
    TRY(require_live_netdevs(context.inventory));
    const Wanted wanted{settings.get(kSoftware), settings.get(kHardware), settings.get(kMaxFlows)};
    ledger_.follow(wanted, Ports(context.inventory.sysfs));
    allowance_ = std::max<uint64_t>(
        1, settings.get(kAlertsPerSecond) * (settings.get(kInterval) / 1ms) / 1000);

    if (const Result<void> running = keep_monitoring(wanted); !running) {
      monitor_.reset();
      ledger_.forget_flows();
      return running;
    }
    TRY(count_losses());
    ledger_.emit(context.clock.now(), batch);
    batch.add(metric("fabric_drop_monitor_lost_total"), {"kernel"}, lost_.in_kernel);
    batch.add(metric("fabric_drop_monitor_lost_total"), {"socket"}, lost_.in_socket);
    batch.add(metric("fabric_drop_monitor_restarts_total"), {}, restarts_);
    return {};
  }

  int descriptor() const override {
    if (!monitor_ || allowance_ == 0) return -1;
    return is_resting_ ? rest_.descriptor() : monitor_->descriptor();
  }

  // Even a healthy host has a trickle of alerts, and waking costs far more than reading one. So
  // once the socket is empty, the next ones are left to gather.
  void wake(const Context& context) override {
    const Instant now = context.clock.now();
    const size_t count =
        monitor_->read(allowance_, [&](const sys::DropAlert& alert) { ledger_.take(alert, now); });
    allowance_ -= count;
    is_resting_ = count > 0 && count < DropMonitor::kAlertsAtOnce;
    if (is_resting_) {
      const Duration until_full =
          Duration(1s) * DropMonitor::kAlertsThatFit / context.settings.get(kAlertsPerSecond);
      rest_.set(std::min(until_full, kLongestRest));
    }
  }

 private:
  Result<void> keep_monitoring(const Wanted& wanted) {
    const DropMonitor::Kinds kinds{wanted.software != "none", wanted.hardware != "none"};
    if (kinds == DropMonitor::Kinds()) {
      return failure(Cause::unsupported, "{} and {} are both none", kSoftware.key, kHardware.key);
    }
    if (monitor_ && monitor_->kinds() == kinds) {
      restarts_ += TRY(monitor_->revive()) ? 1 : 0;
      return {};
    }
    monitor_.reset();
    rest_ = TRY(sys::Timer::open());
    is_resting_ = false;
    monitor_ = TRY(DropMonitor::start(kinds));
    last_losses_ = TRY(monitor_->losses());
    return {};
  }

  Result<void> count_losses() {
    const DropMonitor::Losses losses = TRY(monitor_->losses());
    lost_.in_kernel += losses.in_kernel - last_losses_.in_kernel;
    lost_.in_socket += static_cast<uint32_t>(losses.in_socket - last_losses_.in_socket);
    last_losses_ = losses;
    return {};
  }

  std::unique_ptr<DropMonitor> monitor_;
  size_t allowance_ = 0;  // alerts that may still be read before the next pass
  sys::Timer rest_;
  bool is_resting_ = false;
  Ledger ledger_;
  uint64_t restarts_ = 0;
  DropMonitor::Losses lost_;
  DropMonitor::Losses last_losses_;
};

constexpr const Option* kOptions[] = {&kSoftware, &kHardware, &kMaxFlows, &kAlertsPerSecond};

}  // namespace

Result<void> check_traffic(std::string_view word) {
  constexpr std::string_view kChoices[] = {"roce", "all", "none"};
  return check_choice(word, kChoices);
}

constexpr CollectorType kType{
    .name = "drops",
    .summary = "The packets that this machine dropped, from the kernel's drop monitor.",
    .on_by_default = false,
    .metrics = kMetrics,
    .options = kOptions,
    .sources = one_source<Drops>,
};

}  // namespace fabricscope::drops
