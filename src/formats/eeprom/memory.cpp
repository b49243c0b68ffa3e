#include "formats/eeprom/memory.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "fabricscope/text.hpp"

namespace fabricscope::eeprom {

std::string name_of(PageId page) {
  if (page == kSfpDiagnostics) return "page A2h";
  const std::string name = fmt::format("page {:02X}h", page.number);
  return page.bank == 0 ? name : fmt::format("{} of bank {}", name, page.bank);
}

void Page::store(size_t offset, Bytes bytes) {
  for (const uint8_t value : bytes) {
    bytes_.at(offset) = value;
    read_.set(offset++);
  }
}

bool Page::has(size_t offset, size_t length) const {
  for (size_t at = offset; at < offset + length; ++at) {
    if (!read_.test(at)) return false;
  }
  return true;
}

bool Page::is_all(uint8_t value, size_t offset, size_t length) const {
  return std::ranges::all_of(bytes(offset, length), [&](uint8_t each) { return each == value; });
}

uint16_t Page::word(size_t offset) const {
  return static_cast<uint16_t>(byte(offset) << 8 | byte(offset + 1));
}

uint8_t Page::bits(size_t offset, int highest, int lowest) const {
  return static_cast<uint8_t>((byte(offset) & ((2 << highest) - 1)) >> lowest);
}

std::string Page::text(size_t offset, size_t length) const {
  // The standards pad with spaces; vendors also do with zeros, or leave the flash erased.
  Bytes field = bytes(offset, length);
  while (!field.empty() && (field.back() == ' ' || field.back() == 0 || field.back() == 0xFF)) {
    field = field.first(field.size() - 1);
  }
  return printable(trim(std::string(field.begin(), field.end())));
}

const Page& Memory::page(PageId id) const {
  static constexpr Page kUnread;
  const auto found = pages_.find(id);
  return found == pages_.end() ? kUnread : found->second;
}

}  // namespace fabricscope::eeprom
