// SFF-8636: QSFP+, QSFP28, and QSFP56 from before CMIS.
#include "formats/eeprom/decode.hpp"
#include "formats/eeprom/fields.hpp"
#include "formats/eeprom/sff8024.hpp"

namespace fabricscope::eeprom {
namespace sff8636 {
namespace {

constexpr int kLanes = 4;
constexpr PageId kThresholdPage{0x03};

constexpr size_t kRxPower = 34;
constexpr size_t kBias = 42;
constexpr size_t kTxPower = 50;
constexpr size_t kTxDisable = 86;

// Bytes 3 to 21 are latched.
constexpr Range kMonitors{kBasePage, 22, kTxDisable + 1 - 22};
constexpr Range kAbsentLanes{kBasePage, 113, 1};
constexpr Range kIdentity{kBasePage, 128, 96};
constexpr Range kLabel{kBasePage, 168, 44};
// A request for each quantity. After eight bytes, ice takes the third byte of its own answer for
// the module's byte 2, and gives zeros for the rest if that seems to say that the memory is flat.
constexpr size_t kThresholdOffsets[] = {128, 144, 176, 184, 192};
constexpr size_t kThresholdBytes = 8;

// By bit of byte 131.
constexpr std::string_view kComplianceBits[] = {"40G-XLPPI",   "40GBASE-LR4", "40GBASE-SR4",
                                                "40GBASE-CR4", "10GBASE-SR",  "10GBASE-LR",
                                                "10GBASE-LRM"};

struct LaneFlag {
  std::string_view name;
  size_t offset;
  int first_bit;
};

constexpr LaneFlag kLaneFlags[] = {
    {"rx_los", 3, 0},
    {"tx_los", 3, 4},
    {"tx_fault", 4, 0},
    {"tx_adapt_fault", 4, 4},
    {"rx_lol", 5, 0},
    {"tx_lol", 5, 4},
    {"tx_disable", kTxDisable, 0},
};

// By the transmitter's technology.
Media media_of(const Page& base) {
  const uint8_t technology = base.bits(147, 7, 4);
  if (technology < 0xA) return Media::optical;
  return technology <= 0xB ? Media::passive_copper : Media::active_cable;
}

bool has_monitors(const Page& base) {
  return media_of(base) != Media::passive_copper;
}

bool has_thresholds(const Page& base) {
  const bool flat = base.bit(2, 2);
  return has_monitors(base) && !flat;
}

std::vector<Range> constant_ranges(const Memory& memory) {
  std::vector<Range> ranges = {kIdentity, kAbsentLanes};
  if (!memory.has(kIdentity) || !has_thresholds(memory.page(kBasePage))) return ranges;
  for (const size_t offset : kThresholdOffsets) {
    ranges.push_back({kThresholdPage, offset, kThresholdBytes});
  }
  return ranges;
}

std::vector<Range> live_ranges(const Memory& memory) {
  if (!has_monitors(memory.page(kBasePage))) return {};
  return {kMonitors};
}

bool is_ready(const Memory& memory) {
  const Page& base = memory.page(kBasePage);
  return !has_monitors(base) || !base.bit(2, 0);
}

std::string_view interface_of(const Page& base) {
  const std::string_view extended = extended_compliance(base.byte(192)).on_qsfp;
  if (!extended.empty()) return extended;
  for (int bit = 0; const std::string_view name : kComplianceBits) {
    if (base.bit(131, bit++)) return name;
  }
  return {};
}

// From 0.
std::vector<int> media_lanes(const Page& base) {
  const uint8_t absent = base.bits(kAbsentLanes.offset, 3, 0);
  std::vector<int> lanes;
  for (int lane = 0; lane < extended_compliance(base.byte(192)).qsfp_media_lanes; ++lane) {
    if (absent == 0xF || (absent >> lane & 1) == 0) lanes.push_back(lane);
  }
  return lanes;
}

void read_all_thresholds(const Page& page, Module& module) {
  module.thresholds.temperature = read_thresholds(page, 128, signed_celsius);
  module.thresholds.voltage = read_thresholds(page, 144, volts);
  if (module.media != Media::optical) return;
  module.thresholds.rx_power = read_thresholds(page, 176, watts);
  module.thresholds.bias = read_thresholds(page, 184, amperes);
  module.thresholds.tx_power = read_thresholds(page, 192, watts);
  if (page.is_all(0xFF, 192, kThresholdBytes)) note_blank(kThresholdPage, module);
}

void read_lanes(const Page& base, Module& module) {
  constexpr size_t kMonitorBytes = 3 * 2 * kLanes;
  if (!base.holds(kRxPower, kMonitorBytes) || !base.has(kTxDisable)) return;
  // Nothing advertises these monitors. An active optical cable without them has only zeros.
  if (base.is_all(0, kRxPower, kMonitorBytes) && module.thresholds.rx_power.empty()) return;
  // Older modules measure their output without saying so.
  const bool has_tx_power = base.bit(220, 2) || !base.is_all(0, kTxPower, 2 * kLanes);

  for (const int index : media_lanes(base)) {
    Lane& lane = module.lanes.emplace_back();
    lane.number = index + 1;
    lane.state = base.bit(kTxDisable, index) ? LaneState::tx_disabled : LaneState::activated;
    lane.rx_power_watts = watts(base.word(kRxPower + 2 * index));
    lane.bias_amperes = amperes(base.word(kBias + 2 * index));
    if (has_tx_power) lane.tx_power_watts = watts(base.word(kTxPower + 2 * index));
  }
}

void read_flags(const Page& base, Module& module) {
  // A nibble for each quantity and lane, from the top of the byte down.
  const auto raise_nibble = [&](std::string_view quantity, size_t offset, int index, int lane) {
    const auto is_raised = [&](int level) {
      return base.bit(offset + index / 2, 7 - 4 * (index % 2) - level);
    };
    raise_level_flags(quantity, lane, is_raised, module);
  };
  raise_nibble("temperature", 6, 0, 0);
  raise_nibble("voltage", 7, 0, 0);
  for (const int index : media_lanes(base)) {
    for (const auto& [name, offset, first_bit] : kLaneFlags) {
      if (base.bit(offset, first_bit + index)) raise_flag(name, index + 1, module);
    }
    raise_nibble("rx_power", 9, index, index + 1);
    raise_nibble("bias", 11, index, index + 1);
    raise_nibble("tx_power", 13, index, index + 1);
  }
}

void decode(const Memory& memory, Module& module) {
  const Page& base = memory.page(kBasePage);
  read_identity(base,
                {.vendor = 148,
                 .part_number = 168,
                 .revision = 184,
                 .revision_length = 2,
                 .serial = 196,
                 .date = 212},
                module);
  verify_checksum(memory, kBasePage, 128, 191, module);
  verify_checksum(memory, kBasePage, 192, 223, module);
  module.media = media_of(base);
  module.interface = interface_of(base);
  module.host_lanes = kLanes;
  module.media_lanes = static_cast<int>(media_lanes(base).size());
  if (module.media == Media::optical && base.word(186) != 0) {
    module.wavelength_meters = base.word(186) / 2e10;
  }

  if (has_thresholds(base)) read_all_thresholds(memory.page(kThresholdPage), module);
  if (!has_monitors(base) || !is_ready(memory)) return;
  // A monitor can saturate at all ones, but the top half of the byte of switches is reserved.
  if (base.is_all(0xFF, kTxDisable - 1, 2)) return note_blank(kBasePage, module);
  read_module_monitors(base, 22, 26, module);
  if (module.media == Media::optical) read_lanes(base, module);
  read_flags(base, module);
}

}  // namespace
}  // namespace sff8636

const Standard kSff8636{
    "SFF-8636",           sff8636::kIdentity, sff8636::kLabel, sff8636::constant_ranges,
    sff8636::live_ranges, sff8636::is_ready,  sff8636::decode};

}  // namespace fabricscope::eeprom
