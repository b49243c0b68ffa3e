// Each netlink client, with the input in the kernel's place: this file defines the functions of
// libmnl and libnl that would reach it. The input is one datagram, and answers every request.
#include <libmnl/libmnl.h>
#include <sys/socket.h>

#include "collectors/devlink/client.hpp"
#include "collectors/link/routing.hpp"
#include "netlink_properties.hpp"
#include "sys/rdma_netlink.hpp"

namespace fabricscope::fuzz {
namespace {

Bytes datagram;
bool is_due = false;

int expect_answer() {
  is_due = true;
  return 0;
}

bool check_rdma(std::string_view /*datagram*/) {
  const auto fresh = [] { return *sys::rdma::Netlink::open(); };
  is_taken(fresh().is_exclusive());
  is_taken(fresh().contexts(0));
  is_taken(fresh().domains(0));
  is_taken(fresh().regions(0));
  for (const auto& pair : fresh().queue_pairs(0).value_or({})) {
    demand(!pair.type.empty() && !pair.state.empty(), "a queue pair's type and state have names");
  }
  for (const auto& connection : fresh().connections(0).value_or({})) {
    demand(connection.peer_address.empty() || packet::Address::parse(connection.peer_address),
           "a peer has an address or none");
  }
  return is_taken(fresh().devices());
}

bool check_devlink(std::string_view input) {
  constexpr std::string_view kHandle = "pci/0000:1a:00.0";
  auto client = devlink::Client::open();
  if (!is_taken(client)) return false;
  is_taken(client->reporters(kHandle));
  is_taken(client->info(kHandle));
  for (const devlink::Trap& trap : client->traps(kHandle).value_or({})) {
    demand(input.find(trap.name) != input.npos && trap.name.find('\0') == input.npos,
           "a trap's name is from the reply, up to its NUL");
  }
  return true;
}

bool check_routing(std::string_view /*datagram*/) {
  sys::Rtnetlink bus = *sys::Rtnetlink::open();
  is_taken(bus.link(1));
  is_taken(bus.ieee_dcb("rail0"));
  bus.default_route(AF_INET);
  const auto routing = link::read_routing(std::array<uint32_t, 1>{1});
  if (!is_taken(routing)) return false;
  demand(routing->netdevs.size() == 1, "only the netdevs that were asked for are kept");
  const link::Routing::Netdev& netdev = routing->netdevs.at(1);
  demand(netdev.gateways.size() <= netdev.routes, "a gateway is a route's");
  return true;
}

}  // namespace
}  // namespace fabricscope::fuzz

using namespace fabricscope::fuzz;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the libraries' names are terse
extern "C" {

// Its options are set on a socket that leads nowhere.
int mnl_socket_get_fd(const mnl_socket* /*socket*/) {
  static const int kUnconnected = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  return kUnconnected;
}
mnl_socket* mnl_socket_open2(int /*bus*/, int /*flags*/) {
  return reinterpret_cast<mnl_socket*>(&datagram);
}
int mnl_socket_bind(mnl_socket* /*socket*/, unsigned /*groups*/, pid_t /*port*/) {
  return 0;
}
int mnl_socket_setsockopt(const mnl_socket* /*socket*/, int /*option*/, void* /*value*/,
                          socklen_t /*size*/) {
  return 0;
}
int mnl_socket_close(mnl_socket* /*socket*/) {
  return 0;
}
ssize_t mnl_socket_sendto(const mnl_socket* /*socket*/, const void* /*request*/, size_t /*size*/) {
  return expect_answer();
}
ssize_t mnl_socket_recvfrom(const mnl_socket* /*socket*/, void* buffer, size_t size) {
  errno = is_due ? ENOSPC : EAGAIN;
  if (!std::exchange(is_due, false) || datagram.size() > size) return -1;
  std::ranges::copy(datagram, static_cast<uint8_t*>(buffer));
  return std::ssize(datagram);
}

int nl_connect(nl_sock* /*socket*/, int /*bus*/) {
  return 0;
}
int nl_socket_set_nonblocking(const nl_sock* /*socket*/) {
  return 0;
}
int nl_send_auto(nl_sock* /*socket*/, nl_msg* /*request*/) {
  return expect_answer();
}
int nl_send_simple(nl_sock* /*socket*/, int /*type*/, int /*flags*/, void* /*header*/,
                   size_t /*size*/) {
  return expect_answer();
}
int nl_recv(nl_sock* /*socket*/, sockaddr_nl* /*sender*/, uint8_t** bytes, ucred** /*who*/) {
  if (!std::exchange(is_due, false) || datagram.empty()) return 0;
  *bytes = static_cast<uint8_t*>(std::malloc(datagram.size()));
  std::ranges::copy(datagram, *bytes);
  return static_cast<int>(datagram.size());
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size > 0) datagram = {data + 1, size - 1};
  return run_one_of(
      {{'a', check_attributes}, {'d', check_devlink}, {'i', check_routing}, {'r', check_rdma}},
      {data, size});
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
