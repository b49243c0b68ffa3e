#include "sys/rtnetlink.hpp"

#include <linux/dcbnl.h>
#include <linux/rtnetlink.h>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>

#include <array>
#include <cerrno>

#include "fabricscope/text.hpp"
#include "sys/netlink.hpp"
#include "sys/shortage.hpp"

namespace fabricscope::sys {
namespace {

Result<void> check(int returned) {
  if (returned >= 0) return {};
  return failure(Cause::failed, "rtnetlink: {}", lower_case(nl_geterror(returned)));
}

}  // namespace

void Rtnetlink::Free::operator()(nl_sock* socket) const {
  nl_socket_free(socket);
}

void Rtnetlink::Free::operator()(nl_msg* message) const {
  nlmsg_free(message);
}

Result<Rtnetlink> Rtnetlink::open() {
  Rtnetlink opened;
  opened.socket_.reset(nl_socket_alloc());
  if (!opened.socket_) return system_failure(ENOMEM);
  const int connected = nl_connect(opened.socket_.get(), NETLINK_ROUTE);
  // libnl has no word for running out of descriptors.
  if (connected < 0 && is_descriptor_shortage(errno)) return system_failure(errno, "rtnetlink");
  TRY(check(connected));
  // The kernel has queued its one answer by the time that a request is sent, so nothing can wait.
  nl_socket_disable_auto_ack(opened.socket_.get());
  TRY(check(nl_socket_set_nonblocking(opened.socket_.get())));
  return opened;
}

Result<void> Rtnetlink::dump(uint16_t type, size_t header_size, size_t most,
                             const std::function<void(netlink::Payload)>& each) {
  Rtnetlink own = TRY(open());
  std::vector<uint8_t> header(header_size);
  TRY(check(nl_send_simple(own.socket_.get(), type, NLM_F_DUMP, header.data(), header.size())));
  for (size_t entries = 0; entries <= most;) {
    sockaddr_nl sender{};
    uint8_t* bytes = nullptr;
    int left = nl_recv(own.socket_.get(), &sender, &bytes, nullptr);
    own.reply_.reset(bytes);
    TRY(check(left));
    if (left == 0) return system_failure(EBADMSG);
    for (auto* message = reinterpret_cast<nlmsghdr*>(bytes); nlmsg_ok(message, left) != 0;
         message = nlmsg_next(message, &left), ++entries) {
      const netlink::Payload payload(static_cast<uint8_t*>(nlmsg_data(message)),
                                     nlmsg_datalen(message));
      if ((message->nlmsg_flags & NLM_F_DUMP_INTR) != 0) {
        return failure(Cause::failed, "the list changed while it was read");
      }
      if (message->nlmsg_type == NLMSG_DONE || message->nlmsg_type == NLMSG_ERROR) {
        return netlink::outcome_of(message);
      }
      if (payload.size() >= header_size) each(payload);
    }
  }
  return failure(Cause::limit, "there are more than {}", most);
}

// libnl-route's own request asks for every virtual function's settings too, which on mlx5 is a
// firmware command for each of them.
Result<Rtnetlink::Link> Rtnetlink::link(uint32_t index) {
  const Message request(nlmsg_alloc_simple(RTM_GETLINK, 0));
  if (!request) return system_failure(ENOMEM);
  ifinfomsg header{.ifi_index = static_cast<int>(index)};
  TRY(check(nlmsg_append(request.get(), &header, sizeof header, NLMSG_ALIGNTO)));
  const netlink::Payload reply = TRY(exchange(request, sizeof header));
  return Link{netlink::load<ifinfomsg>(reply)->ifi_flags,
              netlink::Attributes(reply.subspan(sizeof header))};
}

Result<netlink::Attributes> Rtnetlink::ieee_dcb(const std::string& name) {
  const Message request(nlmsg_alloc_simple(RTM_GETDCB, 0));
  if (!request) return system_failure(ENOMEM);
  dcbmsg header{.cmd = DCB_CMD_IEEE_GET};
  TRY(check(nlmsg_append(request.get(), &header, sizeof header, NLMSG_ALIGNTO)));
  TRY(check(nla_put_string(request.get(), DCB_ATTR_IFNAME, name.c_str())));
  const netlink::Payload reply = TRY(exchange(request, sizeof header));
  return netlink::Attributes(reply.subspan(sizeof header)).nest(DCB_ATTR_IEEE);
}

// A dump could be a million routes, so this looks up an address that no route should name: one for
// documentation (RFC 5737), or for discarding (RFC 6666). Nothing is sent to it.
std::optional<uint32_t> Rtnetlink::default_route(uint8_t family) {
  using Address = std::array<uint8_t, 16>;
  const Address nowhere = family == AF_INET ? Address{203, 0, 113, 255} : Address{0x01, 0x00};
  const Message request(nlmsg_alloc_simple(RTM_GETROUTE, 0));
  rtmsg header{.rtm_family = family, .rtm_flags = RTM_F_FIB_MATCH};
  if (!request || nlmsg_append(request.get(), &header, sizeof header, NLMSG_ALIGNTO) < 0 ||
      nla_put(request.get(), RTA_DST, family == AF_INET ? 4 : 16, nowhere.data()) < 0) {
    return std::nullopt;
  }
  const auto reply = exchange(request, sizeof header);
  if (!reply || netlink::load<rtmsg>(*reply)->rtm_dst_len != 0) return std::nullopt;
  return netlink::Attributes(reply->subspan(sizeof header)).number<uint32_t>(RTA_OIF);
}

// libnl's callbacks would turn the kernel's errno into one of their own, coarser codes.
Result<netlink::Payload> Rtnetlink::exchange(const Message& request, size_t header_size) {
  TRY(check(nl_send_auto(socket_.get(), request.get())));
  nlmsghdr* reply = nullptr;
  do {
    sockaddr_nl sender{};
    uint8_t* bytes = nullptr;
    const int size = nl_recv(socket_.get(), &sender, &bytes, nullptr);
    reply_.reset(bytes);
    TRY(check(size));
    reply = reinterpret_cast<nlmsghdr*>(bytes);
    if (nlmsg_ok(reply, size) == 0) return failure(Cause::malformed, "the reply is cut short");
  } while (reply->nlmsg_seq != nlmsg_hdr(request.get())->nlmsg_seq);

  const netlink::Payload payload(static_cast<uint8_t*>(nlmsg_data(reply)), nlmsg_datalen(reply));
  if (reply->nlmsg_type == NLMSG_ERROR) {
    TRY(netlink::outcome_of(reply));
    return system_failure(EBADMSG);
  }
  if (payload.size() < header_size) return system_failure(EBADMSG);
  return payload;
}

}  // namespace fabricscope::sys
