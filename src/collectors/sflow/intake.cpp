#include "collectors/sflow/intake.hpp"

namespace fabricscope::sflow {
namespace {

Ends ends_of(const packet::Headers& headers) {
  return {headers.ip->source, headers.ip->destination};
}

// An agent that does not know its rate sends 0. The packet stands for itself at the least.
uint32_t weight_of(const FlowSample& sample) {
  return std::max(sample.sampling_rate, 1U);
}

packet::Headers headers_of(const PacketRecords& records) {
  return records.header ? records.header->decode() : packet::Headers();
}

}  // namespace

Ledger::Intake::Intake(Ledger& ledger, Switch& sender, const Header& header, Instant now,
                       WallTime wall)
    : ledger_(ledger), switch_(sender), now_(now), wall_(wall) {
  ++switch_.datagrams;
  if (switch_.name.id != kOther) follow(header);
}

void Ledger::Intake::follow(const Header& header) {
  auto& sub_agents = switch_.sub_agents;
  if (sub_agents.size() == kMostSubAgents && !sub_agents.contains(header.sub_agent)) {
    ++ledger_.sub_agent_overflows_;
    return;
  }
  sub_agent_ = &sub_agents[header.sub_agent];
  switch (sub_agent_->sequence.follow(header, now_)) {
    case Sequence::Arrival::in_order: break;
    case Sequence::Arrival::late: is_late_ = true; [[fallthrough]];
    case Sequence::Arrival::repeated: ++switch_.out_of_order; break;
    case Sequence::Arrival::restart:
      ++switch_.restarts;
      sub_agent_->drops_held_back.clear();
      sub_agent_->samples_held_back.clear();
      break;
  }
}

// Null past a limit.
Claim* Ledger::Intake::claim_of(Claims SubAgent::* kind, const DataSource& source,
                                uint32_t first_total) {
  if (sub_agent_ == nullptr) return nullptr;
  Claims& claims = sub_agent_->*kind;
  auto known = claims.find(source);
  if (known == claims.end()) {
    if (!ledger_.source_quota_.admit()) return nullptr;
    known = claims.emplace(source, Claim{.total = first_total}).first;
  }
  known->second.heard = now_;
  return &known->second;
}

void Ledger::Intake::operator()(const FlowSample& sample) {
  // A port's first sample may come at any time, and what it held back before is no news.
  if (is_counted(sample.held_back)) {
    Claim* claim = claim_of(&SubAgent::samples_held_back, sample.source, sample.held_back);
    if (claim != nullptr) switch_.samples_held_back += claim->rise_to(sample.held_back);
  }
  const PacketRecords& records = sample.records;
  const packet::Headers headers = headers_of(records);
  Port& input = port(sample.input.if_index());
  Port* output = sample.output.if_index() != 0 ? &port(sample.output.if_index()) : nullptr;
  add_traffic(sample, headers, input, output);

  if (records.queue_depth_bytes && is_counted(*records.queue_depth_bytes)) {
    (output != nullptr ? *output : port(0)).queue_depth.add(*records.queue_depth_bytes);
  }
  if (records.transit_ns && is_counted(*records.transit_ns)) {
    (output != nullptr ? *output : port(0)).transit_delay.add(*records.transit_ns / 1e9);
  }
  if (sample.output.format == Interface::kDropped) {
    drops_at(input, sample.output.value).sampled += weight_of(sample);
    remember({.origin = drops::Origin::sampled,
              .reason = sample.output.value,
              .switch_port = input.name.label,
              .input_port = input.name.label,
              .sampling_rate = weight_of(sample),
              .headers = headers},
             records);
  }
}

// A sample tells of two ports. Where a switch samples both on the way in and on the way out, each
// packet has two chances, so a port that takes its own samples is credited with no others.
void Ledger::Intake::add_traffic(const FlowSample& sample, const packet::Headers& headers,
                                 Port& input, Port* output) {
  const bool on_the_way_out = output != nullptr && sample.source.type == DataSource::kPort &&
                              sample.source.index == sample.output.value &&
                              sample.source.index != sample.input.if_index();
  RoceTraffic& here = on_the_way_out ? output->transmitted : input.received;
  here.sampled_here = now_;
  if (!headers.is_roce()) return;

  const uint64_t packets = weight_of(sample);
  const uint64_t bytes = packets * sample.records.header->frame_length;
  const auto credit = [&](RoceTraffic& traffic) {
    if (&traffic != &here && traffic.sampled_here) return false;
    traffic.bytes += bytes;
    traffic.packets += packets;
    if (headers.congestion_experienced()) traffic.marked += packets;
    if (headers.roce && headers.roce->is_cnp()) traffic.cnps += packets;
    if (headers.roce && headers.roce->is_nak()) traffic.naks += packets;
    return true;
  };
  if (output != nullptr) credit(output->transmitted);
  if (credit(input.received)) {
    input.flows.at(ends_of(headers), ledger_.flow_quota_, now_).count += bytes;
  }
}

void Ledger::Intake::operator()(const CounterSample& sample) {
  // Readings cannot be summed into "other", and older ones would look like a reset.
  if (switch_.name.id == kOther || is_late_) return;
  // A host's agent describes its virtual machines and containers with the same records.
  if (sample.source.type == DataSource::kLogicalEntity) return;
  if (sample.host_name && switch_.name.learn(*sample.host_name)) {
    ledger_.aliases_.label_switch(switch_.name);
  }

  uint32_t if_index = sample.source.type == DataSource::kPort ? sample.source.index : 0;
  if (sample.port) if_index = sample.port->if_index;
  if (if_index == 0) return;
  Port& polled = port(if_index);
  if (polled.name.id == kOther) return;
  if (sample.port_name && polled.name.learn(*sample.port_name)) {
    ledger_.aliases_.label_port(switch_.name, polled.name);
  }
  polled.readings.update(sample, now_);
}

void Ledger::Intake::operator()(const DropNotification& notification) {
  if (notification.held_back != 0 && is_counted(notification.held_back)) {
    Claim* claim = claim_of(&SubAgent::drops_held_back, notification.source, 0);
    if (claim != nullptr) switch_.drops_held_back += claim->rise_to(notification.held_back);
  }
  const uint32_t input = notification.input.if_index();
  const uint32_t output = notification.output.if_index();
  const Port& place = port(output != 0 ? output : input);
  const packet::Headers headers = headers_of(notification.records);

  Drops& drops = drops_at(place, notification.reason);
  ++drops.notified;
  if (headers.is_roce()) ++drops.flows.at(ends_of(headers), ledger_.drops_.flow_quota, now_).count;

  const std::string_view label = place.name.label;
  const auto other_end = [&]() -> std::string_view { return port(input).name.label; };
  remember({.origin = drops::Origin::notified,
            .reason = notification.reason,
            .switch_port = label,
            .input_port = output == 0  ? label
                          : input != 0 ? other_end()
                                       : "",
            .output_port = output != 0 ? label : "",
            .headers = headers},
           notification.records);
}

void Ledger::Intake::remember(drops::Drop drop, const PacketRecords& records) {
  drop.switch_name = switch_.name.label;
  drop.queue = records.queue;
  drop.kernel_reason = records.kernel_reason.value_or("");
  drop.function = records.function.value_or("");
  if (records.header) drop.packet_bytes = records.header->frame_length;
  if (records.trap) {
    drop.trap_group = records.trap->group;
    drop.trap = records.trap->name;
  }
  std::string acl_number;
  if (records.acl) {
    if (records.acl->name.empty()) acl_number = std::to_string(records.acl->number);
    drop.acl = acl_number.empty() ? records.acl->name : acl_number;
  }
  ledger_.recent_.add(drop, now_, wall_);
}

}  // namespace fabricscope::sflow
