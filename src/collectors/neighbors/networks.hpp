// Which network each port belongs to. Nothing here depends on a link's state or speed, or on what
// it hears: a rail that is down must still count as a rail.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "collectors/neighbors/ports.hpp"
#include "formats/packet.hpp"
#include "sys/rtnetlink.hpp"

namespace fabricscope::neighbors {

enum class Network { scale_out, storage, other };

std::string_view name_of(Network network);

struct Membership {
  Network network;
  std::string_view reason;
};

// What the rules ask of the node, beyond its ports.
struct Surroundings {
  // By netdev and IP version.
  using Addresses = std::map<std::pair<std::string, int>, std::vector<packet::Address>>;

  std::optional<uint32_t> default_route;  // its netdev's index
  Addresses addresses;
  std::set<std::string> gpu_root_ports;
};

// One for each of the machine's ports.
std::vector<Membership> classify(const Machine& machine, const Settings& settings,
                                 const Surroundings& surroundings);

// The folders of the PCIe root ports that have a GPU or another accelerator below them.
std::set<std::string> gpu_root_ports(const std::string& sysfs);

// Gathers the surroundings, and remembers what a port was before it left the namespace.
class Networks {
 public:
  std::vector<Membership> of(const Machine& machine, const Context& context, Batch& batch);

 private:
  Result<void> look_around(const Machine& machine, const Context& context);

  std::optional<sys::Rtnetlink> rtnetlink_;
  Surroundings surroundings_;
  std::optional<uint32_t> last_route_;
  std::optional<Instant> gpus_sought_at_;
  std::map<std::string, Membership> before_;  // by device and port
};

}  // namespace fabricscope::neighbors
