#include "collectors/sflow/tables.hpp"
#include "formats/drop_reasons.hpp"

namespace fabricscope::sflow {
namespace {

// As AnySample lists them.
constexpr std::array<std::string_view, 3> kSampleKinds = {"flow", "counters", "drop"};

uint64_t unnamed_ports(Switch& each) {
  uint64_t count = 0;
  each.ports.for_each([&](const uint32_t* if_index, const Port& port) {
    const auto& [id, given, label] = port.name;
    if (if_index != nullptr && *if_index != 0 && label == id && given != id) ++count;
  });
  return count;
}

void add_switch(Switch& each, bool is_folded, Batch& batch) {
  const Batch::Labels here = {each.name.label};
  batch.add(metric("fabric_sflow_datagrams_total"), here, each.datagrams);
  if (!is_folded) {
    batch.add(metric("fabric_sflow_lost_datagrams_total"), here, each.lost);
    batch.add(metric("fabric_sflow_out_of_order_datagrams_total"), here, each.out_of_order);
    batch.add(metric("fabric_sflow_restarts_total"), here, each.restarts);
    batch.add(metric("fabric_sflow_samples_held_back_total"), here, each.samples_held_back);
    // The first brings all since the agent started, which after a 0 would look like a burst.
    if (const auto [flows, polls, notifications] = each.samples; notifications > 0) {
      batch.add(metric("fabric_switch_drops_held_back_total"), here, each.drops_held_back);
    }
    batch.add(metric("fabric_switch_unnamed_ports"), here, unnamed_ports(each));
    batch.add(metric("fabric_switch_info"), {each.name.label, each.name.id, each.name.given}, 1);
  }
  for (size_t kind = 0; kind < kSampleKinds.size(); ++kind) {
    batch.add(metric("fabric_sflow_samples_total"), {each.name.label, kSampleKinds[kind]},
              each.samples[kind]);
  }
}

// Calls `add` with the two addresses and the count of each.
void for_each_flow(Flows& flows, const auto& add) {
  flows.for_each([&](const Ends* ends, const Tally& tally) {
    if (ends == nullptr) return add(kOther, kOther, tally.count);
    add(ends->source.text(), ends->destination.text(), tally.count);
  });
}

void add_drops(std::string_view name, std::string_view port, std::string_view reason, Drops& drops,
               Batch& batch) {
  const Batch::Labels labels = {name, port, reason};
  if (drops.notified > 0) batch.add(metric("fabric_switch_drops_total"), labels, drops.notified);
  if (drops.sampled > 0) {
    batch.add(metric("fabric_switch_sampled_drops_total"), labels, drops.sampled);
  }
  for_each_flow(drops.flows, [&](std::string_view from, std::string_view to, uint64_t count) {
    batch.add(metric("fabric_switch_flow_drops_total"), {name, port, reason, from, to}, count);
  });
}

void add_roce(Batch::Labels labels, const RoceTraffic& traffic, Batch& batch) {
  if (traffic.packets == 0) return;
  batch.add(metric("fabric_switch_roce_bytes_total"), labels, traffic.bytes);
  batch.add(metric("fabric_switch_roce_packets_total"), labels, traffic.packets);
  batch.add(metric("fabric_switch_roce_ecn_marked_packets_total"), labels, traffic.marked);
  batch.add(metric("fabric_switch_roce_cnp_packets_total"), labels, traffic.cnps);
  batch.add(metric("fabric_switch_roce_nak_packets_total"), labels, traffic.naks);
}

void add_port(std::string_view name, Port& port, Batch& batch) {
  const auto& [if_index, given, label] = port.name;
  if (!if_index.empty() && if_index != kOther) {
    batch.add(metric("fabric_switch_port_info"), {name, label, if_index, given}, 1);
  }
  port.readings.add_counters(batch, name, label);
  add_roce({name, label, "receive"}, port.received, batch);
  add_roce({name, label, "transmit"}, port.transmitted, batch);
}

void add_flows(std::string_view name, Port& port, Batch& batch) {
  for_each_flow(port.flows, [&](std::string_view from, std::string_view to, uint64_t bytes) {
    batch.add(metric("fabric_switch_flow_bytes_total"), {name, port.name.label, from, to}, bytes);
  });
}

void add_detail(std::string_view name, Port& port, Batch& batch) {
  const std::array<std::string_view, 2> labels = {name, port.name.label};
  const auto add = [&](const Metric& declared, const auto& observed) {
    if (std::ranges::max(observed.counts) == 0) return;
    batch.add_histogram(declared, labels, observed.counts, observed.sum);
  };
  add(metric("fabric_switch_queue_depth_bytes"), port.queue_depth);
  add(metric("fabric_switch_transit_delay_seconds"), port.transit_delay);
  port.readings.add_optics(batch, name, port.name.label);
}

// Weighs a growing batch as the text of a page. A sender chooses the names and how many records a
// port has, so the limits on ports and flows alone would allow a page of hundreds of megabytes.
class Scale {
 public:
  static constexpr size_t kMostBytes = 32 << 20;

  explicit Scale(const Batch& batch) : batch_(batch) {}

  bool has_room() {
    constexpr size_t kValueBytes = 24;
    for (const Sample& sample : batch_.samples().subspan(weighed_)) {
      bytes_ += batch_.values(sample).size() *
                (sample.metric->name.size() + sample.labels_size + kValueBytes);
    }
    weighed_ = batch_.samples().size();
    return bytes_ < kMostBytes;
  }

 private:
  const Batch& batch_;
  size_t weighed_ = 0;
  size_t bytes_ = 0;
};

}  // namespace

void add_series(Switches& switches, DropTable& drops, Batch& batch) {
  switches.for_each([&](const packet::Address* agent, Switch& each) {
    add_switch(each, agent == nullptr, batch);
  });
  Scale scale(batch);
  drops.for_each([&](std::string_view name, std::string_view port, uint32_t reason, Drops& each) {
    if (scale.has_room()) add_drops(name, port, drop_reason_name(reason), each, batch);
  });
  for (const auto add : {add_port, add_flows, add_detail}) {
    switches.for_each([&](const packet::Address* /*agent*/, Switch& each) {
      each.ports.for_each([&](const uint32_t* /*if_index*/, Port& port) {
        if (scale.has_room()) add(each.name.label, port, batch);
      });
    });
  }
  if (scale.has_room()) return;
  batch.report(failure(Cause::limit, "more than {} MiB of series; the rest are left out",
                       Scale::kMostBytes >> 20));
}

}  // namespace fabricscope::sflow
