// SFF-8472: SFP, SFP+ and SFP28. The identity is at I2C address A0h, the diagnostics at A2h.
#include <algorithm>
#include <bit>
#include <cmath>

#include "formats/eeprom/decode.hpp"
#include "formats/eeprom/fields.hpp"
#include "formats/eeprom/sff8024.hpp"

namespace fabricscope::eeprom {
namespace sff8472 {
namespace {

constexpr Range kIdentity{kBasePage, 0, 96};
constexpr Range kLabel{kBasePage, 40, 44};
constexpr Range kLimits{kSfpDiagnostics, 0, 96};     // thresholds and calibration
constexpr Range kMonitors{kSfpDiagnostics, 96, 22};  // and flags, which here are not latched
constexpr size_t kStatus = 110;

struct ComplianceBit {
  size_t offset;
  int bit;
  std::string_view name;
};

constexpr ComplianceBit kComplianceBits[] = {
    {3, 7, "10GBASE-ER"}, {3, 6, "10GBASE-LRM"}, {3, 5, "10GBASE-LR"},  {3, 4, "10GBASE-SR"},
    {6, 3, "1000BASE-T"}, {6, 1, "1000BASE-LX"}, {6, 0, "1000BASE-SX"},
};

bool advertises_diagnostics(const Memory& memory) {
  const Page& base = memory.page(kBasePage);
  // A module that wants an address change first would have to be written to.
  return base.bit(92, 6) && !base.bit(92, 2);
}

// Asked for A2h, a driver that knows only A0h gives that again.
bool repeats_identity(const Memory& memory) {
  return std::ranges::equal(memory.bytes(kLimits), memory.bytes(kIdentity));
}

bool has_diagnostics(const Memory& memory) {
  return advertises_diagnostics(memory) && !repeats_identity(memory);
}

std::vector<Range> constant_ranges(const Memory& memory) {
  if (!advertises_diagnostics(memory)) return {kIdentity};
  return {kIdentity, kLimits};
}

std::vector<Range> live_ranges(const Memory& memory) {
  if (!has_diagnostics(memory)) return {};
  return {kMonitors};
}

bool is_ready(const Memory& memory) {
  return !has_diagnostics(memory) || !memory.page(kSfpDiagnostics).bit(kStatus, 0);
}

std::string_view interface_of(const Page& base) {
  const std::string_view extended = extended_compliance(base.byte(36)).on_sfp;
  if (!extended.empty()) return extended;
  for (const auto& [offset, bit, name] : kComplianceBits) {
    if (base.bit(offset, bit)) return name;
  }
  return {};
}

Media media_of(const Page& base) {
  constexpr uint8_t kRj45 = 0x22;
  if (base.bit(8, 2)) return Media::passive_copper;
  if (base.bit(8, 3)) return Media::active_cable;
  if (base.byte(2) == kRj45 || interface_of(base).ends_with("BASE-T")) return Media::base_t;
  return Media::optical;
}

// An externally calibrated module gives its converters' counts, and constants that turn those into
// the steps that any other module gives. Constants that were never programmed give no reading.
class Calibration {
 public:
  explicit Calibration(const Memory& memory)
      : constants_(memory.page(kSfpDiagnostics)), external_(memory.page(kBasePage).bit(92, 4)) {}

  Scale temperature() const {
    return [this](uint16_t word) { return linear(84, static_cast<int16_t>(word), celsius); };
  }
  Scale voltage() const { return unsigned_scale(88, volts); }
  Scale bias() const { return unsigned_scale(76, amperes); }
  Scale tx_power() const { return unsigned_scale(80, watts); }
  Scale rx_power() const {
    return [this](uint16_t word) { return external_ ? polynomial(word) : watts(word); };
  }

 private:
  using Unit = double (*)(double steps);

  // An offset can take a dark lane a little below zero.
  Scale unsigned_scale(size_t at, Unit unit) const {
    return [this, at, unit](uint16_t word) {
      const auto value = linear(at, word, unit);
      return value ? std::max(*value, 0.0) : value;
    };
  }

  // An unsigned 8.8 slope, then a signed offset.
  std::optional<double> linear(size_t at, int count, Unit unit) const {
    if (!external_) return unit(count);
    if (!constants_.holds(at, 4) || constants_.word(at) == 0) return std::nullopt;
    return unit(constants_.word(at) / 256.0 * count +
                static_cast<int16_t>(constants_.word(at + 2)));
  }

  // Five big-endian floats, from the fourth power's down.
  std::optional<double> polynomial(uint16_t count) const {
    if (constants_.is_all(0, 56, 16)) return std::nullopt;
    double steps = 0;
    for (size_t at = 56; at < 76; at += 4) {
      const uint32_t coefficient = uint32_t{constants_.word(at)} << 16 | constants_.word(at + 2);
      steps = steps * count + std::bit_cast<float>(coefficient);
    }
    const bool fits_a_word = std::abs(steps) <= UINT16_MAX;  // which a NaN does not
    return fits_a_word ? std::optional(watts(std::max(steps, 0.0))) : std::nullopt;
  }

  const Page& constants_;
  bool external_;
};

void read_flags(const Page& page, bool has_level_flags, Module& module) {
  if (page.bit(kStatus, 7) || page.bit(kStatus, 6)) raise_flag("tx_disable", 1, module);
  if (page.bit(kStatus, 2)) raise_flag("tx_fault", 1, module);
  if (page.bit(kStatus, 1)) raise_flag("rx_los", 1, module);
  if (!has_level_flags) return;

  // A high and a low bit for each quantity, in a word of alarms and a word of warnings.
  constexpr std::pair<std::string_view, int> kQuantities[] = {
      {"temperature", 0}, {"voltage", 0}, {"bias", 1}, {"tx_power", 1}, {"rx_power", 1}};
  for (int high_bit = 15; const auto& [quantity, lane] : kQuantities) {
    const auto is_raised = [&](int level) {
      return (page.word(level < 2 ? 112 : 116) >> (high_bit - level % 2) & 1) != 0;
    };
    raise_level_flags(quantity, lane, is_raised, module);
    high_bit -= 2;
  }
}

void read_diagnostics(const Memory& memory, Module& module) {
  const Page& page = memory.page(kSfpDiagnostics);
  const Calibration calibration(memory);
  const bool has_light = module.media != Media::base_t;

  verify_checksum(memory, kSfpDiagnostics, 0, 95, module);
  module.thresholds.temperature = read_thresholds(page, 0, calibration.temperature());
  module.thresholds.voltage = read_thresholds(page, 8, calibration.voltage());
  if (has_light) {
    module.thresholds.bias = read_thresholds(page, 16, calibration.bias());
    module.thresholds.tx_power = read_thresholds(page, 24, calibration.tx_power());
    module.thresholds.rx_power = read_thresholds(page, 32, calibration.rx_power());
  }

  if (!page.holds(96, 16) || page.is_all(0, 96, 10) || !is_ready(memory)) return;
  module.temperature_celsius = calibration.temperature()(page.word(96));
  module.voltage_volts = calibration.voltage()(page.word(98));
  if (!has_light) return;
  module.lanes.push_back({
      .number = 1,
      .state = page.bits(kStatus, 7, 6) != 0 ? LaneState::tx_disabled : LaneState::activated,
      .bias_amperes = calibration.bias()(page.word(100)),
      .tx_power_watts = calibration.tx_power()(page.word(102)),
      .rx_power_watts = calibration.rx_power()(page.word(104)),
  });
  read_flags(page, memory.page(kBasePage).bit(93, 7), module);
}

void decode(const Memory& memory, Module& module) {
  const Page& base = memory.page(kBasePage);
  read_identity(base,
                {.vendor = 20,
                 .part_number = 40,
                 .revision = 56,
                 .revision_length = 4,
                 .serial = 68,
                 .date = 84},
                module);
  verify_checksum(memory, kBasePage, 0, 63, module);
  verify_checksum(memory, kBasePage, 64, 95, module);
  module.media = media_of(base);
  module.interface = interface_of(base);
  module.host_lanes = module.media_lanes = 1;
  if (module.media == Media::optical && base.word(60) != 0) {
    module.wavelength_meters = base.word(60) / 1e9;
  }

  if (module.media == Media::passive_copper || !advertises_diagnostics(memory)) return;
  if (repeats_identity(memory)) {
    module.defects.emplace_back("page A2h repeats page A0h; the driver gives no diagnostics");
    return;
  }
  read_diagnostics(memory, module);
}

}  // namespace
}  // namespace sff8472

const Standard kSff8472{
    "SFF-8472",           sff8472::kIdentity, sff8472::kLabel, sff8472::constant_ranges,
    sff8472::live_ranges, sff8472::is_ready,  sff8472::decode};

}  // namespace fabricscope::eeprom
