// Asks a network driver for bytes of the module in its cage.
#pragma once

#include <cstdint>
#include <vector>

#include "formats/eeprom/memory.hpp"
#include "sys/ethtool.hpp"

namespace fabricscope::optics {

class Driver {
 public:
  explicit Driver(sys::Ethtool ethtool) : ethtool_(std::move(ethtool)) {}

  // The whole range, or an error.
  Result<std::vector<uint8_t>> read(const sys::Interface& interface, const eeprom::Range& range);

  uint64_t requests() const { return requests_; }

 private:
  Result<std::vector<uint8_t>> by_netlink(const sys::Interface& interface,
                                          const eeprom::Range& range);
  Result<std::vector<uint8_t>> by_ioctl(const sys::Interface& interface,
                                        const eeprom::Range& range);

  sys::Ethtool ethtool_;
  uint64_t requests_ = 0;
};

}  // namespace fabricscope::optics
