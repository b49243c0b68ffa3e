#include "sys/umad.hpp"

#include <infiniband/umad.h>
#include <infiniband/umad_types.h>

#include <cerrno>
#include <cstring>
#include <vector>

namespace fabricscope::sys {
namespace {

constexpr int kPermissiveLid = 0xFFFF;
// The kernel sends again by itself, and then hands the request back with an error.
constexpr int kReplyMilliseconds = 200;
constexpr int kRetries = 2;
constexpr int kWaitMilliseconds = kReplyMilliseconds * (kRetries + 1) + 400;

// The library says EIO for any file that it cannot open, and leaves the reason in errno.
Error explain_closed_port(int returned, int code) {
  if (returned != -EIO) {
    return failure(Cause::missing, "it has no umad device; load the module ib_umad");
  }
  Error error = system_failure(code, "its file in /dev/infiniband");
  error.message += "; queries need to read and write it";
  return error;
}

}  // namespace

Result<std::unique_ptr<SubnetAgent>> SubnetAgent::open(const std::string& device, uint8_t port) {
  const int opened = umad_open_port(device.c_str(), port);
  if (opened < 0) return explain_closed_port(opened, errno);
  std::unique_ptr<SubnetAgent> agent(new SubnetAgent(opened));
  agent->agent_ = umad_register(opened, UMAD_CLASS_SUBN_DIRECTED_ROUTE, 1, 0, nullptr);
  if (agent->agent_ >= 0) return agent;
  if (errno == EPROTONOSUPPORT) {
    return failure(Cause::unsupported, "the port cannot send subnet management packets");
  }
  return system_failure(errno, "no management agent");
}

SubnetAgent::~SubnetAgent() {
  if (agent_ >= 0) umad_unregister(port_, agent_);
  umad_close_port(port_);
}

Result<SubnetAgent::Packet> SubnetAgent::exchange(const Packet& request) const {
  Packet reply{};
  int size = reply.size();
  std::vector<uint8_t> message(umad_size() + reply.size());
  std::memcpy(umad_get_mad(message.data()), request.data(), request.size());
  umad_set_addr(message.data(), kPermissiveLid, 0, 0, 0);
  if (umad_send(port_, agent_, message.data(), size, kReplyMilliseconds, kRetries) < 0) {
    return system_failure(errno, "the query was not sent");
  }

  const int received = umad_recv(port_, message.data(), &size, kWaitMilliseconds);
  const int code = received < 0 ? -received : umad_status(message.data());
  if (code == ETIMEDOUT) {
    return failure(Cause::timeout, "the neighbour does not answer; it may demand an M_Key");
  }
  if (code != 0) return system_failure(code, "no reply");
  std::memcpy(reply.data(), umad_get_mad(message.data()), reply.size());
  return reply;
}

}  // namespace fabricscope::sys
