// Counters of errors, loss and congestion that rise faster than they should.
#include <algorithm>

#include "diagnose/checks/options.hpp"
#include "diagnose/checks/words.hpp"

namespace fabricscope::diagnose {
namespace {

// So many in a period. A window that is shorter must hold as many all the same: one error in two
// seconds does not prove 1,800 an hour.
struct Rate {
  const Threshold* threshold = nullptr;
  Duration period = 1s;
  double fixed = 0;  // without a threshold
};

struct Limits {
  std::optional<Rate> warning;
  std::optional<Rate> critical{};
  const Threshold* share = nullptr;  // of the packets in that direction, which it must exceed too
  std::string_view packets{};
};

constexpr std::string_view kSent = "fabric_rdma_transmit_packets_total";
constexpr std::string_view kReceived = "fabric_rdma_receive_packets_total";
constexpr Rate kAny{};
constexpr Rate kAFew{.period = 1h, .fixed = 2};
constexpr Rate kManyPerSecond{.fixed = 100};

constexpr Limits kDamage{Rate{&kErrorsWarning}, Rate{&kErrorsCritical}};
constexpr Limits kFatal{kAny, kAny};
constexpr Limits kDropped{Rate{&kDiscards}};

struct CounterRule {
  std::string_view check;
  std::string_view metric;
  std::string_view noun;
  Limits limits;
};

// Within a check, the first counter that is over its limit speaks, and the rest are its symptoms.
constexpr CounterRule kCounterRules[] = {
    {"uncorrectable_blocks", "fabric_link_fec_uncorrectable_blocks_total",
     "Uncorrectable FEC blocks", kDamage},
    {"uncorrectable_blocks", "fabric_mlxlink_effective_errors_total", "Bit errors after FEC",
     kDamage},
    {"crc_errors", "fabric_link_crc_errors_total", "CRC errors", kDamage},
    {"crc_errors", "fabric_rdma_receive_errors_total", "Damaged packets (port_rcv_errors)",
     kDamage},
    {"symbol_errors", "fabric_link_symbol_errors_total", "Frames with symbol errors", kDamage},
    {"symbol_errors", "fabric_link_pcs_symbol_errors_total", "Symbol errors after FEC", kDamage},
    {"symbol_errors",
     "fabric_rdma_symbol_errors_total",
     "Symbol errors",
     {Rate{&kErrorsWarning}, Rate{&kSymbolErrorsPerHour, 1h}}},
    {"link_errors", "fabric_rdma_local_link_integrity_errors_total", "Link integrity errors",
     kFatal},
    {"link_errors", "fabric_rdma_excessive_buffer_overruns_total", "Excessive buffer overruns",
     kFatal},
    {"link_errors",
     "fabric_rdma_link_error_recoveries_total",
     "Link error recoveries",
     {Rate{&kErrorsWarning}, Rate{&kRecoveriesPerMinute, 1min}}},
    {"icrc_errors", "fabric_rdma_icrc_errors_total", "ICRC errors", {Rate{&kErrorsWarning}}},
    {"icrc_errors",
     "fabric_rdma_receive_remote_physical_errors_total",
     "Packets that an earlier hop marked as bad",
     {Rate{&kErrorsWarning}}},

    {"kernel_drops",
     "fabric_kernel_flow_drops_total",
     "RoCE packets that this node dropped",
     {kAFew}},
    {"out_of_buffer",
     "fabric_rdma_out_of_buffer_total",
     "Packets that found no receive buffer",
     {Rate{&kOutOfBuffer}}},
    {"discards", "fabric_link_receive_discards_total", "Frames discarded on arrival", kDropped},
    {"discards", "fabric_link_host_discards_total", "Frames discarded on the way to the host",
     kDropped},
    {"discards", "fabric_link_transmit_discards_total", "Frames discarded unsent", kDropped},
    {"discards", "fabric_rdma_receive_discards_total", "Packets discarded on arrival", kDropped},
    {"discards", "fabric_rdma_transmit_discards_total", "Packets discarded unsent", kDropped},
    {"retransmits",
     "fabric_rdma_sequence_naks_received_total",
     "Sequence NAKs for packets lost on the way out",
     {kAFew, {}, &kLossShare, kSent}},
    {"retransmits",
     "fabric_rdma_out_of_sequence_total",
     "Gaps from packets lost on the way in",
     {kAFew, {}, &kLossShare, kReceived}},
    {"retransmits",
     "fabric_rdma_ack_timeouts_total",
     "Acknowledgement timeouts",
     {Rate{&kTimeouts}}},
    {"retransmits",
     "fabric_rdma_retransmits_total",
     "Retransmissions",
     {Rate{&kTimeouts}, {}, &kLossShare, kSent}},
    {"retries_exceeded",
     "fabric_rdma_retries_exceeded_total",
     "Requests given up after every retry",
     {kAny}},
    {"retries_exceeded",
     "fabric_rdma_rnr_retries_exceeded_total",
     "Requests given up on a receiver that was not ready",
     {kAny}},
    {"cnp_rate",
     "fabric_rdma_cnp_handled_total",
     "Congestion notifications received",
     {kManyPerSecond, {}, &kCnpShare, kSent}},
    {"cnp_rate",
     "fabric_rdma_cnp_sent_total",
     "Congestion notifications sent",
     {kManyPerSecond, {}, &kCnpShare, kReceived}},
};

constexpr std::string_view kCleanTheCable =
    "Clean and reseat the cable at both ends. If the errors go on, replace the switch's module, "
    "then the cable, then this module.";

constexpr std::pair<std::string_view, std::string_view> kNextSteps[] = {
    {"uncorrectable_blocks", kCleanTheCable},
    {"crc_errors", kCleanTheCable},
    {"symbol_errors", kCleanTheCable},
    {"link_errors", kCleanTheCable},
    {"icrc_errors",
     "The damage was done before the last hop. Look for a link or a switch with errors on the "
     "path from the peers."},
    {"kernel_drops",
     "Look at this node's firewall, queueing and routes; /api/v1/drops has the packets."},
    {"out_of_buffer",
     "The receiving program posts its buffers too late. See whether its ranks are short of CPU."},
    {"discards", "See that PFC and ECN are on for RoCE's priority at both ends of the cable."},
    {"retransmits",
     "Packets are lost beyond this adapter. Read the drop and error counters of its switch port, "
     "then check the peers."},
    {"retries_exceeded", "A queue pair has broken. See whether its peer died or lost its link."},
    {"cnp_rate",
     "Senders are being slowed down. Look for incast or an overloaded uplink; `fabricscope top` "
     "shows this node's flows."},
};

// The files whose saturation hides something that is judged here or by link_flap.
constexpr std::string_view kErrorFiles[] = {
    "symbol_error",
    "link_error_recovery",
    "link_downed",
    "port_rcv_errors",
    "local_link_integrity_errors",
    "excessive_buffer_overrun_errors",
    "port_xmit_discards",
    "port_rcv_remote_physical_errors",
};

class CounterJudge {
 public:
  CounterJudge(const Expectations& expected, Report& report)
      : expected_(expected), report_(report) {}

  void judge(const PortView& port) {
    first_of_port_ = report_.findings.size();
    for (const CounterRule& rule : kCounterRules) {
      if (rule.metric.starts_with("fabric_link_") || rule.metric.starts_with("fabric_mlxlink_")) {
        for (const LinkView& link : port.links) apply(rule, link, link.place, port);
      } else {
        apply(rule, port, port.links.size() == 1 ? port.links.front().place : port.place, port);
      }
    }
  }

 private:
  bool exceeds(double rise, Duration span, const std::optional<Rate>& rate) const {
    if (!rate) return false;
    const double most = rate->threshold != nullptr ? rate->threshold->in(expected_) : rate->fixed;
    return rise > most * std::max(1.0, seconds(span) / seconds(rate->period));
  }

  void apply(const CounterRule& rule, const Readings& readings, const Place& place,
             const PortView& port) {
    const double rise = readings.rise(rule.metric).value_or(0);
    if (rise == 0) return;
    const Observation& counter = **std::ranges::max_element(
        readings.all(rule.metric), {}, [](const Observation* one) { return one->rise; });
    const auto& [warning, critical, share, packets] = rule.limits;
    const bool is_critical = exceeds(rise, counter.span, critical);
    if (!is_critical && !exceeds(rise, counter.span, warning)) return;
    const double carried = share != nullptr ? port.rise(packets).value_or(0) : 0;
    if (share != nullptr && rise <= share->in(expected_)*carried) return;

    const std::string_view reason = counter.label("reason");
    std::string evidence = rise_text(
        reason.empty() ? std::string(rule.noun) : fmt::format("{} ({})", rule.noun, reason),
        counter);
    if (carried >= rise) {
      evidence +=
          fmt::format(", {} of {} packets", percent_text(rise / carried), count_text(carried));
    } else {
      const std::string own = traffic_text(readings);
      evidence += own.empty() ? traffic_text(port) : own;
    }
    add(rule, is_critical ? Severity::critical : Severity::warning, place, port, evidence);
  }

  void add(const CounterRule& rule, Severity severity, const Place& place, const PortView& port,
           const std::string& evidence) {
    for (Finding& earlier : std::span(report_.findings).subspan(first_of_port_)) {
      if (earlier.check != rule.check || (earlier.place != place && place != port.place)) continue;
      earlier.severity = std::max(earlier.severity, severity);
      return earlier.symptoms.push_back(evidence);
    }
    const auto* step =
        std::ranges::find(kNextSteps, rule.check, [](auto& row) { return row.first; });
    report_.add({std::string(rule.check), severity, place, evidence, std::string(step->second)});
  }

  const Expectations& expected_;
  Report& report_;
  size_t first_of_port_ = 0;
};

static_assert(std::ranges::all_of(kCounterRules, [](const CounterRule& rule) {
  return std::ranges::count(kNextSteps, rule.check, [](auto& row) { return row.first; }) == 1;
}));

void judge_saturation(const PortView& port, Report& report) {
  std::string files;
  for (const Observation* flag : port.all("fabric_rdma_counter_saturated")) {
    if (flag->last.real() != 1) continue;
    const std::string_view file = flag->label("counter");
    if (std::ranges::count(kErrorFiles, file) > 0) {
      files += fmt::format("{}{}", files.empty() ? "" : ", ", file);
    } else {
      report.omit({"saturated_counter", port.place,
                   fmt::format("{} is stuck at its maximum, but no check rests on it", file)});
    }
  }
  if (files.empty()) return;
  report.add({"saturated_counter", Severity::warning, port.place,
              fmt::format("Stuck at the maximum, and so hiding new errors: {}", files),
              fmt::format("Save a snapshot, clear the counters with `perfquery -R -C {} -P {}`, "
                          "and check again.",
                          port.place.device, port.place.port)});
}

}  // namespace

void counter_rules(const NodeView& node, const Expectations& expected, Report& report) {
  CounterJudge judge(expected, report);
  for (const PortView& port : node.ports()) {
    judge.judge(port);
    judge_saturation(port, report);
  }
}

}  // namespace fabricscope::diagnose
