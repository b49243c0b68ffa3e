#pragma once

#include <algorithm>
#include <string_view>

namespace fabricscope::pci {

// As the kernel names a sensor or an error. Two others could come out as one label, once they are
// cut to length and their stray bytes are replaced.
inline bool is_plain_name(std::string_view name) {
  constexpr size_t kLongest = 64;
  return !name.empty() && name.size() <= kLongest &&
         std::ranges::all_of(name, [](char byte) { return byte >= ' ' && byte <= '~'; });
}

}  // namespace fabricscope::pci
