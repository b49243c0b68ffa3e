// An InfiniBand neighbour sends nothing by itself, so it is asked: by directed route, one hop. That
// needs no subnet manager, and no packet goes past the switch.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "collectors/neighbors/neighbor.hpp"
#include "collectors/neighbors/ports.hpp"
#include "collectors/paced.hpp"

namespace fabricscope::neighbors {

class Infiniband {
 public:
  // Forgets the ports that have gone.
  void follow(const Machine& machine);
  // It touches the port only if neighbors.infiniband is set.
  Hearing hearing(const Port& port, const Context& context, Batch& batch);

 private:
  struct Memory {
    Paced<lldp::Advertisement> answer;
    std::optional<Neighbor> neighbor;
  };

  std::map<std::string, Memory> ports_;  // by Port::name
};

}  // namespace fabricscope::neighbors
