#include "collectors/neighbors/samples.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "collectors/neighbors/metrics.hpp"
#include "collectors/neighbors/settings.hpp"
#include "formats/cabling/identity.hpp"

namespace fabricscope::neighbors {
namespace {

// A longer list may be only as much as fitted in the frame.
constexpr size_t kMaxNamedVlans = 16;

struct Explanation {
  Silence silence;
  std::string_view cause;
  std::string_view advice;  // where somebody has to act, and no other problem says so
};

constexpr Explanation kExplanations[] = {
    {Silence::disabled, "disabled"},
    {Silence::no_carrier, "no_carrier"},
    {Silence::in_namespace, "in_namespace"},
    {Silence::not_listening, "not_listening"},
    {Silence::waiting, "waiting"},
    {Silence::stopped, "stopped", "it has stopped sending LLDP, although the link is up"},
    {Silence::malformed, "malformed", "the LLDP frames that arrive are malformed"},
    {Silence::virtual_function, "virtual_function"},
    {Silence::firmware_agent, "firmware_agent",
     "the adapter's firmware may be taking the LLDP frames; turn its agent off with ethtool "
     "--set-priv-flags: disable-fw-lldp on for i40e, fw-lldp-agent off for ice"},
    {Silence::not_sent, "not_sent", "no LLDP frame arrives; turn LLDP on at the switch's port"},
    {Silence::queries_off, "queries_off"},
    {Silence::no_reply, "no_reply"},
};

const Explanation& explanation_of(Silence silence) {
  return *std::ranges::find(kExplanations, silence, &Explanation::silence);
}

// A neighbour, or a port that has none.
struct Row : Record {
  Row(const Port& port, Membership its)
      : netdev(port.netdev.name), device(port.device), number(port.number), membership(its) {}

  std::vector<Field> fields() const override {
    using Any = decltype(Field::value);
    const auto whole = [](auto value) { return value ? Any(uint64_t{*value}) : Any(); };
    return {{"netdev", netdev},
            {"device", device},
            {"port", number},
            {"network", name_of(membership.network)},
            {"network_reason", membership.reason},
            {"silent_cause", cause},
            {"source", source},
            {"kind", kind},
            {"switch", name},
            {"switch_id", id},
            {"switch_description", said.system_description},
            {"switch_address", said.management_address},
            {"switch_port", said.port_name()},
            {"switch_port_id", said.port.text},
            {"switch_port_description", said.port_description},
            {"vlan_id", whole(said.vlan)},
            {"mtu_bytes", whole(said.max_frame_bytes)},
            {"pfc_mask", whole(said.pfc_priorities)},
            {"age_seconds", whole(age_seconds)}};
  }

  std::string netdev;
  std::string device;
  std::string number;
  Membership membership;
  std::string_view cause;

  std::string_view source;
  std::string_view kind;
  std::string name;
  std::string id;
  lldp::Advertisement said;
  std::optional<uint64_t> age_seconds;
};

void add_neighbor(Row row, Neighbor neighbor, bool is_infiniband, Instant now, Batch& batch) {
  row.said = std::move(neighbor.said);
  const lldp::Advertisement& said = row.said;
  row.source = neighbor.source;
  row.kind = said.is_switch() ? "switch" : "host";
  row.id = cabling::bare_id(said.chassis.text);
  row.name = said.system_name.empty() ? row.id : said.system_name;
  if (neighbor.since) row.age_seconds = std::max<int64_t>((now - *neighbor.since) / 1s, 0);

  batch.add(metric("fabric_neighbor_info"),
            {row.netdev, row.device, row.number, name_of(row.membership.network),
             is_infiniband ? "infiniband" : "lldp", row.kind, row.name, row.id, said.port_name(),
             said.port.text, said.port_description},
            1);
  const Batch::Labels cable = {row.netdev, row.device, row.number, row.name, said.port_name()};
  batch.add(metric("fabric_neighbor_age_seconds"), cable, row.age_seconds);
  batch.add(metric("fabric_neighbor_vlan_id"), cable, said.vlan);
  if (!said.named_vlans.empty() && said.named_vlans.size() <= kMaxNamedVlans) {
    batch.add(metric("fabric_neighbor_vlans_info"),
              {row.netdev, row.device, row.number, row.name, said.port_name(),
               fmt::to_string(fmt::join(said.named_vlans, ","))},
              1);
  }
  batch.add(metric("fabric_neighbor_mtu_bytes"), cable, said.max_frame_bytes);
  for (int priority = 0; said.pfc_priorities && priority < 8; ++priority) {
    batch.add(
        metric("fabric_neighbor_pfc_enabled"),
        {row.netdev, row.device, row.number, row.name, said.port_name(), std::to_string(priority)},
        *said.pfc_priorities >> priority & 1);
  }
  batch.add(std::make_shared<const Row>(std::move(row)));
}

// Switches come first, and then those that have been there longest.
void keep_the_likeliest(Hearing& hearing, size_t room) {
  std::ranges::sort(hearing.neighbors, {}, [](const Neighbor& neighbor) {
    const lldp::Advertisement& said = neighbor.said;
    return std::tuple(!said.is_switch(), neighbor.since, std::string_view(said.chassis.text),
                      std::string_view(said.port.text));
  });
  if (hearing.neighbors.size() <= room) return;
  hearing.neighbors.resize(room);
  hearing.has_more = true;
}

}  // namespace

void add_port(Role role, const Port& port, Membership membership, Hearing hearing,
              const Context& context, Batch& batch) {
  const size_t room = context.settings.get(kMaxPerPort);
  keep_the_likeliest(hearing, room);
  if (hearing.has_more) {
    batch.report(failure(Cause::limit, "{}: more than {} neighbours; the rest are left out; see {}",
                         port.name(), room, kMaxPerPort.key));
  }

  Row row(port, membership);
  batch.add(metric("fabric_neighbor_entries"),
            {row.netdev, row.device, row.number, name_of(membership.network)},
            hearing.neighbors.size());
  for (Neighbor& neighbor : hearing.neighbors) {
    add_neighbor(row, std::move(neighbor), port.is_infiniband, context.clock.now(), batch);
  }
  if (!hearing.neighbors.empty()) return;

  const Explanation& why = explanation_of(hearing.silence);
  batch.add(metric("fabric_neighbor_silent"), {row.netdev, row.device, row.number, why.cause}, 1);
  // Most of a switch's neighbours are hosts, which need not speak.
  if (!why.advice.empty() && role == Role::host && membership.network != Network::other) {
    batch.report(failure(Cause::missing, "{}: no neighbour: {}", port.name(), why.advice));
  }
  row.cause = why.cause;
  batch.add(std::make_shared<const Row>(std::move(row)));
}

void add_frames(const Port& port, const FrameCounts& counts, Batch& batch) {
  for (const auto& [outcome, count] : {std::pair("accepted", counts.accepted),
                                       {"malformed", counts.malformed},
                                       {"over_limit", counts.over_limit},
                                       {"dropped", counts.dropped}}) {
    batch.add(metric("fabric_neighbor_frames_total"),
              {port.netdev.name, port.device, port.number, outcome}, count);
  }
}

}  // namespace fabricscope::neighbors
