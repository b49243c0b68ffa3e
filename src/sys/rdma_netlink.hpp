// What the RDMA core knows of who holds what: the `rdma resource` command's view.
// None of it needs a capability.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fabricscope/result.hpp"
#include "sys/netlink.hpp"

namespace fabricscope::sys::rdma {

struct Counts {
  uint64_t contexts = 0;  // times that a process has it open
  uint64_t domains = 0;
  uint64_t queue_pairs = 0;
  uint64_t regions = 0;

  bool operator==(const Counts&) const = default;
};

struct Device {
  uint32_t index = 0;  // what the dumps take; a driver's reload changes it
  std::string name;
  Counts counts;
};

// Who made a resource. With neither, that thread has ended or is outside our PID namespace.
struct Creator {
  uint32_t thread = 0;  // not always its process's first, but /proc knows it by this number
  std::string module;   // for the kernel's own

  auto operator<=>(const Creator&) const = default;
};

// An open device, or a protection domain.
struct Handle {
  uint32_t number = 0;
  Creator creator;
  std::optional<uint32_t> context;  // the open device that it is, or is in
};

struct QueuePair {
  uint32_t number = 0;
  uint32_t port = 0;  // 0 until it leaves the reset state
  std::optional<uint32_t> peer_number;
  std::string_view type;   // "rc", "uc", "ud", ...
  std::string_view state;  // "reset", "init", "rtr", "rts", "sqd", "sqe" or "error"
  std::optional<uint32_t> domain;
  Creator creator;
};

// An identifier of the connection manager, which is all that knows a peer's address.
struct Connection {
  std::optional<uint32_t> queue_pair;
  std::string peer_address;  // empty where it has none; IPv4 is never written as IPv6
  Creator creator;
};

struct Region {
  uint64_t bytes = 0;
  std::optional<uint32_t> domain;
  Creator creator;
};

// It answers for the network namespace that it was opened in, and keeps that one alive.
class Netlink {
 public:
  static constexpr size_t kMaxEntries = 1 << 18;  // of one dump; more is Cause::limit

  // Cause::unsupported without the RDMA core.
  static Result<Netlink> open();

  // Whether a device shows in one network namespace only.
  Result<bool> is_exclusive();
  Result<std::vector<Device>> devices();

  Result<std::vector<Handle>> contexts(uint32_t device);
  Result<std::vector<Handle>> domains(uint32_t device);
  Result<std::vector<Connection>> connections(uint32_t device);
  Result<std::vector<Region>> regions(uint32_t device);
  // This one alone asks the driver, once for each: on mlx5 that is a firmware command.
  Result<std::vector<QueuePair>> queue_pairs(uint32_t device);

 private:
  explicit Netlink(netlink::Socket socket) : socket_(std::move(socket)) {}

  template <class T>
  Result<std::vector<T>> dump(uint16_t command, uint32_t device, uint16_t table,
                              T (*decode)(netlink::Attributes));

  netlink::Socket socket_;
};

}  // namespace fabricscope::sys::rdma
