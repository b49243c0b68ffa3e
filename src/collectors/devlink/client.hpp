// The three questions asked of devlink. Each names one instance, and so takes only its lock.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sys/netlink.hpp"

namespace fabricscope::devlink {

struct Health {
  bool healthy = true;
  uint64_t errors = 0;
  uint64_t recoveries = 0;
};

// By name. In switchdev mode each VF's port has a reporter, so those of one name are added up.
using Reporters = std::map<std::string, Health>;

struct Versions {
  std::string running;
  std::string stored;
};

struct Info {
  std::string driver;
  std::string serial;
  std::map<std::string, Versions> firmware;  // by component
};

struct Trap {
  std::string name;
  std::string_view type;
  bool delivers = false;  // its action hands packets to the kernel
  std::optional<uint64_t> packets;
  std::optional<uint64_t> bytes;
  std::optional<uint64_t> dropped;
};

// A handle is BUS/DEVICE. One that the kernel does not know gives ENODEV.
class Client {
 public:
  static Result<Client> open();

  Result<Reporters> reporters(std::string_view handle);
  Result<Info> info(std::string_view handle);
  Result<std::vector<Trap>> traps(std::string_view handle);

 private:
  Client(sys::netlink::Socket socket, uint16_t family)
      : socket_(std::move(socket)), family_(family) {}

  sys::netlink::Request request(uint8_t command, std::string_view handle) const;
  Result<void> dump(uint8_t command, std::string_view handle,
                    const std::function<void(sys::netlink::Attributes)>& each);

  sys::netlink::Socket socket_;
  uint16_t family_;
};

}  // namespace fabricscope::devlink
