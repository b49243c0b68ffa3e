#include "collectors/flows/flow.hpp"

#include <arpa/inet.h>
#include <infiniband/verbs.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "fabricscope/result.hpp"

namespace fabricscope::flows {
namespace {

constexpr std::array<std::string_view, OP_NONE> kOperations = {"send", "write", "read", "atomic"};

std::string_view transport_of(uint32_t type) {
  switch (type) {
    case IBV_QPT_RC: return "rc";
    case IBV_QPT_UC: return "uc";
    case IBV_QPT_UD: return "ud";
    case IBV_QPT_RAW_PACKET: return "raw";
    case IBV_QPT_XRC_SEND: return "xrc";
    default: return "driver";
  }
}

// On RoCE a GID is an IPv6 address, or an IPv4 address mapped to one.
std::string name_of(const peer& remote) {
  if (remote.lid == LID_OF_OTHERS) return std::string(kOtherPeers);
  in6_addr address{};
  std::ranges::copy(remote.gid, address.s6_addr);
  if (IN6_IS_ADDR_UNSPECIFIED(&address)) {
    return remote.lid != 0 ? fmt::format("lid:{}", remote.lid) : std::string(kUnknownPeer);
  }
  std::array<char, INET6_ADDRSTRLEN> text{};
  return IN6_IS_ADDR_V4MAPPED(&address)
             ? inet_ntop(AF_INET, &address.s6_addr[12], text.data(), text.size())
             : inet_ntop(AF_INET6, &address, text.data(), text.size());
}

}  // namespace

double Traffic::messages() const {
  return std::accumulate(by_size.begin(), by_size.end(), 0.0);
}

Traffic& Traffic::operator+=(const Traffic& more) {
  bytes += more.bytes;
  std::ranges::transform(by_size, more.by_size, by_size.begin(), std::plus());
  return *this;
}

Traffic& Traffic::operator*=(double factor) {
  bytes *= factor;
  for (double& count : by_size) count *= factor;
  return *this;
}

uint64_t whole(double count) {
  return static_cast<uint64_t>(std::clamp(std::round(count), 0.0, 0x1p63));
}

std::string device_of(const queue_pair_facts& facts) {
  return owners::label_text({facts.device, strnlen(facts.device, sizeof facts.device)});
}

Flow::Flow(const flow_key& key, const queue_pair_facts& facts)
    : pid(key.queue_pair.process.pid),
      device(device_of(facts)),
      queue_pair(facts.number),
      peer_queue_pair(facts.peer_number),
      transport(transport_of(facts.type)),
      peer(name_of(key.peer)),
      operation(kOperations.at(key.operation)) {
  if (peer == kOtherPeers) queue_pair = peer_queue_pair = 0;  // it stands for several
}

std::vector<Record::Field> Flow::fields() const {
  const auto rate = [&](double amount) { return interval > 0s ? amount / seconds(interval) : 0.0; };
  using Number = decltype(Field::value);
  std::vector<Field> fields = {
      {"device", device},
      {"queue_pair", uint64_t{queue_pair}},
      {"transport", transport},
      {"peer", peer},
      {"peer_queue_pair", peer_queue_pair != 0 ? Number(uint64_t{peer_queue_pair}) : Number()},
      {"operation", operation},
      {"bytes", whole(total.bytes)},
      {"messages", whole(total.messages())},
      {"bytes_per_second", rate(recent.bytes)},
      {"messages_per_second", rate(recent.messages())},
      {"active_seconds", seconds(active)},
      {"last_active_timestamp_seconds", seconds(last_active.time_since_epoch())},
      {"estimated", was_estimated},
      {"coverage", coverage},
      {"closed", is_over},
      {"pid", uint64_t{pid}},
      {"process", process},
  };
  static constexpr LabelNames kOwnerNames = owners::with_owner();
  const std::string_view* name = kOwnerNames.begin();
  for (const std::string_view value : owner.labels()) fields.push_back({*name++, value});
  return fields;
}

}  // namespace fabricscope::flows
