// What Slurm's topology.conf and topology.yaml both say.
#pragma once

#include <string>
#include <vector>

#include "fabricscope/result.hpp"
#include "formats/cabling/cabling.hpp"

namespace fabricscope::cabling {

struct SlurmTopology {
  struct Entry {
    size_t line = 0;
    std::string name;
    std::string nodes;  // both are host lists
    std::string children;
  };

  std::vector<Entry> switches;
  std::vector<Entry> blocks;
  std::string block_sizes;
  size_t block_sizes_line = 0;
};

// A block counts as a leaf, and the next two block sizes as spines and cores.
Result<Cabling> cabling_of(const SlurmTopology& topology);

}  // namespace fabricscope::cabling
