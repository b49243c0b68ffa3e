// What lies around an adapter and decides how it reaches a GPU's memory.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fabricscope/result.hpp"

namespace fabricscope::pci {

struct Acs {
  std::string bridge;
  std::string_view state;  // redirect, direct or unknown
};

// The bridges among `folders`, from folders_to_root, that have ACS or may have.
std::vector<Acs> read_acs(const std::vector<std::string>& folders);

struct Platform {
  std::string_view machine;      // physical or virtual
  std::string_view iommu;        // none, passthrough or translated
  std::string_view nearest_gpu;  // switch, socket or remote; empty if that is not known
  std::optional<uint64_t> numa_nodes;
};

Platform read_platform(const std::string& sysfs, const std::vector<std::string>& folders);

struct Distance {
  std::string_view name;  // switch, socket or remote
  int64_t rank;           // finer than the name: less is nearer
};

// Between two functions' folders. Nothing if they share no root port and NUMA does not tell.
std::optional<Distance> distance_between(const std::string& sysfs, const std::string& one,
                                         const std::string& other);

// The folders of the GPUs and other accelerators.
std::vector<std::string> gpu_folders(const std::string& sysfs);

}  // namespace fabricscope::pci
