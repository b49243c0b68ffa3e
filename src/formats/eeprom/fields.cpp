#include "formats/eeprom/fields.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "fabricscope/text.hpp"

namespace fabricscope::eeprom {
namespace {

constexpr size_t kNameLength = 16;

// The module has YYMMDD.
std::string read_date(const Page& page, size_t offset) {
  std::string digits = page.text(offset, 6);
  if (digits.size() != 6 || !parse_count(digits)) return digits;
  return fmt::format("20{}-{}-{}", digits.substr(0, 2), digits.substr(2, 2), digits.substr(4));
}

}  // namespace

Thresholds read_thresholds(const Page& page, size_t offset, const Scale& scale) {
  constexpr size_t kLength = 2 * kLevels.size();
  if (!page.holds(offset, kLength) || page.is_all(0, offset, kLength)) return {};
  Thresholds thresholds;
  for (const Level& level : kLevels) {
    thresholds.*level.value = scale(page.word(offset));
    offset += 2;
  }
  return thresholds;
}

void read_identity(const Page& page, const IdentityOffsets& at, Module& module) {
  module.vendor = page.text(at.vendor, kNameLength);
  module.part_number = page.text(at.part_number, kNameLength);
  module.revision = page.text(at.revision, at.revision_length);
  module.serial = page.text(at.serial, kNameLength);
  module.date = read_date(page, at.date);
}

void read_module_monitors(const Page& page, size_t temperature, size_t voltage, Module& module) {
  if (!page.has(temperature, 2) || !page.has(voltage, 2)) return;
  // A module that answers has a supply, and not one of 6.5535 V.
  const auto is_blank = [&](size_t at) { return page.word(at) == 0 || page.word(at) == 0xFFFF; };
  if (!is_blank(voltage)) module.voltage_volts = volts(page.word(voltage));
  if (!is_blank(voltage) || !is_blank(temperature)) {
    module.temperature_celsius = signed_celsius(page.word(temperature));
  }
}

void verify_checksum(const Memory& memory, PageId id, size_t first, size_t sum, Module& module) {
  const Page& page = memory.page(id);
  if (!page.has(first, sum + 1 - first)) return;
  const Bytes covered = page.bytes(first, sum - first);
  const bool valid = std::accumulate(covered.begin(), covered.end(), 0) % 256 == page.byte(sum);
  module.checksums_valid = valid && module.checksums_valid.value_or(true);
  if (valid) return;
  module.defects.push_back(fmt::format(
      "the checksum at byte {} of {} is wrong; the readings are kept", sum, name_of(id)));
}

void note_blank(PageId page, Module& module) {
  module.defects.push_back(
      fmt::format("{} is blank or ends blank, as when a module is pulled; its values are left out",
                  name_of(page)));
}

void raise_flag(std::string_view name, int lane, Module& module) {
  auto flag = std::ranges::find(module.flags, name, &Flag::name);
  if (flag == module.flags.end()) flag = module.flags.insert(flag, {std::string(name), {}});
  if (lane != 0) flag->lanes.push_back(lane);
}

void raise_level_flags(std::string_view quantity, int lane,
                       const std::function<bool(int level)>& is_raised, Module& module) {
  for (int index = 0; const Level& level : kLevels) {
    if (is_raised(index++)) raise_flag(fmt::format("{}_{}", quantity, level.name), lane, module);
  }
}

}  // namespace fabricscope::eeprom
