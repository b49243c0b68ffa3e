#include "sys/netlink.hpp"

#include <libmnl/libmnl.h>
#include <linux/genetlink.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <utility>

#include "fabricscope/text.hpp"

namespace fabricscope::sys::netlink {
namespace {

// The kernel fills no datagram of a dump beyond this.
constexpr size_t kBufferBytes = 32 * 1024;

Payload payload_of(const nlmsghdr* message, size_t skipped = 0) {
  const Payload all(static_cast<const uint8_t*>(mnl_nlmsg_get_payload(message)),
                    mnl_nlmsg_get_payload_len(message));
  return all.subspan(std::min(skipped, all.size()));
}

// libmnl takes a length of 2 GiB or more for a negative one, which always fits.
bool fits_in_rest(const nlmsghdr* message, int left) {
  return mnl_nlmsg_ok(message, left) && std::cmp_less_equal(message->nlmsg_len, left);
}

}  // namespace

Result<void> outcome_of(const nlmsghdr* last) {
  const int code = load<int>(payload_of(last)).value_or(0);
  if (code >= 0) return {};
  Error error = system_failure(code == INT_MIN ? EPROTO : -code);
  if ((last->nlmsg_flags & NLM_F_ACK_TLVS) != 0) {
    const size_t start = last->nlmsg_type == NLMSG_ERROR ? sizeof(nlmsgerr) : sizeof code;
    const std::string_view words = Attributes(payload_of(last, start)).text(NLMSGERR_ATTR_MSG);
    if (!words.empty()) error.message += fmt::format(" ({})", printable(words));
  }
  return error;
}

void Socket::Close::operator()(mnl_socket* socket) const {
  mnl_socket_close(socket);
}

Result<Socket> Socket::open(int bus, Duration timeout) {
  Socket opened;
  opened.socket_.reset(mnl_socket_open2(bus, SOCK_CLOEXEC));
  mnl_socket* socket = opened.socket_.get();
  const timeval limit{timeout / 1s, timeout % 1s / 1us};
  int on = 1;
  if (socket == nullptr || mnl_socket_bind(socket, 0, MNL_SOCKET_AUTOPID) < 0 ||
      mnl_socket_setsockopt(socket, NETLINK_CAP_ACK, &on, sizeof on) < 0 ||
      mnl_socket_setsockopt(socket, NETLINK_EXT_ACK, &on, sizeof on) < 0 ||
      setsockopt(opened.descriptor(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) < 0) {
    Error error = system_failure(errno, "netlink");
    if (error.code == EPROTONOSUPPORT) error.cause = Cause::unsupported;
    return error;
  }
  opened.buffer_.resize(kBufferBytes);
  return opened;
}

Result<Attributes> Socket::get(Request request) {
  Attributes reply;
  TRY(exchange(request, 0, [&](Attributes attributes) { reply = attributes; }));
  return reply;
}

Result<void> Socket::dump(Request request, const std::function<void(Attributes)>& each) {
  return exchange(request, NLM_F_DUMP, each);
}

Result<void> Socket::command(Request request) {
  return exchange(request, NLM_F_ACK, [](Attributes /*none*/) {});
}

Result<uint16_t> Socket::family(std::string_view name) {
  const auto reply =
      get(Request(GENL_ID_CTRL, CTRL_CMD_GETFAMILY).put_text(CTRL_ATTR_FAMILY_NAME, name));
  if (!reply && reply.error().code != ENOENT) return reply.error().within(name);
  if (const auto id = reply.value_or({}).number<uint16_t>(CTRL_ATTR_FAMILY_ID)) return *id;
  return failure(Cause::unsupported, "this kernel has no {} netlink", name);
}

int Socket::descriptor() const {
  return mnl_socket_get_fd(socket_.get());
}

Result<void> Socket::exchange(Request& request, uint16_t flags,
                              const std::function<void(Attributes)>& each) {
  nlmsghdr* header = request.header();
  header->nlmsg_flags = NLM_F_REQUEST | flags;
  header->nlmsg_seq = ++sequence_;
  if (TEMP_FAILURE_RETRY(mnl_socket_sendto(socket_.get(), header, header->nlmsg_len)) < 0) {
    return system_failure(errno);
  }

  bool inconsistent = false;
  while (true) {
    const Payload datagram = TRY(receive());
    auto left = static_cast<int>(datagram.size());
    for (const auto* message = reinterpret_cast<const nlmsghdr*>(datagram.data());
         fits_in_rest(message, left); message = mnl_nlmsg_next(message, &left)) {
      if (message->nlmsg_seq != sequence_) continue;  // late, for a request that was given up
      inconsistent |= (message->nlmsg_flags & NLM_F_DUMP_INTR) != 0;
      if (message->nlmsg_type == NLMSG_ERROR || message->nlmsg_type == NLMSG_DONE) {
        if (inconsistent) return failure(Cause::failed, "the list changed while it was read");
        return outcome_of(message);
      }
      each(Attributes(payload_of(message, request.family_header_size_)));
      if ((flags & NLM_F_DUMP) == 0) return {};
    }
  }
}

Result<Payload> Socket::receive() {
  const ssize_t size =
      TEMP_FAILURE_RETRY(mnl_socket_recvfrom(socket_.get(), buffer_.data(), buffer_.size()));
  if (size >= 0) return Payload(buffer_).first(static_cast<size_t>(size));
  if (errno == EAGAIN) return failure(Cause::timeout, "the kernel did not answer in time");
  if (errno == ENOSPC) return failure(Cause::limit, "a reply is over {} bytes", kBufferBytes);
  return system_failure(errno);
}

}  // namespace fabricscope::sys::netlink
