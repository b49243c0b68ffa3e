#include "cli/sflow_report.hpp"

#include "cli/json.hpp"
#include "fabricscope/text.hpp"
#include "formats/drop_reasons.hpp"

// Both forms are made from one tree, so that the text shows all that the JSON does.

namespace fabricscope::cli {
namespace {

using namespace sflow;

Json counted(auto count) {
  return is_counted(count) ? Json(count) : Json();
}

Json scaled(uint32_t reading, double per_unit) {
  return is_counted(reading) ? Json(reading / per_unit) : Json();
}

Json json_of(uint32_t number) {
  return number;
}

Json json_of(std::string_view text) {
  return printable(text);
}

Json json_of(const packet::Vlan& vlan) {
  return {{"id", vlan.id}, {"priority", vlan.priority}};
}

Json json_of(const packet::Ethernet& frame) {
  return {{"source", packet::text_of(frame.source)},
          {"destination", packet::text_of(frame.destination)},
          {"ether_type", frame.ether_type}};
}

Json json_of(const packet::Ip& ip) {
  return {{"source", ip.source.text()},
          {"destination", ip.destination.text()},
          {"protocol", packet::protocol_name(ip.protocol)},
          {"ttl", ip.ttl},
          {"dscp", ip.dscp},
          {"ecn", ip.ecn},
          {"fragment", ip.is_fragment}};
}

Json json_of(const packet::Vxlan& tunnel) {
  Json out{{"vni", tunnel.vni}};
  out.update(json_of(tunnel.outer));
  return out;
}

Json json_of(const packet::Transport& transport) {
  Json out{{"source_port", transport.source_port},
           {"destination_port", transport.destination_port}};
  if (transport.tcp_flags) out["tcp_flags"] = *transport.tcp_flags;
  return out;
}

Json json_of(const packet::Roce& roce) {
  Json out{{"operation", roce.operation()},
           {"opcode", roce.opcode},
           {"destination_queue_pair", roce.destination_queue_pair},
           {"sequence", roce.sequence},
           {"partition_key", roce.partition_key}};
  if (roce.is_nak()) out["nak"] = roce.nak();
  return out;
}

Json json_of(const SampledHeader& header) {
  return {{"protocol", header.protocol},
          {"frame_bytes", header.frame_length},
          {"stripped_bytes", header.stripped},
          {"sampled_bytes", header.bytes.size()}};
}

Json json_of(const Vlans& vlans) {
  return {{"input_vlan", counted(vlans.input_vlan)},
          {"input_priority", counted(vlans.input_priority)},
          {"output_vlan", counted(vlans.output_vlan)},
          {"output_priority", counted(vlans.output_priority)}};
}

Json json_of(const Acl& acl) {
  constexpr std::array kDirections = {"unknown", "ingress", "egress"};
  return {{"number", acl.number},
          {"name", printable(acl.name)},
          {"direction", kDirections[acl.direction < kDirections.size() ? acl.direction : 0]}};
}

Json json_of(const Trap& trap) {
  return {{"group", printable(trap.group)}, {"name", printable(trap.name)}};
}

Json json_of(const PortCounters::Way& way) {
  return {{"bytes", counted(way.octets)},        {"unicast", counted(way.unicast)},
          {"multicast", counted(way.multicast)}, {"broadcast", counted(way.broadcast)},
          {"discards", counted(way.discards)},   {"errors", counted(way.errors)}};
}

Json json_of(const PortCounters& port) {
  return {{"if_index", port.if_index},
          {"type", port.type},
          {"speed_bits_per_second", counted(port.speed_bits_per_second)},
          {"duplex", port.duplex},
          {"enabled", port.is_enabled()},
          {"up", port.is_up()},
          {"promiscuous", counted(port.promiscuous)},
          {"unknown_protocols", counted(port.unknown_protocols)},
          {"receive", json_of(port.in)},
          {"transmit", json_of(port.out)}};
}

Json json_of(const EthernetCounters& counters) {
  return {{"alignment_errors", counted(counters.alignment_errors)},
          {"fcs_errors", counted(counters.fcs_errors)},
          {"single_collisions", counted(counters.single_collisions)},
          {"multiple_collisions", counted(counters.multiple_collisions)},
          {"sqe_test_errors", counted(counters.sqe_test_errors)},
          {"deferred_transmissions", counted(counters.deferred_transmissions)},
          {"late_collisions", counted(counters.late_collisions)},
          {"excessive_collisions", counted(counters.excessive_collisions)},
          {"mac_transmit_errors", counted(counters.mac_transmit_errors)},
          {"carrier_sense_errors", counted(counters.carrier_sense_errors)},
          {"frames_too_long", counted(counters.frames_too_long)},
          {"mac_receive_errors", counted(counters.mac_receive_errors)},
          {"symbol_errors", counted(counters.symbol_errors)}};
}

Json json_of(const Optics::Light& light) {
  return {{"power_watts", scaled(light.microwatts, 1e6)},
          {"least_watts", scaled(light.least_microwatts, 1e6)},
          {"most_watts", scaled(light.most_microwatts, 1e6)},
          {"wavelength_nanometers", counted(light.nanometres)}};
}

Json json_of(const Optics& optics) {
  Json lanes = Json::array();
  for (const Optics::Lane& lane : optics.lanes()) {
    lanes.push_back({{"lane", lane.index},
                     {"bias_amperes", scaled(lane.bias_microamperes, 1e6)},
                     {"transmit", json_of(lane.transmit)},
                     {"receive", json_of(lane.receive)}});
  }
  return {{"module_id", optics.module_id},
          {"module_lanes", optics.module_lanes},
          {"voltage_volts", scaled(optics.millivolts, 1e3)},
          {"temperature_celsius", optics.millicelsius / 1e3},
          {"lanes", std::move(lanes)}};
}

Json json_of(const PfcCounters& pfc) {
  return {{"frames_sent", counted(pfc.requests)},
          {"frames_received", counted(pfc.indications)},
          {"pause_seconds", scaled(pfc.pause_microseconds, 1e6)},
          {"storms_detected", counted(pfc.storms_detected)},
          {"storms_restored", counted(pfc.storms_restored)}};
}

// What was not sent has no key.
void put(Json& out, const char* key, const auto& record) {
  if (record) out[key] = json_of(*record);
}

void put_records(Json& out, const PacketRecords& records) {
  put(out, "queue", records.queue);
  put(out, "queue_depth_bytes", records.queue_depth_bytes);
  if (records.transit_ns) out["transit_delay_seconds"] = scaled(*records.transit_ns, 1e9);
  put(out, "kernel_reason", records.kernel_reason);
  put(out, "function", records.function);
  put(out, "trap", records.trap);
  put(out, "acl", records.acl);
  put(out, "vlans", records.vlans);
  put(out, "header", records.header);
  if (!records.header) return;
  const packet::Headers headers = records.header->decode();
  if (headers.ethernet) {
    put(out, "ethernet", headers.ethernet);
    put(out, "vlan", headers.ethernet->vlan);
    put(out, "inner_vlan", headers.ethernet->inner_vlan);
  }
  put(out, "vxlan", headers.vxlan);
  put(out, "ip", headers.ip);
  put(out, "transport", headers.transport);
  put(out, "roce", headers.roce);
}

void put_reason(Json& out, uint32_t code) {
  out["reason"] = drop_reason_name(code);
  out["reason_code"] = code;
}

Json port_of(const Interface& interface) {
  return interface.format == Interface::kSingle ? Json(interface.value) : Json();
}

Json begin_sample(const char* type, uint32_t sequence, const DataSource& source) {
  return {{"type", type},
          {"sequence", sequence},
          {"source_type", source.type},
          {"source_index", source.index}};
}

Json json_of(const FlowSample& sample) {
  Json out = begin_sample("flow", sample.sequence, sample.source);
  out.update({{"sampling_rate", sample.sampling_rate},
              {"pool", sample.pool},
              {"held_back", sample.held_back},
              {"input", port_of(sample.input)},
              {"output", port_of(sample.output)}});
  if (sample.output.format == Interface::kDropped) put_reason(out, sample.output.value);
  if (sample.output.format == Interface::kSeveral) out["output_count"] = sample.output.value;
  put_records(out, sample.records);
  return out;
}

Json json_of(const DropNotification& notification) {
  Json out = begin_sample("drop", notification.sequence, notification.source);
  out.update({{"held_back", notification.held_back},
              {"input", port_of(notification.input)},
              {"output", port_of(notification.output)}});
  put_reason(out, notification.reason);
  put_records(out, notification.records);
  return out;
}

Json json_of(const CounterSample& sample) {
  Json out = begin_sample("counters", sample.sequence, sample.source);
  put(out, "host_name", sample.host_name);
  put(out, "port_name", sample.port_name);
  put(out, "port", sample.port);
  put(out, "ethernet", sample.ethernet);
  put(out, "pfc", sample.pfc);
  put(out, "optics", sample.optics);
  return out;
}

Json json_of(Datagram& datagram, const capture::Packet* carrier) {
  Json out;
  if (carrier != nullptr) {
    out["packet"] = carrier->number;
    if (carrier->seconds) out["timestamp_seconds"] = *carrier->seconds;
    out["sender"] = carrier->headers.ip->source.text();
  }
  const Header& header = *datagram.header();
  out.update({{"agent", header.agent ? Json(header.agent.text()) : Json()},
              {"sub_agent", header.sub_agent},
              {"sequence", header.sequence},
              {"uptime_seconds", header.uptime_ms / 1e3},
              {"samples", Json::array()}});
  while (const AnySample* sample = datagram.next()) {
    out["samples"].push_back(std::visit([](const auto& each) { return json_of(each); }, *sample));
  }
  if (datagram.unknown_samples() > 0) out["skipped_samples"] = datagram.unknown_samples();
  if (datagram.unknown_records() > 0) out["skipped_records"] = datagram.unknown_records();
  if (const auto defect = datagram.defect()) out["defect"] = name_of(*defect);
  return out;
}

std::string word_for(const Json& value) {
  if (value.is_null()) return "-";
  const auto* text = value.get_ptr<const std::string*>();
  const bool is_plain =
      text != nullptr && !text->empty() && text->find_first_of(" \"") == text->npos;
  return is_plain ? *text : value.dump();
}

// A line of an object's plain values, and below it those of the objects in it.
void write_outline(std::string& out, std::string_view title, const Json& object, size_t depth) {
  const bool is_sample = title == "samples";
  out.append(2 * depth, ' ').append(is_sample ? word_for(object["type"]) : title);
  for (auto item = object.begin(); item != object.end(); ++item) {
    if (item->is_primitive() && !(is_sample && item.key() == "type")) {
      out += fmt::format(" {}={}", item.key(), word_for(*item));
    }
  }
  out += '\n';
  for (auto item = object.begin(); item != object.end(); ++item) {
    if (item->is_object()) write_outline(out, item.key(), *item, depth + 1);
    if (!item->is_array()) continue;
    for (const Json& each : *item) write_outline(out, item.key(), each, depth + 1);
  }
}

}  // namespace

std::string sflow_report(Datagram& datagram, const capture::Packet* carrier, bool json) {
  const Json tree = json_of(datagram, carrier);
  if (json) return tree.dump();
  std::string text;
  write_outline(text, "datagram", tree, 0);
  return text;
}

}  // namespace fabricscope::cli
