#include "formats/sflow/datagram.hpp"

// The fields of a braced list are evaluated from left to right, so each reads as its structure.

namespace fabricscope::sflow {
namespace {

struct DefectWords {
  std::string_view name;
  std::string_view explanation;
};

constexpr std::array<DefectWords, kDefects.size()> kDefectWords = {{
    {"version", "it is not sFlow version 5"},
    {"header", "its header is cut short, or has an unknown kind of address"},
    {"truncated", "it ends before its samples do"},
    {"sample_length", "a sample is shorter than its fields and records"},
    {"record_length", "a record is shorter than its fields"},
}};

// A tag is an enterprise's number << 12 | a format. The standard's own enterprise is 0.
enum SampleTag : uint32_t {
  kFlow = 1,
  kCounters = 2,
  kExpandedFlow = 3,
  kExpandedCounters = 4,
  kDiscardedPacket = 5,
};

DataSource read_source(Xdr& in, bool expanded) {
  const uint32_t word = in.u32();
  return expanded ? DataSource{word, in.u32()} : DataSource{word >> 24, word & 0xFFFFFF};
}

Interface read_interface(Xdr& in, bool expanded) {
  const uint32_t word = in.u32();
  return expanded ? Interface{word, in.u32()} : Interface{word >> 30, word & 0x3FFFFFFF};
}

PortCounters::Way read_way(Xdr& in) {
  return {in.u64(), in.u32(), in.u32(), in.u32(), in.u32(), in.u32()};
}

Optics::Light read_light(Xdr& in) {
  return {in.u32(), in.u32(), in.u32(), in.u32()};
}

Optics read_optics(Xdr& in) {
  Optics optics{in.u32(), in.u32(), in.u32(), static_cast<int32_t>(in.u32())};
  for (uint32_t left = in.u32(); left > 0 && in; --left) {
    const Optics::Lane lane{in.u32(), in.u32(), read_light(in), read_light(in)};
    if (optics.lane_count < Optics::kMostLanes) optics.lane_store[optics.lane_count++] = lane;
  }
  return optics;
}

// Keeps a record only if all of it was there.
template <class T>
bool keep(const Xdr& in, std::optional<T>& place, const std::type_identity_t<T>& record) {
  if (in) place = record;
  return true;
}

// These two say whether the tag is known.
bool read_record(uint32_t tag, Xdr& in, PacketRecords& out) {
  switch (tag) {
    case 1: return keep(in, out.header, {in.u32(), in.u32(), in.u32(), in.opaque()});
    case 1001: return keep(in, out.vlans, {in.u32(), in.u32(), in.u32(), in.u32()});
    case 1036: return keep(in, out.queue, in.u32());
    case 1037: return keep(in, out.acl, {in.u32(), in.string(), in.u32()});
    case 1038: return keep(in, out.function, in.string());
    case 1039: return keep(in, out.transit_ns, in.u32());
    case 1040: return keep(in, out.queue_depth_bytes, in.u32());
    case 1041: return keep(in, out.trap, {in.string(), in.string()});
    case 1042: return keep(in, out.kernel_reason, in.string());
    default: return false;
  }
}

bool read_record(uint32_t tag, Xdr& in, CounterSample& out) {
  switch (tag) {
    case 1:
      return keep(in, out.port,
                  {in.u32(), in.u32(), in.u64(), in.u32(), in.u32(), read_way(in), in.u32(),
                   read_way(in), in.u32()});
    case 2:
      return keep(in, out.ethernet,
                  {in.u32(), in.u32(), in.u32(), in.u32(), in.u32(), in.u32(), in.u32(), in.u32(),
                   in.u32(), in.u32(), in.u32(), in.u32(), in.u32()});
    case 10: return keep(in, out.optics, read_optics(in));
    case 11: return keep(in, out.pfc, {in.u32(), in.u32(), in.u32(), in.u32(), in.u32()});
    case 1005: return keep(in, out.port_name, in.string());
    case 2000: return keep(in, out.host_name, in.string());
    default: return false;
  }
}

}  // namespace

std::string_view name_of(Defect defect) {
  return kDefectWords.at(static_cast<size_t>(defect)).name;
}

std::string_view explain(Defect defect) {
  return kDefectWords.at(static_cast<size_t>(defect)).explanation;
}

packet::Headers SampledHeader::decode() const {
  if (protocol == 1) return packet::decode_ethernet(bytes);
  return protocol == 11 || protocol == 12 ? packet::decode_ip(bytes) : packet::Headers();
}

Datagram::Datagram(packet::Bytes bytes) : rest_(bytes) {
  if (rest_.u32() != 5) {
    note(rest_ ? Defect::version : Defect::header);
    return;
  }
  constexpr std::array<size_t, 3> kAddressSizes = {0, 4, 16};
  const uint32_t kind = rest_.u32();
  const packet::Bytes agent = rest_.take(kind < kAddressSizes.size() ? kAddressSizes[kind] : -1);
  const Header header{packet::Address::of(agent), rest_.u32(), rest_.u32(), rest_.u32(),
                      rest_.u32()};
  if (!rest_) {
    note(Defect::header);
    return;
  }
  header_ = header;
  samples_left_ = header.sample_count;
}

const AnySample* Datagram::next() {
  while (samples_left_ > 0) {
    --samples_left_;
    const uint32_t tag = rest_.u32();
    Xdr body(rest_.take(rest_.u32()));
    if (!rest_) {
      note(Defect::truncated);
      samples_left_ = 0;
    } else if (!read_sample(tag, body)) {
      ++unknown_samples_;
    } else if (!body) {
      note(Defect::sample_length);
    } else {
      return &sample_;
    }
  }
  return nullptr;
}

bool Datagram::read_sample(uint32_t tag, Xdr& body) {
  const bool expanded = tag >= kExpandedFlow;
  if (tag == kFlow || tag == kExpandedFlow) {
    auto& sample = sample_.emplace<FlowSample>();
    sample.sequence = body.u32();
    sample.source = read_source(body, expanded);
    sample.sampling_rate = body.u32();
    sample.pool = body.u32();
    sample.held_back = body.u32();
    sample.input = read_interface(body, expanded);
    sample.output = read_interface(body, expanded);
    read_records(body, sample.records);
  } else if (tag == kCounters || tag == kExpandedCounters) {
    auto& sample = sample_.emplace<CounterSample>();
    sample.sequence = body.u32();
    sample.source = read_source(body, expanded);
    read_records(body, sample);
  } else if (tag == kDiscardedPacket) {
    auto& sample = sample_.emplace<DropNotification>();
    sample.sequence = body.u32();
    sample.source = read_source(body, expanded);
    sample.held_back = body.u32();
    sample.input.value = body.u32();
    sample.output.value = body.u32();
    sample.reason = body.u32();
    read_records(body, sample.records);
  } else {
    return false;
  }
  return true;
}

template <class Records>
void Datagram::read_records(Xdr& sample, Records& records) {
  for (uint32_t left = sample.u32(); left > 0; --left) {
    const uint32_t tag = sample.u32();
    Xdr body(sample.take(sample.u32()));
    if (!sample) return;
    if (!read_record(tag, body, records)) ++unknown_records_;
    if (!body) note(Defect::record_length);
  }
}

}  // namespace fabricscope::sflow
