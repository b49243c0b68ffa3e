// What the node's own ports hear, from the local daemon.
#pragma once

#include <string>
#include <vector>

#include "clients/daemon.hpp"
#include "formats/cabling/cabling.hpp"

namespace fabricscope::topology::label {

struct Rail {
  std::string name;  // its netdev, else DEVICE/PORT; on the scale-up network, its domain
  std::string network;
  std::vector<cabling::Switch> switches;
  std::string silence;  // its likely cause, where it hears nothing at all
};

// Every watched port, and a rail for each NVLink domain. It fails unless the whole collector is
// well: the ports of a source that is stuck have no series, and would pass for ports that do not
// exist.
Result<std::vector<Rail>> hear_rails(const daemon_client::Address& daemon);

}  // namespace fabricscope::topology::label
