#include "sys/rdma_netlink.hpp"

#include <arpa/inet.h>
#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>

#include <array>

namespace fabricscope::sys::rdma {
namespace {

using netlink::Attributes;

// enum ib_qp_type and enum ib_qp_state, which no header exports whole.
constexpr std::string_view kTypes[] = {"smi", "gsi", "rc",         "uc",      "ud",     "raw_ipv6",
                                       "raw", "",    "raw_packet", "xrc_ini", "xrc_tgt"};
constexpr std::string_view kStates[] = {"reset", "init", "rtr", "rts", "sqd", "sqe", "error"};

constexpr std::pair<std::string_view, uint64_t Counts::*> kCounts[] = {
    {"ctx", &Counts::contexts},
    {"pd", &Counts::domains},
    {"qp", &Counts::queue_pairs},
    {"mr", &Counts::regions},
};

netlink::Request request(uint16_t command) {
  return netlink::Request(static_cast<uint16_t>(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command)));
}

std::string_view name_in(std::span<const std::string_view> names, std::optional<uint8_t> number) {
  return number && *number < names.size() && !names[*number].empty() ? names[*number] : "unknown";
}

std::string address_of(netlink::Payload bytes) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  const auto v4 = netlink::load<sockaddr_in>(bytes);
  const auto v6 = netlink::load<sockaddr_in6>(bytes);
  if (v4 && v4->sin_family == AF_INET && v4->sin_addr.s_addr != INADDR_ANY) {
    inet_ntop(AF_INET, &v4->sin_addr, text.data(), text.size());
  } else if (v6 && v6->sin6_family == AF_INET6 && !IN6_IS_ADDR_UNSPECIFIED(&v6->sin6_addr)) {
    const bool mapped = IN6_IS_ADDR_V4MAPPED(&v6->sin6_addr);
    inet_ntop(mapped ? AF_INET : AF_INET6, &v6->sin6_addr.s6_addr[mapped ? 12 : 0], text.data(),
              text.size());
  }
  return text.data();
}

Creator creator_of(Attributes entry) {
  return {entry.number<uint32_t>(RDMA_NLDEV_ATTR_RES_PID).value_or(0),
          std::string(entry.text(RDMA_NLDEV_ATTR_RES_KERN_NAME))};
}

template <uint16_t kNumber>
Handle decode_handle(Attributes entry) {
  return {entry.number<uint32_t>(kNumber).value_or(0), creator_of(entry),
          entry.number<uint32_t>(RDMA_NLDEV_ATTR_RES_CTXN)};
}

QueuePair decode_queue_pair(Attributes entry) {
  return {.number = entry.number<uint32_t>(RDMA_NLDEV_ATTR_RES_LQPN).value_or(0),
          .port = entry.number<uint32_t>(RDMA_NLDEV_ATTR_PORT_INDEX).value_or(0),
          .peer_number = entry.number<uint32_t>(RDMA_NLDEV_ATTR_RES_RQPN),
          .type = name_in(kTypes, entry.number<uint8_t>(RDMA_NLDEV_ATTR_RES_TYPE)),
          .state = name_in(kStates, entry.number<uint8_t>(RDMA_NLDEV_ATTR_RES_STATE)),
          .domain = entry.number<uint32_t>(RDMA_NLDEV_ATTR_RES_PDN),
          .creator = creator_of(entry)};
}

Connection decode_connection(Attributes entry) {
  return {entry.number<uint32_t>(RDMA_NLDEV_ATTR_RES_LQPN),
          address_of(entry.payload(RDMA_NLDEV_ATTR_RES_DST_ADDR)), creator_of(entry)};
}

Region decode_region(Attributes entry) {
  return {entry.number<uint64_t>(RDMA_NLDEV_ATTR_RES_MRLEN).value_or(0),
          entry.number<uint32_t>(RDMA_NLDEV_ATTR_RES_PDN), creator_of(entry)};
}

Device decode_device(Attributes reply) {
  Device device{reply.number<uint32_t>(RDMA_NLDEV_ATTR_DEV_INDEX).value_or(0),
                std::string(reply.text(RDMA_NLDEV_ATTR_DEV_NAME))};
  for (const auto [type, payload] : reply.nest(RDMA_NLDEV_ATTR_RES_SUMMARY)) {
    const Attributes entry(payload);
    for (const auto& [name, count] : kCounts) {
      if (entry.text(RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_NAME) != name) continue;
      device.counts.*count =
          entry.number<uint64_t>(RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_CURR).value_or(0);
    }
  }
  return device;
}

}  // namespace

Result<Netlink> Netlink::open() {
  return Netlink(TRY(netlink::Socket::open(NETLINK_RDMA)));
}

Result<bool> Netlink::is_exclusive() {
  const Attributes reply = TRY(socket_.get(request(RDMA_NLDEV_CMD_SYS_GET)));
  return reply.number<uint8_t>(RDMA_NLDEV_SYS_ATTR_NETNS_MODE) == 0;
}

Result<std::vector<Device>> Netlink::devices() {
  std::vector<Device> devices;
  TRY(socket_.dump(request(RDMA_NLDEV_CMD_RES_GET),
                   [&](Attributes reply) { devices.push_back(decode_device(reply)); }));
  return devices;
}

template <class T>
Result<std::vector<T>> Netlink::dump(uint16_t command, uint32_t device, uint16_t table,
                                     T (*decode)(Attributes)) {
  std::vector<T> entries;
  const auto keep = [&](Attributes reply) {
    for (const auto [type, payload] : reply.nest(table)) {
      if (entries.size() <= kMaxEntries) entries.push_back(decode(Attributes(payload)));
    }
  };
  TRY(socket_.dump(request(command).put<uint32_t>(RDMA_NLDEV_ATTR_DEV_INDEX, device), keep));
  if (entries.size() > kMaxEntries) return failure(Cause::limit, "more than {}", kMaxEntries);
  return entries;
}

Result<std::vector<Handle>> Netlink::contexts(uint32_t device) {
  return dump(RDMA_NLDEV_CMD_RES_CTX_GET, device, RDMA_NLDEV_ATTR_RES_CTX,
              decode_handle<RDMA_NLDEV_ATTR_RES_CTXN>);
}

Result<std::vector<Handle>> Netlink::domains(uint32_t device) {
  return dump(RDMA_NLDEV_CMD_RES_PD_GET, device, RDMA_NLDEV_ATTR_RES_PD,
              decode_handle<RDMA_NLDEV_ATTR_RES_PDN>);
}

Result<std::vector<Connection>> Netlink::connections(uint32_t device) {
  return dump(RDMA_NLDEV_CMD_RES_CM_ID_GET, device, RDMA_NLDEV_ATTR_RES_CM_ID, decode_connection);
}

Result<std::vector<Region>> Netlink::regions(uint32_t device) {
  return dump(RDMA_NLDEV_CMD_RES_MR_GET, device, RDMA_NLDEV_ATTR_RES_MR, decode_region);
}

Result<std::vector<QueuePair>> Netlink::queue_pairs(uint32_t device) {
  return dump(RDMA_NLDEV_CMD_RES_QP_GET, device, RDMA_NLDEV_ATTR_RES_QP, decode_queue_pair);
}

}  // namespace fabricscope::sys::rdma
