// Whether the kernel has announced anything about a netdev of this namespace: that one came, went,
// was renamed, joined a bond or lost its carrier. Listening needs no capability and takes no lock.
#pragma once

#include "sys/fd.hpp"

namespace fabricscope::sys {

class NetdevNews {
 public:
  // Since the last call. Also true where that cannot be known, as on the first.
  bool take();

 private:
  Fd socket_;
};

}  // namespace fabricscope::sys
