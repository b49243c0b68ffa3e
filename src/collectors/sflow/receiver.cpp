#include "collectors/sflow/receiver.hpp"

#include <linux/sock_diag.h>

#include "sys/socket.hpp"

namespace fabricscope::sflow {
namespace {

packet::Address address_of(const sockaddr_in6& sender) {
  if (sender.sin6_family == AF_INET) {
    const auto* start = reinterpret_cast<const uint8_t*>(&sender);
    return packet::Address::of({start + offsetof(sockaddr_in, sin_addr), sizeof(in_addr)});
  }
  const packet::Bytes bytes(sender.sin6_addr.s6_addr);
  return packet::Address::of(IN6_IS_ADDR_V4MAPPED(&sender.sin6_addr) ? bytes.last(4) : bytes);
}

}  // namespace

Result<Receiver> Receiver::open(std::string_view endpoint) {
  sys::Fd socket = TRY(sys::listen_on(endpoint, SOCK_DGRAM));
  int size = kWantedQueueBytes / 2;  // the kernel doubles it
  socklen_t length = sizeof size;
  if (setsockopt(socket.get(), SOL_SOCKET, SO_RCVBUFFORCE, &size, length) < 0) {
    setsockopt(socket.get(), SOL_SOCKET, SO_RCVBUF, &size, length);
  }
  getsockopt(socket.get(), SOL_SOCKET, SO_RCVBUF, &size, &length);
  return Receiver(std::move(socket), size);
}

Receiver::Receiver(sys::Fd socket, size_t queue_bytes)
    : socket_(std::move(socket)), queue_bytes_(queue_bytes) {
  for (size_t slot = 0; slot < kAtOnce; ++slot) {
    slots_->vectors[slot] = {slots_->buffers[slot].data(), sizeof(Buffer)};
    slots_->messages[slot] = {
        {.msg_name = &slots_->senders[slot], .msg_iov = &slots_->vectors[slot], .msg_iovlen = 1}};
  }
}

std::span<const Receiver::Received> Receiver::receive() {
  for (mmsghdr& message : slots_->messages) message.msg_hdr.msg_namelen = sizeof(sockaddr_in6);
  const int returned = recvmmsg(socket_.get(), slots_->messages.data(), kAtOnce, 0, nullptr);
  const size_t count = std::max(returned, 0);
  for (size_t slot = 0; slot < count; ++slot) {
    slots_->received[slot] = {address_of(slots_->senders[slot]),
                              {slots_->buffers[slot].data(), slots_->messages[slot].msg_len}};
  }
  return std::span(slots_->received).first(count);
}

uint64_t Receiver::overruns() const {
  std::array<uint32_t, SK_MEMINFO_VARS> memory{};
  socklen_t length = sizeof memory;
  getsockopt(socket_.get(), SOL_SOCKET, SO_MEMINFO, memory.data(), &length);
  return memory[SK_MEMINFO_DROPS];
}

}  // namespace fabricscope::sflow
