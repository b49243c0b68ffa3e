// The PCIe links between a function and its root port.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fabricscope/result.hpp"

namespace fabricscope::pci {

// A width and a speed. Emulated bridges leave either out.
struct Mode {
  std::optional<uint64_t> lanes;
  std::optional<double> transfers_per_second;

  std::optional<double> bytes_per_second() const;
  bool operator==(const Mode&) const = default;
};

struct Link {
  std::string folder;  // the lower end's
  std::string bridge;  // the upper end's address; empty where a hypervisor shows none
  Mode trained;
  Mode lower_max;
  Mode upper_max;

  // The best that both ends support.
  Mode best() const;
  bool operator==(const Link&) const = default;
};

// The folders of a function and of the bridges above it, from the function up.
std::vector<std::string> folders_to_root(const std::string& pci_path);

// The links along those folders: the function's own, then those above that tell their mode.
Result<std::vector<Link>> read_links(const std::vector<std::string>& folders);

// Whether the link still has the mode that it had when it was read.
bool is_unchanged(const Link& link);

std::string_view address_of(std::string_view folder);

}  // namespace fabricscope::pci
