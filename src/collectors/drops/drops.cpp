#include "collectors/drops/drops.hpp"

#include <map>

#include "collectors/drops/metrics.hpp"
#include "collectors/drops/ports.hpp"
#include "collectors/drops/reasons.hpp"
#include "collectors/drops/recent.hpp"
#include "inventory/netdevs.hpp"

namespace fabricscope::drops {
namespace {

using sys::DropMonitor;

constexpr size_t kMostPortSeries = 512;
constexpr Duration kLinger = 1h;

// Counts under a bounded number of keys. One that has stood still for kLinger makes room.
template <class Key>
class Counts {
 public:
  struct Count {
    uint64_t value = 0;
    Instant moved;
  };

  void add(const Key& key, const Key& other, size_t limit, Instant now) {
    const bool fits = counts_.size() < limit || counts_.contains(key);
    Count& count = counts_[fits ? key : other];
    count = {count.value + 1, now};
    folded_ += fits ? 0 : 1;
  }

  const std::map<Key, Count>& current(Instant now) {
    std::erase_if(counts_, [&](const auto& entry) { return now - entry.second.moved > kLinger; });
    return counts_;
  }
  uint64_t folded() const { return folded_; }

 private:
  std::map<Key, Count> counts_;
  uint64_t folded_ = 0;
};

// A tunnel's netdev has no link header, and then the kernel's protocol is not where Ethernet's is.
packet::Headers headers_of(const sys::DropAlert& alert) {
  const packet::Headers framed = packet::decode_ethernet(alert.start);
  const bool is_ip =
      alert.ether_type == packet::kEtherTypeIpv4 || alert.ether_type == packet::kEtherTypeIpv6;
  if (framed.ip || !is_ip || (framed.ethernet && framed.ethernet->ether_type == alert.ether_type)) {
    return framed;
  }
  return packet::decode_ip(alert.start);
}

class Drops : public Collector {
 public:
  Result<void> collect(const Context& context, Batch& batch) override {
    const Settings& settings = context.settings;
    TRY(require_live_netdevs(context.inventory));
    wanted_ = {settings.get(kSoftware), settings.get(kHardware)};
    max_flows_ = settings.get(kMaxFlows);
    allowance_ = std::max<uint64_t>(
        1, settings.get(kAlertsPerSecond) * (settings.get(kInterval) / 1ms) / 1000);
    ports_ = Ports(context.inventory.sysfs);

    if (const Result<void> running = keep_monitoring(); !running) {
      monitor_.reset();
      return running;
    }
    TRY(count_losses());
    emit(context.clock.now(), batch);
    return {};
  }

  int descriptor() const override {
    return monitor_ && allowance_ > 0 ? monitor_->descriptor() : -1;
  }

  void wake(const Context& context) override {
    const Instant now = context.clock.now();
    allowance_ -=
        monitor_->read(allowance_, [&](const sys::DropAlert& alert) { take(alert, now); });
  }

 private:
  struct Wanted {
    std::string software;
    std::string hardware;
  };

  Result<void> keep_monitoring() {
    const DropMonitor::Kinds kinds{wanted_.software != "none", wanted_.hardware != "none"};
    if (kinds == DropMonitor::Kinds()) {
      return failure(Cause::unsupported, "{} and {} are both none", kSoftware.key, kHardware.key);
    }
    if (monitor_ && monitor_->kinds() == kinds) {
      restarts_ += TRY(monitor_->revive()) ? 1 : 0;
      return {};
    }
    monitor_.reset();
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

  void take(const sys::DropAlert& alert, Instant now) {
    if (is_no_loss(alert)) {
      ++delivered_;
      return;
    }
    const packet::Headers headers = headers_of(alert);
    if (!headers.roce && (alert.is_hardware ? wanted_.hardware : wanted_.software) != "all") {
      ++not_roce_;
      return;
    }
    const std::string port(ports_.name_of(alert, headers));
    const Origin origin = alert.is_hardware ? Origin::hardware : Origin::software;
    const uint32_t reason = reason_of(alert);
    recent_.add({.origin = origin,
                 .reason = reason,
                 .switch_port = port,
                 .input_port = port,
                 .trap_group = alert.trap_group,
                 .trap = alert.trap,
                 .kernel_reason = alert.reason,
                 .function = alert.function,
                 .packet_bytes = alert.packet_bytes,
                 .headers = headers},
                now, alert.time);

    by_port_.add({origin, port, reason}, {origin, "other", reason}, kMostPortSeries, now);
    if (headers.roce && headers.ip) {
      by_flow_.add({port, reason, headers.ip->source, headers.ip->destination},
                   {"other", reason, {}, {}}, max_flows_, now);
    }
  }

  void emit(Instant now, Batch& batch) {
    for (const auto& [key, count] : by_port_.current(now)) {
      const auto& [origin, port, reason] = key;
      batch.add(metric("fabric_kernel_drops_total"),
                {name_of(origin), port, drop_reason_name(reason)}, count.value);
    }
    for (const auto& [key, count] : by_flow_.current(now)) {
      const auto& [port, reason, source, destination] = key;
      batch.add(metric("fabric_kernel_flow_drops_total"),
                {port, drop_reason_name(reason), source ? source.text() : "other",
                 destination ? destination.text() : "other"},
                count.value);
    }
    recent_.emit(now, batch);

    batch.add(metric("fabric_drop_monitor_ignored_total"), {"delivered"}, delivered_);
    batch.add(metric("fabric_drop_monitor_ignored_total"), {"not_roce"}, not_roce_);
    batch.add(metric("fabric_drop_monitor_lost_total"), {"kernel"}, lost_.in_kernel);
    batch.add(metric("fabric_drop_monitor_lost_total"), {"socket"}, lost_.in_socket);
    batch.add(metric("fabric_drop_monitor_overflow_total"), {"ports"}, by_port_.folded());
    batch.add(metric("fabric_drop_monitor_overflow_total"), {"flows"}, by_flow_.folded());
    batch.add(metric("fabric_drop_monitor_overflow_total"), {"records"}, recent_.displaced());
    batch.add(metric("fabric_drop_monitor_restarts_total"), {}, restarts_);
  }

  std::unique_ptr<DropMonitor> monitor_;
  Wanted wanted_;
  size_t max_flows_ = 0;
  size_t allowance_ = 0;  // alerts that may still be read before the next pass
  Ports ports_;

  Recent recent_;
  Counts<std::tuple<Origin, std::string, uint32_t>> by_port_;
  Counts<std::tuple<std::string, uint32_t, packet::Address, packet::Address>> by_flow_;
  uint64_t delivered_ = 0;
  uint64_t not_roce_ = 0;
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
