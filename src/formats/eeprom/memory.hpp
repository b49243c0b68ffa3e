// As much of a module's memory as has been read, addressed as the standards address it.
#pragma once

#include <array>
#include <bitset>
#include <compare>
#include <cstdint>
#include <map>
#include <span>
#include <string>

namespace fabricscope::eeprom {

using Bytes = std::span<const uint8_t>;

inline constexpr size_t kHalfPage = 128;

// Page 0 has bytes 0 to 255. Every other page has only the upper half.
struct PageId {
  uint8_t number = 0;
  uint8_t bank = 0;
  uint8_t i2c_address = 0x50;

  auto operator<=>(const PageId&) const = default;
};

inline constexpr PageId kBasePage{};
inline constexpr PageId kSfpDiagnostics{.i2c_address = 0x51};

// "page 11h", "page 11h of bank 1", "page A2h".
std::string name_of(PageId page);

// Bytes within one half of a page, which is the most that one request can read.
struct Range {
  PageId page;
  size_t offset;
  size_t length;

  auto operator<=>(const Range&) const = default;
};

// A byte that was not read is 0 here, so ask `has` or `holds` wherever 0 would mean something.
class Page {
 public:
  void store(size_t offset, Bytes bytes);

  bool has(size_t offset, size_t length = 1) const;
  // Has them, and they are not the ones that an I2C bus gives when nothing drives it.
  bool holds(size_t offset, size_t length) const {
    return has(offset, length) && !is_all(0xFF, offset, length);
  }
  bool is_all(uint8_t value, size_t offset, size_t length) const;

  Bytes bytes(size_t offset, size_t length) const { return Bytes(bytes_).subspan(offset, length); }
  uint8_t byte(size_t offset) const { return bytes_.at(offset); }
  uint16_t word(size_t offset) const;  // big-endian
  bool bit(size_t offset, int number) const { return bits(offset, number, number) != 0; }
  uint8_t bits(size_t offset, int highest, int lowest) const;
  std::string text(size_t offset, size_t length) const;  // printable, without its padding

 private:
  std::array<uint8_t, 2 * kHalfPage> bytes_{};
  std::bitset<2 * kHalfPage> read_;
};

class Memory {
 public:
  void store(PageId page, size_t offset, Bytes bytes) { pages_[page].store(offset, bytes); }
  void forget(PageId page) { pages_.erase(page); }

  const Page& page(PageId id) const;
  bool has(const Range& range) const { return page(range.page).has(range.offset, range.length); }
  Bytes bytes(const Range& range) const {
    return page(range.page).bytes(range.offset, range.length);
  }

 private:
  std::map<PageId, Page> pages_;
};

}  // namespace fabricscope::eeprom
