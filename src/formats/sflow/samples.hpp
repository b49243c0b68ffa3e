// What an sFlow version 5 datagram says, in the units of the wire. Text and bytes point into it.
// Sources: sflow.org's "sFlow Version 5", "Dropped Packet Notification Structures", "Transit Delay
// Structures", "Optical Interface Structures", "Host Structures" and its draft on PFC.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <variant>

#include "formats/packet.hpp"

namespace fabricscope::sflow {

inline constexpr uint16_t kUsualPort = 6343;

struct Header {
  packet::Address agent;  // may be none
  uint32_t sub_agent = 0;
  uint32_t sequence = 0;
  uint32_t uptime_ms = 0;
  uint32_t sample_count = 0;
};

// What was measured: a port, a VLAN, the chassis or a guest of it.
struct DataSource {
  static constexpr uint32_t kPort = 0;
  static constexpr uint32_t kLogicalEntity = 3;

  auto operator<=>(const DataSource&) const = default;

  uint32_t type = 0;
  uint32_t index = 0;
};

// Where a packet came from or went.
struct Interface {
  static constexpr uint32_t kSingle = 0;
  static constexpr uint32_t kDropped = 1;  // the value is the reason
  static constexpr uint32_t kSeveral = 2;  // the value is their number, or 0
  static constexpr uint32_t kTheSwitchItself = 0x3FFFFFFF;

  // 0 unless it is one known port.
  uint32_t if_index() const { return format == kSingle && value != kTheSwitchItself ? value : 0; }

  uint32_t format = 0;
  uint32_t value = 0;
};

struct SampledHeader {
  // Empty where it starts with neither Ethernet nor IP.
  packet::Headers decode() const;

  uint32_t protocol = 0;
  uint32_t frame_length = 0;
  uint32_t stripped = 0;
  packet::Bytes bytes;
};

struct Vlans {
  uint32_t input_vlan = 0;
  uint32_t input_priority = 0;
  uint32_t output_vlan = 0;
  uint32_t output_priority = 0;
};

struct Acl {
  uint32_t number = 0;
  std::string_view name;
  uint32_t direction = 0;  // 1 ingress, 2 egress
};

struct Trap {
  std::string_view group;
  std::string_view name;
};

// The records that describe one packet, whether it was sampled or dropped.
struct PacketRecords {
  std::optional<SampledHeader> header;
  std::optional<Vlans> vlans;
  std::optional<uint32_t> queue;
  std::optional<Acl> acl;
  std::optional<std::string_view> function;
  std::optional<uint32_t> transit_ns;
  std::optional<uint32_t> queue_depth_bytes;
  std::optional<Trap> trap;
  std::optional<std::string_view> kernel_reason;
};

struct FlowSample {
  uint32_t sequence = 0;
  DataSource source;
  uint32_t sampling_rate = 0;
  uint32_t pool = 0;
  uint32_t held_back = 0;  // samples of this source that could not be sent, in all
  Interface input;
  Interface output;
  PacketRecords records;
};

struct DropNotification {
  uint32_t sequence = 0;
  DataSource source;
  uint32_t held_back = 0;  // notifications of this source that the rate limit kept back, in all
  Interface input;
  Interface output;
  uint32_t reason = 0;
  PacketRecords records;
};

// In the records below, a counter of all ones is one that the switch does not have.
template <class Count>
constexpr bool is_counted(Count count) {
  return count != static_cast<Count>(-1);
}

struct PortCounters {
  struct Way {
    uint64_t octets = 0;
    uint32_t unicast = 0;
    uint32_t multicast = 0;
    uint32_t broadcast = 0;
    uint32_t discards = 0;
    uint32_t errors = 0;
  };

  bool is_enabled() const { return (status & 1) != 0; }
  bool is_up() const { return (status & 2) != 0; }

  uint32_t if_index = 0;
  uint32_t type = 0;
  uint64_t speed_bits_per_second = 0;
  uint32_t duplex = 0;
  uint32_t status = 0;
  Way in;
  uint32_t unknown_protocols = 0;
  Way out;
  uint32_t promiscuous = 0;
};

struct EthernetCounters {
  uint32_t alignment_errors = 0;
  uint32_t fcs_errors = 0;
  uint32_t single_collisions = 0;
  uint32_t multiple_collisions = 0;
  uint32_t sqe_test_errors = 0;
  uint32_t deferred_transmissions = 0;
  uint32_t late_collisions = 0;
  uint32_t excessive_collisions = 0;
  uint32_t mac_transmit_errors = 0;
  uint32_t carrier_sense_errors = 0;
  uint32_t frames_too_long = 0;
  uint32_t mac_receive_errors = 0;
  uint32_t symbol_errors = 0;
};

struct Optics {
  static constexpr size_t kMostLanes = 16;  // as many as an OSFP-XD module has

  struct Light {
    uint32_t microwatts = 0;
    uint32_t least_microwatts = 0;
    uint32_t most_microwatts = 0;
    uint32_t nanometres = 0;
  };
  struct Lane {
    uint32_t index = 0;  // in the module, from 1
    uint32_t bias_microamperes = 0;
    Light transmit;
    Light receive;
  };

  std::span<const Lane> lanes() const { return {lane_store.data(), lane_count}; }

  uint32_t module_id = 0;
  uint32_t module_lanes = 0;  // a port that is broken out has only some of them
  uint32_t millivolts = 0;
  int32_t millicelsius = 0;
  size_t lane_count = 0;
  std::array<Lane, kMostLanes> lane_store{};
};

// Of all priorities together.
struct PfcCounters {
  uint32_t requests = 0;     // frames sent
  uint32_t indications = 0;  // frames received
  uint32_t pause_microseconds = 0;
  uint32_t storms_detected = 0;
  uint32_t storms_restored = 0;
};

struct CounterSample {
  uint32_t sequence = 0;
  DataSource source;
  std::optional<PortCounters> port;
  std::optional<EthernetCounters> ethernet;
  std::optional<Optics> optics;
  std::optional<PfcCounters> pfc;
  std::optional<std::string_view> port_name;
  std::optional<std::string_view> host_name;
};

using AnySample = std::variant<FlowSample, CounterSample, DropNotification>;

}  // namespace fabricscope::sflow
