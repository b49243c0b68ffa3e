#include "sys/drop_monitor.hpp"

#include <linux/genetlink.h>
#include <linux/net_dropmon.h>
#include <linux/sock_diag.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>

namespace fabricscope::sys {
namespace {

using netlink::Attributes;
using netlink::Request;

constexpr int kSocketBytes = 4 << 20;  // which the kernel doubles
constexpr size_t kAlertBytes = 1024;

Error taken() {
  return failure(Cause::failed,
                 "another program, such as dropwatch or hsflowd, is using the machine's one drop "
                 "monitor; it is left alone");
}

Error explained(const Error& error) {
  if (error.code == EBUSY || error.code == EAGAIN) return taken();
  if (error.code != EPERM) return error.within("drop_monitor");
  return failure(Cause::denied,
                 "the drop monitor needs CAP_NET_ADMIN and CAP_SYS_ADMIN, as the drop-in "
                 "drops.conf gives");
}

// An abstract name needs no file and goes with its process. It is seen from every container that
// can see the monitor, since both belong to the first network namespace.
Result<Fd> lock_out_siblings() {
  constexpr std::string_view kName = "fabricscope-drop-monitor";
  sockaddr_un address{.sun_family = AF_UNIX};
  kName.copy(&address.sun_path[1], kName.size());
  Fd lock = TRY(Fd::adopt(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket"));
  if (bind(lock.get(), reinterpret_cast<const sockaddr*>(&address),
           offsetof(sockaddr_un, sun_path) + 1 + kName.size()) == 0) {
    return lock;
  }
  if (errno != EADDRINUSE) return system_failure(errno, kName);
  return Error{Cause::unsupported, "another fabricscope on this machine has the drop monitor",
               EADDRINUSE};
}

}  // namespace

// The kernel remembers no user, so these odd numbers are our signature, and must never change.
// 253 bytes hold RoCE's headers within VXLAN, over IPv6 both times.
const DropMonitor::Config DropMonitor::kOurs{NET_DM_ALERT_MODE_PACKET, 253, 1021};
const DropMonitor::Config DropMonitor::kKernelDefault{NET_DM_ALERT_MODE_SUMMARY, 0, 1000};

std::optional<DropAlert> DropAlert::decode(Attributes attributes) {
  const auto origin = attributes.number<uint16_t>(NET_DM_ATTR_ORIGIN);
  const auto nanoseconds = attributes.number<int64_t>(NET_DM_ATTR_TIMESTAMP);
  if (!origin || !nanoseconds) return std::nullopt;
  const Attributes port = attributes.nest(NET_DM_ATTR_IN_PORT);
  const std::string_view symbol = attributes.text(NET_DM_ATTR_SYMBOL);
  return DropAlert{
      .is_hardware = *origin == NET_DM_ORIGIN_HW,
      .time = WallTime(Duration(*nanoseconds)),
      .input_index = port.number<uint32_t>(NET_DM_ATTR_PORT_NETDEV_IFINDEX).value_or(0),
      .input_name = port.text(NET_DM_ATTR_PORT_NETDEV_NAME),
      .trap_group = attributes.text(NET_DM_ATTR_HW_TRAP_GROUP_NAME),
      .trap = attributes.text(NET_DM_ATTR_HW_TRAP_NAME),
      .reason = attributes.text(NET_DM_ATTR_REASON),
      .function = symbol.substr(0, symbol.find('+')),
      .ether_type = attributes.number<uint16_t>(NET_DM_ATTR_PROTO).value_or(0),
      .packet_bytes = attributes.number<uint32_t>(NET_DM_ATTR_ORIG_LEN),
      .start = attributes.payload(NET_DM_ATTR_PAYLOAD),
  };
}

DropMonitor::DropMonitor(netlink::Socket control, uint16_t family, Fd lock)
    : control_(std::move(control)),
      family_(family),
      lock_(std::move(lock)),
      found_(kKernelDefault) {}

// NOLINTNEXTLINE(bugprone-exception-escape): a Result throws only if it is read unchecked
DropMonitor::~DropMonitor() {
  if (kinds_ != Kinds()) std::ignore = stop_if_ours();
}

Result<std::unique_ptr<DropMonitor>> DropMonitor::open() {
  netlink::Socket control = TRY(netlink::Socket::open(NETLINK_GENERIC));
  const Result<uint16_t> family = control.family("NET_DM");
  if (!family && family.error().cause == Cause::unsupported) {
    return failure(Cause::unsupported,
                   "this kernel has no drop_monitor, or this is not the host's network namespace");
  }
  Fd lock = TRY(lock_out_siblings());
  return std::unique_ptr<DropMonitor>(
      new DropMonitor(std::move(control), TRY(family), std::move(lock)));
}

Result<std::unique_ptr<DropMonitor>> DropMonitor::start(Kinds kinds) {
  auto monitor = TRY(open());
  TRY(monitor->subscribe());
  // With the lock in our hands, a monitor that has our signature has no living owner.
  TRY(monitor->stop_if_ours());
  monitor->found_ = TRY(monitor->config());
  // The kernel refuses this while anybody is monitoring.
  TRY(monitor->configure(kOurs));
  if (const Result<void> started = monitor->turn(NET_DM_CMD_START, kinds); !started) {
    std::ignore = monitor->configure(monitor->found_);
    return explained(started.error());
  }
  monitor->kinds_ = kinds;
  return monitor;
}

Result<bool> DropMonitor::release() {
  const auto monitor = open();
  if (monitor) return (*monitor)->stop_if_ours();
  if (monitor.error().cause == Cause::unsupported) return false;
  return monitor.error();
}

// The signature must go too, or the next user who sets nothing would be taken for us.
Result<bool> DropMonitor::stop_if_ours() {
  if (TRY(config()) != kOurs) return false;
  if (const Result<void> stopped = turn(NET_DM_CMD_STOP, {true, true}); !stopped) {
    return explained(stopped.error());
  }
  TRY(configure(found_));
  return true;
}

Result<bool> DropMonitor::revive() {
  if (TRY(config()) != kOurs) return taken();
  bool revived = false;
  for (const Kinds one : {Kinds{kinds_.software, false}, Kinds{false, kinds_.hardware}}) {
    if (one == Kinds()) continue;
    const Result<void> started = turn(NET_DM_CMD_START, one);
    if (!started && started.error().code != EAGAIN) return explained(started.error());
    revived |= static_cast<bool>(started);
  }
  return revived;
}

Result<DropMonitor::Config> DropMonitor::config() {
  const auto reply = control_.get(Request(family_, NET_DM_CMD_CONFIG_GET));
  if (!reply && reply.error().code == EOPNOTSUPP) {
    return failure(Cause::unsupported, "the drop monitor reports packets from Linux 5.4 on");
  }
  if (!reply) return explained(reply.error());
  return Config{reply->number<uint8_t>(NET_DM_ATTR_ALERT_MODE).value_or(0),
                reply->number<uint32_t>(NET_DM_ATTR_TRUNC_LEN).value_or(0),
                reply->number<uint32_t>(NET_DM_ATTR_QUEUE_LEN).value_or(0)};
}

Result<void> DropMonitor::configure(const Config& config) {
  const Result<void> done =
      control_.command(Request(family_, NET_DM_CMD_CONFIG)
                           .put<uint8_t>(NET_DM_ATTR_ALERT_MODE, config.mode)
                           .put<uint32_t>(NET_DM_ATTR_TRUNC_LEN, config.packet_bytes)
                           .put<uint32_t>(NET_DM_ATTR_QUEUE_LEN, config.queue_length));
  return done ? done : explained(done.error());
}

Result<void> DropMonitor::turn(uint8_t command, Kinds kinds) {
  Request request(family_, command);
  if (kinds.software) request.put_flag(NET_DM_ATTR_SW_DROPS);
  if (kinds.hardware) request.put_flag(NET_DM_ATTR_HW_DROPS);
  return control_.command(request);
}

Result<void> DropMonitor::subscribe() {
  alerts_ = TRY(Fd::adopt(
      socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_GENERIC), "netlink"));
  const auto set = [&](int level, int option, int value) {
    return setsockopt(alerts_.get(), level, option, &value, sizeof value) == 0;
  };
  const sockaddr_nl address{.nl_family = AF_NETLINK};
  if (bind(alerts_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
      set(SOL_SOCKET, SO_RCVBUFFORCE, kSocketBytes) && set(SOL_NETLINK, NETLINK_NO_ENOBUFS, 1) &&
      set(SOL_NETLINK, NETLINK_ADD_MEMBERSHIP, NET_DM_GRP_ALERT)) {
    return {};
  }
  return explained(system_failure(errno));
}

// Each alert is a datagram of its own.
size_t DropMonitor::read(size_t most, const std::function<void(const DropAlert&)>& each) const {
  std::array<std::array<uint8_t, kAlertBytes>, kAlertsAtOnce> buffers;
  std::array<iovec, kAlertsAtOnce> parts{};
  std::array<mmsghdr, kAlertsAtOnce> messages{};
  for (size_t i = 0; i < kAlertsAtOnce; ++i) {
    parts.at(i) = {buffers.at(i).data(), kAlertBytes};
    messages.at(i).msg_hdr = {.msg_iov = &parts.at(i), .msg_iovlen = 1};
  }
  const auto wanted = static_cast<unsigned>(std::min(most, kAlertsAtOnce));
  const auto count =
      static_cast<size_t>(std::max(0, recvmmsg(descriptor(), messages.data(), wanted, 0, nullptr)));
  for (size_t i = 0; i < count; ++i) {
    const netlink::Payload message(buffers.at(i).data(), messages.at(i).msg_len);
    if (message.size() < NLMSG_HDRLEN + GENL_HDRLEN) continue;
    if (netlink::load<genlmsghdr>(message.subspan(NLMSG_HDRLEN))->cmd != NET_DM_CMD_PACKET_ALERT) {
      continue;
    }
    const auto alert = DropAlert::decode(Attributes(message.subspan(NLMSG_HDRLEN + GENL_HDRLEN)));
    if (alert) each(*alert);
  }
  return count;
}

Result<DropMonitor::Losses> DropMonitor::losses() {
  Losses losses;
  const Attributes reply = TRY(control_.get(Request(family_, NET_DM_CMD_STATS_GET)));
  for (const uint16_t kind : {NET_DM_ATTR_STATS, NET_DM_ATTR_HW_STATS}) {
    losses.in_kernel += reply.nest(kind).number<uint64_t>(NET_DM_ATTR_STATS_DROPPED).value_or(0);
  }
  std::array<uint32_t, SK_MEMINFO_VARS> memory{};
  socklen_t size = sizeof memory;
  if (getsockopt(descriptor(), SOL_SOCKET, SO_MEMINFO, memory.data(), &size) < 0) {
    return system_failure(errno, "SO_MEMINFO");
  }
  losses.in_socket = memory[SK_MEMINFO_DROPS];
  return losses;
}

}  // namespace fabricscope::sys
