#include "collectors/drops/ledger.hpp"

#include "collectors/drops/metrics.hpp"
#include "collectors/drops/reasons.hpp"

namespace fabricscope::drops {
namespace {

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

}  // namespace

void Ledger::take(const sys::DropAlert& alert, Instant now) {
  if (is_no_loss(alert)) {
    ++delivered_;
    return;
  }
  const packet::Headers headers = headers_of(alert);
  if (!headers.is_roce() && (alert.is_hardware ? wanted_.hardware : wanted_.software) != "all") {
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
  if (headers.is_roce() && headers.ip) {
    by_flow_.add({port, reason, headers.ip->source, headers.ip->destination},
                 {"other", reason, {}, {}}, wanted_.max_flows, now);
  }
}

void Ledger::emit(Instant now, Batch& batch) {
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
  batch.add(metric("fabric_drop_monitor_overflow_total"), {"ports"}, by_port_.folded());
  batch.add(metric("fabric_drop_monitor_overflow_total"), {"flows"}, by_flow_.folded());
  batch.add(metric("fabric_drop_monitor_overflow_total"), {"records"}, recent_.displaced());
}

}  // namespace fabricscope::drops
