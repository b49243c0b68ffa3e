#include "collectors/optics/driver.hpp"

#include <linux/ethtool.h>
#include <linux/ethtool_netlink.h>

#include <array>
#include <cstring>

#include "formats/eeprom/dump.hpp"

namespace fabricscope::optics {

Result<std::vector<uint8_t>> Driver::read(const sys::Interface& interface,
                                          const eeprom::Range& range) {
  ++requests_;
  auto bytes = by_netlink(interface, range);
  // From Linux 5.13 the kernel itself falls back for a driver without pages. Before that it refuses
  // the request without a lock or a driver, so there is nothing to gain by remembering.
  if (!bytes && bytes.error().cause == Cause::unsupported) bytes = by_ioctl(interface, range);
  if (bytes && bytes->size() != range.length) {
    return failure(Cause::malformed, "the driver gave fewer bytes than it was asked for");
  }
  return bytes;
}

Result<std::vector<uint8_t>> Driver::by_netlink(const sys::Interface& interface,
                                                const eeprom::Range& range) {
  const auto fill = [&](sys::netlink::Request& request) {
    request.put<uint32_t>(ETHTOOL_A_MODULE_EEPROM_OFFSET, static_cast<uint32_t>(range.offset))
        .put<uint32_t>(ETHTOOL_A_MODULE_EEPROM_LENGTH, static_cast<uint32_t>(range.length))
        .put<uint8_t>(ETHTOOL_A_MODULE_EEPROM_PAGE, range.page.number)
        .put<uint8_t>(ETHTOOL_A_MODULE_EEPROM_BANK, range.page.bank)
        .put<uint8_t>(ETHTOOL_A_MODULE_EEPROM_I2C_ADDRESS, range.page.i2c_address);
  };
  const auto reply = TRY(ethtool_.get(ETHTOOL_MSG_MODULE_EEPROM_GET, interface, 0, fill));
  const auto data = reply.payload(ETHTOOL_A_MODULE_EEPROM_DATA);
  return std::vector<uint8_t>(data.begin(), data.end());
}

// The kernel refuses what lies beyond the driver's flat view, which ends with page 03h at most.
Result<std::vector<uint8_t>> Driver::by_ioctl(const sys::Interface& interface,
                                              const eeprom::Range& range) {
  const ethtool_eeprom header{.cmd = ETHTOOL_GMODULEEEPROM,
                              .offset = static_cast<uint32_t>(linear_offset(range)),
                              .len = static_cast<uint32_t>(range.length)};
  std::array<uint8_t, sizeof header + eeprom::kHalfPage> command{};
  std::memcpy(command.data(), &header, sizeof header);
  TRY(ethtool_.ioctl(interface, command.data()));

  const size_t length =
      *sys::netlink::load<uint32_t>(std::span(command).subspan(offsetof(ethtool_eeprom, len)));
  const auto data = std::span(command).subspan(sizeof header, std::min(length, range.length));
  return std::vector<uint8_t>(data.begin(), data.end());
}

}  // namespace fabricscope::optics
