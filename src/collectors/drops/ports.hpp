// The netdev that a dropped packet had come in by.
#pragma once

#include <map>
#include <string>

#include "formats/packet.hpp"
#include "sys/drop_monitor.hpp"

namespace fabricscope::drops {

// Of a software drop the kernel gives the netdev's index, and not whose network namespace that is
// in: a Pod's eth0 has the index of one of the host's. So the host's name is used only if the
// packet was addressed to that netdev, or that is a port of a bridge or bond. Else it is
// "ifindex 7".
class Ports {
 public:
  explicit Ports(const std::string& sysfs = {}) : netdevs_(sysfs + "/class/net") {}

  // Empty for a packet that was made here. It lasts as long as this object and the alert do.
  std::string_view name_of(const sys::DropAlert& alert, const packet::Headers& headers);

 private:
  struct Port {
    std::string number;
    std::string name;
    std::string mac;
    bool has_master = false;
  };

  Port look_up(uint32_t index) const;

  std::string netdevs_;
  std::map<uint32_t, Port> known_;
};

}  // namespace fabricscope::drops
