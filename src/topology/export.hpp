// The map in the forms that schedulers and people read.
#pragma once

#include <string>
#include <vector>

#include "topology/map.hpp"

namespace fabricscope::topology {

struct Export {
  std::string text;
  std::vector<std::string> left_out;  // hosts whose names the format cannot hold
};

std::string to_json(const Map& map);
std::string to_dot(const Map& map);

Export to_slurm_tree(const Map& map);
// With no sizes, they follow from the domains.
Export to_slurm_blocks(const Map& map, std::vector<uint64_t> sizes);
// Each NVLink domain is a block, and hosts that are in none are in no block.
Export to_slurm_nvlink_blocks(const Map& map, std::vector<uint64_t> sizes);
Export to_volcano(const Map& map);
// The Node labels of the levels, from the top down.
std::string to_kueue(const std::vector<std::string>& labels);

}  // namespace fabricscope::topology
