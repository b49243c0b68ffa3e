#include "collectors/devlink/client.hpp"

#include <linux/devlink.h>
#include <linux/netlink.h>

namespace fabricscope::devlink {
namespace {

using sys::netlink::Attributes;

constexpr uint8_t kHealthy = 0;  // DEVLINK_HEALTH_REPORTER_STATE_HEALTHY, which no header exports

std::string_view bus_of(std::string_view handle) {
  return handle.substr(0, handle.find('/'));
}

std::string_view device_of(std::string_view handle) {
  return handle.substr(handle.find('/') + 1);
}

std::string_view trap_type_name(std::optional<uint8_t> type) {
  if (type == DEVLINK_TRAP_TYPE_DROP) return "drop";
  if (type == DEVLINK_TRAP_TYPE_EXCEPTION) return "exception";
  return type == DEVLINK_TRAP_TYPE_CONTROL ? "control" : "";
}

}  // namespace

Result<Client> Client::open() {
  auto socket = TRY(sys::netlink::Socket::open(NETLINK_GENERIC));
  const uint16_t family = TRY(socket.family(DEVLINK_GENL_NAME));
  return Client(std::move(socket), family);
}

Result<Reporters> Client::reporters(std::string_view handle) {
  Reporters reporters;
  TRY(dump(DEVLINK_CMD_HEALTH_REPORTER_GET, handle, [&](Attributes reply) {
    const Attributes reporter = reply.nest(DEVLINK_ATTR_HEALTH_REPORTER);
    const auto state = reporter.number<uint8_t>(DEVLINK_ATTR_HEALTH_REPORTER_STATE);
    const auto errors = reporter.number<uint64_t>(DEVLINK_ATTR_HEALTH_REPORTER_ERR_COUNT);
    const auto recoveries = reporter.number<uint64_t>(DEVLINK_ATTR_HEALTH_REPORTER_RECOVER_COUNT);
    if (!state || !errors || !recoveries) return;
    Health& health = reporters[std::string(reporter.text(DEVLINK_ATTR_HEALTH_REPORTER_NAME))];
    health.healthy &= *state == kHealthy;
    health.errors += *errors;
    health.recoveries += *recoveries;
  }));
  return reporters;
}

Result<Info> Client::info(std::string_view handle) {
  const Attributes reply = TRY(socket_.get(request(DEVLINK_CMD_INFO_GET, handle)));
  Info info;
  info.driver = reply.text(DEVLINK_ATTR_INFO_DRIVER_NAME);
  info.serial = reply.text(DEVLINK_ATTR_INFO_SERIAL_NUMBER);
  for (const auto [type, payload] : reply) {
    const bool running = type == DEVLINK_ATTR_INFO_VERSION_RUNNING;
    if (!running && type != DEVLINK_ATTR_INFO_VERSION_STORED) continue;
    const Attributes version(payload);
    Versions& versions = info.firmware[std::string(version.text(DEVLINK_ATTR_INFO_VERSION_NAME))];
    (running ? versions.running : versions.stored) = version.text(DEVLINK_ATTR_INFO_VERSION_VALUE);
  }
  return info;
}

Result<std::vector<Trap>> Client::traps(std::string_view handle) {
  std::vector<Trap> traps;
  TRY(dump(DEVLINK_CMD_TRAP_GET, handle, [&](Attributes reply) {
    const Attributes counts = reply.nest(DEVLINK_ATTR_STATS);
    traps.push_back({
        .name = std::string(reply.text(DEVLINK_ATTR_TRAP_NAME)),
        .type = trap_type_name(reply.number<uint8_t>(DEVLINK_ATTR_TRAP_TYPE)),
        .delivers = reply.number<uint8_t>(DEVLINK_ATTR_TRAP_ACTION) != DEVLINK_TRAP_ACTION_DROP,
        .packets = counts.number<uint64_t>(DEVLINK_ATTR_STATS_RX_PACKETS),
        .bytes = counts.number<uint64_t>(DEVLINK_ATTR_STATS_RX_BYTES),
        .dropped = counts.number<uint64_t>(DEVLINK_ATTR_STATS_RX_DROPPED),
    });
  }));
  return traps;
}

sys::netlink::Request Client::request(uint8_t command, std::string_view handle) const {
  sys::netlink::Request request(family_, command, DEVLINK_GENL_VERSION);
  request.put_text(DEVLINK_ATTR_BUS_NAME, bus_of(handle));
  request.put_text(DEVLINK_ATTR_DEV_NAME, device_of(handle));
  return request;
}

// An older kernel ignores the handle in a dump, and answers for every instance.
Result<void> Client::dump(uint8_t command, std::string_view handle,
                          const std::function<void(Attributes)>& each) {
  return socket_.dump(request(command, handle), [&](Attributes reply) {
    if (reply.text(DEVLINK_ATTR_BUS_NAME) == bus_of(handle) &&
        reply.text(DEVLINK_ATTR_DEV_NAME) == device_of(handle)) {
      each(reply);
    }
  });
}

}  // namespace fabricscope::devlink
