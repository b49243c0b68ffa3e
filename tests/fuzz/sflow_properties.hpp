// sFlow datagrams, the packets that they sample, and captures of them.
#pragma once

#include "collectors/sflow/ledger.hpp"
#include "collectors/sflow/sflow.hpp"
#include "formats/capture.hpp"
#include "properties.hpp"

namespace fabricscope::fuzz {

inline void check_packet(packet::Bytes bytes) {
  for (const auto decode : {packet::decode_ethernet, packet::decode_ip}) {
    const packet::Headers found = decode(bytes);
    demand(found.length <= bytes.size(), "headers end within the packet");
    demand(!found.roce || found.transport, "RoCE comes with UDP");
    demand((!found.transport && !found.vxlan) || found.ip, "UDP and TCP come with IP");
    const packet::Headers again = decode(bytes.first(found.length));
    demand(again.length == found.length && again.roce.has_value() == found.roce.has_value(),
           "nothing is taken from the payload");
    if (!found.ip) continue;
    demand(packet::Address::parse(found.ip->source.text()) == found.ip->source,
           "an address survives being written");
  }
}

// Returns the number of packets.
inline size_t check_capture(packet::Bytes file) {
  size_t count = 0;
  const auto outcome = capture::for_each_packet(file, [&](const capture::Packet& each) {
    demand(each.number == ++count, "packets are numbered in turn");
    demand(lies_in(each.payload, file), "a payload is part of the file");
    return Result<void>();
  });
  demand(outcome || outcome.error().cause == Cause::malformed, "a bad file is called malformed");
  return count;
}

// It is taken twice, to meet the entries that it made, under limits that one datagram can reach.
inline void check_datagram(packet::Bytes bytes) {
  using namespace sflow;
  Settings settings;
  for (const Option* limit : {&kMaxPorts, &kMaxFlows}) *settings.set(*limit, "2");
  Ledger ledger(settings);
  const Instant start = Instant() + 1h;

  uint64_t drops = 0;
  Datagram datagram(bytes);
  while (const AnySample* sample = datagram.next()) {
    const auto* drop = std::get_if<DropNotification>(sample);
    if (drop == nullptr) continue;
    ++drops;
    demand(!drop->records.header || lies_in(drop->records.header->bytes, bytes),
           "a sampled header is part of the datagram");
  }
  demand(datagram.header() || datagram.defect(), "what is refused has a defect");

  Batch batch;
  for (const Duration later : {0s, 1s}) {
    ledger.take({}, bytes, start + later, {});
    batch.clear();
    ledger.emit(start + later, batch);
  }
  double counted = 0;
  for (const Sample& series : batch.samples()) {
    if (series.metric->name == "fabric_switch_drops_total") counted += series.value.real();
  }
  demand(counted == 2.0 * static_cast<double>(drops), "each notification is counted once");

  batch.clear();
  ledger.emit(start + 2h, batch);
  for (const Sample& series : batch.samples()) {
    demand(!series.metric->name.starts_with("fabric_switch"), "everything expires");
  }
}

}  // namespace fabricscope::fuzz
