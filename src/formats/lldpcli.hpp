// What `lldpcli -f json0` prints. Unlike `-f json`, it has one shape for one neighbour and for
// many.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/lldp.hpp"

namespace fabricscope::lldpcli {

struct Entry {
  std::string netdev;
  lldp::Advertisement advertisement;
  std::optional<std::chrono::seconds> age;  // since it last changed
};

// Of `show neighbors details`, without those that lldpd learnt by CDP and the like.
Result<std::vector<Entry>> decode_neighbors(std::string_view output);

// Of `show chassis`: what this machine advertises, without a port.
Result<lldp::Advertisement> decode_chassis(std::string_view output);

}  // namespace fabricscope::lldpcli
