#include "collectors/neighbors/infiniband.hpp"

#include <algorithm>

#include "collectors/neighbors/settings.hpp"
#include "fabricscope/text.hpp"
#include "formats/cabling/identity.hpp"
#include "formats/smp.hpp"
#include "sys/directory.hpp"
#include "sys/umad.hpp"

namespace fabricscope::neighbors {
namespace {

using lldp::Advertisement;

// PortPhysicalState, as in "5: LinkUp".
constexpr std::string_view kDisabled = "3:";
constexpr std::string_view kLinkUp = "5:";

Result<Advertisement> ask(const Port& port) {
  const auto number = static_cast<uint8_t>(parse_count(port.number).value_or(0));
  const auto agent = TRY(sys::SubnetAgent::open(port.device, number));
  const auto get = [&](smp::Attribute attribute) {
    return agent->exchange(smp::ask_neighbor(attribute, number));
  };
  const smp::NodeInfo node = TRY(smp::decode_node_info(TRY(get(smp::Attribute::node_info))));
  const std::string description =
      TRY(smp::decode_node_description(TRY(get(smp::Attribute::node_description))));
  return Advertisement{
      .chassis = {lldp::Id::Kind::other, fmt::format("{:016x}", node.guid)},
      .port = {lldp::Id::Kind::local, std::to_string(node.arrival_port)},
      .system_name = std::string(cabling::switch_name_in(description)),
      .system_description = description,
      .capabilities = node.is_switch ? lldp::kBridge : uint16_t{0},
  };
}

Result<std::string> physical_state(const Port& port) {
  return TRY(sys::Directory::open(port.device_path))
      .text(fmt::format("ports/{}/phys_state", port.number));
}

}  // namespace

void Infiniband::follow(const Machine& machine) {
  std::erase_if(ports_, [&](const auto& known) {
    return std::ranges::count(machine.ports, known.first, &Port::name) == 0;
  });
}

Hearing Infiniband::hearing(const Port& port, const Context& context, Batch& batch) {
  Memory& memory = ports_[port.name()];
  const auto silent = [&](Silence silence) {
    memory = {};
    return Hearing{.silence = silence};
  };
  if (!context.settings.get(kInfiniband)) return silent(Silence::queries_off);
  const Result<std::string> state = physical_state(port);
  if (state && !state->starts_with(kLinkUp)) {
    return silent(state->starts_with(kDisabled) ? Silence::disabled : Silence::no_carrier);
  }

  const Instant now = context.clock.now();
  const Result<Advertisement>& answer =
      memory.answer.get(now, query_interval(context.settings), [&] { return ask(port); });
  if (!answer) {
    batch.report(answer.error().within(port.name()));
    const Cause cause = answer.error().cause;
    const bool was_asked = cause == Cause::timeout || cause == Cause::malformed;
    return {.silence = was_asked ? Silence::no_reply : Silence::not_listening};
  }
  if (!memory.neighbor || memory.neighbor->said != *answer) {
    memory.neighbor = Neighbor{*answer, now, "infiniband"};
  }
  return {{*memory.neighbor}};
}

}  // namespace fabricscope::neighbors
