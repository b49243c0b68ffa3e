// CMIS: QSFP-DD, OSFP, QSFP112 and most QSFP56.
#include <algorithm>

#include "formats/eeprom/cmis_paths.hpp"
#include "formats/eeprom/cmis_vdm.hpp"
#include "formats/eeprom/decode.hpp"
#include "formats/eeprom/fields.hpp"
#include "formats/eeprom/sff8024.hpp"

namespace fabricscope::eeprom {
namespace cmis {
namespace {

constexpr PageId kThresholdPage{0x02};

// Bytes 8 to 11 are latched.
constexpr Range kState{kBasePage, 3, 1};
constexpr Range kMonitors{kBasePage, 14, 27};  // up to the firmware's version, which can change
constexpr Range kApplications{kBasePage, 85, 33};
constexpr Range kIdentity{kBasePage, 128, 95};
constexpr Range kLabel{kBasePage, 148, 34};

// On page 11h, where bytes 134 to 153 are latched.
constexpr size_t kPathStates = 128;
constexpr size_t kTxPower = 154;
constexpr size_t kBias = 170;
constexpr size_t kRxPower = 186;
constexpr size_t kLaneMonitorBytes = 3 * 2 * kLanesPerBank;
constexpr size_t kEndOfActiveControls = 214;

// On page 01h.
constexpr size_t kModuleMonitorsOffered = 159;
constexpr size_t kLaneMonitorsOffered = 160;

enum MediaType : uint8_t { multimode = 1, single_mode, passive_copper, active_cable, base_t };

// A byte of page 11h with a bit for each lane.
struct LaneFlag {
  std::string_view name;
  size_t offset;
};

constexpr LaneFlag kHostLaneFlags[] = {{"tx_los", 136}, {"tx_lol", 137}, {"tx_adapt_fault", 138}};
constexpr LaneFlag kMediaLaneFlags[] = {{"tx_fault", 135}, {"rx_los", 147}, {"rx_lol", 148}};
// The first of four such bytes, one for each level.
constexpr LaneFlag kLevelFlags[] = {{"tx_power", 139}, {"bias", 143}, {"rx_power", 149}};

std::vector<Range> constant_ranges(const Memory& memory) {
  std::vector<Range> ranges = {kIdentity, kApplications};
  if (!is_paged(memory)) return ranges;
  ranges.push_back({kAdvertising, kHalfPage, kHalfPage});
  ranges.push_back({kThresholdPage, kHalfPage, kHalfPage});
  add_vdm_descriptor_ranges(memory, ranges);
  return ranges;
}

std::vector<Range> live_ranges(const Memory& memory) {
  if (!is_paged(memory)) return {};
  std::vector<Range> ranges = {kState, kMonitors};
  for (uint8_t bank = 0; bank < bank_count(memory); ++bank) {
    ranges.push_back({lane_status(bank), kPathStates, kLanesPerBank / 2});
    ranges.push_back({lane_status(bank), kTxPower, kEndOfActiveControls - kTxPower});
  }
  add_vdm_value_ranges(memory, ranges);
  return ranges;
}

// Until it is, a CMIS module does not answer at all.
bool is_ready(const Memory& /*memory*/) {
  return true;
}

Media media_of(const Page& base) {
  switch (base.byte(85)) {
    case multimode:
    case single_mode: return Media::optical;
    case passive_copper: return Media::passive_copper;
    case active_cable: return Media::active_cable;
    case base_t: return Media::base_t;
    default: return Media::unknown;
  }
}

// A cable's media code tells only its error rate, so a cable goes by its host side.
std::string_view interface_of(const Page& base, const DataPath& path) {
  switch (base.byte(85)) {
    case multimode: return multimode_interface(path.media_code);
    case single_mode: return single_mode_interface(path.media_code);
    default: return host_interface(path.host_code);
  }
}

// "2x400GBASE-DR4", or "400GBASE-DR4+4x100GBASE-DR".
std::string describe(const Page& base, const std::vector<DataPath>& paths) {
  std::string text;
  for (auto path = paths.begin(); path != paths.end();) {
    const std::string_view name = interface_of(base, *path);
    if (name.empty()) return {};
    const auto next = std::find_if(path, paths.end(), [&](const DataPath& other) {
      return interface_of(base, other) != name;
    });
    if (!text.empty()) text += '+';
    if (next - path > 1) text += fmt::format("{}x", next - path);
    text += name;
    path = next;
  }
  return text;
}

// Without page 01h the multiplier is unknown, and so is the bias.
std::optional<double> bias_of(const Page& advertising, uint16_t word) {
  const int doublings = advertising.bits(kLaneMonitorsOffered, 4, 3);
  if (!advertising.bit(kLaneMonitorsOffered, 0) || doublings == 3) return std::nullopt;
  return amperes(word << doublings);
}

bool offers(const Page& advertising, size_t offset, int bit) {
  return !advertising.has(offset) || advertising.bit(offset, bit);
}

void read_all_thresholds(const Memory& memory, Module& module) {
  const Page& page = memory.page(kThresholdPage);
  const Page& advertising = memory.page(kAdvertising);
  auto& thresholds = module.thresholds;
  thresholds.temperature = read_thresholds(page, 128, signed_celsius);
  thresholds.voltage = read_thresholds(page, 136, volts);
  thresholds.bias =
      read_thresholds(page, 184, [&](uint16_t word) { return bias_of(advertising, word); });
  if (offers(advertising, kLaneMonitorsOffered, 1)) {
    thresholds.tx_power = read_thresholds(page, 176, watts);
  }
  if (offers(advertising, kLaneMonitorsOffered, 2)) {
    thresholds.rx_power = read_thresholds(page, 192, watts);
  }
}

void read_module_status(const Memory& memory, Module& module) {
  const Page& base = memory.page(kBasePage);
  const Page& advertising = memory.page(kAdvertising);
  const auto state = static_cast<ModuleState>(base.bits(kState.offset, 3, 1));
  if (state <= ModuleState::fault) module.state = state;
  if (base.holds(39, 2) && base.word(39) != 0) {
    module.firmware = fmt::format("{}.{}", base.byte(39), base.byte(40));
  }
  read_module_monitors(base, 14, 16, module);
  if (!offers(advertising, kModuleMonitorsOffered, 0)) module.temperature_celsius.reset();
  if (!offers(advertising, kModuleMonitorsOffered, 1)) module.voltage_volts.reset();
  raise_level_flags("temperature", 0, [&](int level) { return base.bit(9, level); }, module);
  raise_level_flags("voltage", 0, [&](int level) { return base.bit(9, 4 + level); }, module);
}

// Every host lane of a data path has that path's state.
LaneState state_of(const Page& status, const DataPath& path) {
  const int lowest_bit = 4 * (path.host.first % 2);
  const auto state = static_cast<LaneState>(
      status.bits(kPathStates + path.host.first / 2, lowest_bit + 3, lowest_bit));
  return state <= LaneState::initialized ? state : LaneState::unknown;
}

void read_lanes(const Memory& memory, const DataPath& path, Module& module) {
  const Page& status = memory.page(lane_status(path.bank));
  const Page& advertising = memory.page(kAdvertising);
  if (!status.holds(kTxPower, kLaneMonitorBytes)) return;

  for (int index = path.media.first; index < path.media.end(); ++index) {
    Lane& lane = module.lanes.emplace_back();
    lane.number = path.bank * kLanesPerBank + index + 1;
    lane.state = state_of(status, path);
    lane.bias_amperes = bias_of(advertising, status.word(kBias + 2 * index));
    if (offers(advertising, kLaneMonitorsOffered, 1)) {
      lane.tx_power_watts = watts(status.word(kTxPower + 2 * index));
    }
    if (offers(advertising, kLaneMonitorsOffered, 2)) {
      lane.rx_power_watts = watts(status.word(kRxPower + 2 * index));
    }
  }
}

void read_lane_flags(const Memory& memory, const DataPath& path, Module& module) {
  const Page& status = memory.page(lane_status(path.bank));
  if (!status.holds(kPathStates, kTxPower - kPathStates)) return;
  const int first_number = path.bank * kLanesPerBank + 1;

  for (int index = path.host.first; index < path.host.end(); ++index) {
    for (const auto& [name, offset] : kHostLaneFlags) {
      if (status.bit(offset, index)) raise_flag(name, first_number + index, module);
    }
  }
  for (int index = path.media.first; index < path.media.end(); ++index) {
    const int lane = first_number + index;
    if (memory.page({0x10, path.bank}).bit(130, index)) raise_flag("tx_disable", lane, module);
    for (const auto& [name, offset] : kMediaLaneFlags) {
      if (status.bit(offset, index)) raise_flag(name, lane, module);
    }
    for (const LaneFlag& flag : kLevelFlags) {
      const auto is_raised = [&](int level) { return status.bit(flag.offset + level, index); };
      raise_level_flags(flag.name, lane, is_raised, module);
    }
  }
}

// Without the pages that are padding, or that the module was pulled in the middle of.
Memory without_blank_pages(Memory memory, Module& module) {
  if (!is_paged(memory)) return memory;
  // `tail` is never all ones in a page that was read to its end.
  const auto drop_if_blank = [&](const Range& tail) {
    const Page& page = memory.page(tail.page);
    // A cable may have no thresholds, but every module advertises, and every lane has a state.
    const bool padding = tail.page != kThresholdPage && page.is_all(0, kHalfPage, kHalfPage);
    if (!memory.has(tail) || (page.holds(tail.offset, tail.length) && !padding)) return;
    note_blank(tail.page, module);
    memory.forget(tail.page);
  };
  drop_if_blank({kAdvertising, kLaneMonitorsOffered, 2 * kHalfPage - kLaneMonitorsOffered});
  drop_if_blank({kThresholdPage, kHalfPage, kHalfPage});
  // A monitor can saturate at all ones, but lane 7 cannot be in a data path that starts at lane 8.
  for (uint8_t bank = 0; bank < bank_count(memory); ++bank) {
    drop_if_blank({lane_status(bank), kEndOfActiveControls - 2, 2});
  }
  return memory;
}

void decode(const Memory& as_read, Module& module) {
  const Memory memory = without_blank_pages(as_read, module);
  const Page& base = memory.page(kBasePage);
  read_identity(base,
                {.vendor = 129,
                 .part_number = 148,
                 .revision = 164,
                 .revision_length = 2,
                 .serial = 166,
                 .date = 182},
                module);
  verify_checksum(memory, kBasePage, 128, 222, module);
  module.standard_revision = fmt::format("{}.{}", base.bits(1, 7, 4), base.bits(1, 3, 0));
  module.media = media_of(base);

  const std::vector<DataPath> paths = data_paths(memory);
  module.interface = describe(base, paths);
  for (const DataPath& path : paths) {
    module.host_lanes += path.host.count;
    module.media_lanes += path.media.count;
  }
  if (!is_paged(memory)) return;

  verify_checksum(memory, kAdvertising, 130, 255, module);
  verify_checksum(memory, kThresholdPage, 128, 255, module);
  const Page& advertising = memory.page(kAdvertising);
  if (module.media == Media::optical && advertising.holds(138, 2) && advertising.word(138) != 0) {
    module.wavelength_meters = advertising.word(138) / 2e10;
  }
  read_all_thresholds(memory, module);
  read_module_status(memory, module);
  for (const DataPath& path : paths) {
    read_lanes(memory, path, module);
    read_lane_flags(memory, path, module);
  }
  module.observables = read_observables(memory, paths);
}

}  // namespace
}  // namespace cmis

const Standard kCmis{
    "CMIS",         cmis::kIdentity, cmis::kLabel, cmis::constant_ranges, cmis::live_ranges,
    cmis::is_ready, cmis::decode};

}  // namespace fabricscope::eeprom
