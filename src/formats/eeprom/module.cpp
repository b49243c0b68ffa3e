#include "formats/eeprom/module.hpp"

#include <algorithm>
#include <cmath>

namespace fabricscope::eeprom {
namespace {

constexpr double kFaintestWatts = 1e-7;

bool should_have_light(LaneState state, Direction direction) {
  if (state == LaneState::unknown || state == LaneState::activated) return true;
  return direction == Direction::receive && state != LaneState::deactivated;
}

}  // namespace

std::string_view name_of(Media media) {
  constexpr std::array kNames = {"", "optical", "passive_copper", "active_cable", "base_t"};
  return kNames.at(static_cast<size_t>(media));
}

std::string_view name_of(ModuleState state) {
  constexpr std::array kNames = {"", "low_power", "powering_up", "ready", "powering_down", "fault"};
  return kNames.at(static_cast<size_t>(state));
}

std::string_view name_of(LaneState state) {
  constexpr std::array kNames = {"",           "deactivated", "initializing", "deinitializing",
                                 "activated",  "turning_on",  "turning_off",  "initialized",
                                 "tx_disabled"};
  return kNames.at(static_cast<size_t>(state));
}

std::string_view name_of(Observable::Kind kind) {
  return kind == Observable::Kind::pre_fec_ber ? "pre_fec_ber" : "snr_decibels";
}

std::string_view name_of(Observable::Side side) {
  return side == Observable::Side::media ? "media" : "host";
}

bool Thresholds::usable() const {
  const auto in_order = [](std::optional<double> lower, std::optional<double> upper) {
    return !lower || !upper || *lower <= *upper;
  };
  const auto low = low_warning ? low_warning : low_alarm;
  const auto high = high_warning ? high_warning : high_alarm;
  return low && high && *low < *high && in_order(low_alarm, low) && in_order(high, high_alarm);
}

std::string_view Thresholds::crossed_by(double reading) const {
  if (!usable()) return {};
  for (const auto& [name, value] : kLevels) {
    const std::optional<double> limit = this->*value;
    if (limit && (name.starts_with("high") ? reading > *limit : reading < *limit)) return name;
  }
  return {};
}

double dbm(double watts) {
  return 10 * std::log10(std::max(watts, kFaintestWatts) * 1000);
}

std::optional<double> margin_db(std::optional<double> watts, const Thresholds& thresholds) {
  if (!watts || !thresholds.usable() || thresholds.low_alarm.value_or(0) <= 0) return std::nullopt;
  return dbm(*watts) - dbm(*thresholds.low_alarm);
}

std::optional<Margin> worst_margin(const Module& module, Direction direction) {
  std::optional<Margin> worst;
  for (const Lane& lane : module.lanes) {
    if (!should_have_light(lane.state, direction)) continue;
    const auto db = direction == Direction::receive
                        ? margin_db(lane.rx_power_watts, module.thresholds.rx_power)
                        : margin_db(lane.tx_power_watts, module.thresholds.tx_power);
    if (db && (!worst || *db < worst->db)) worst = Margin{lane.number, *db};
  }
  return worst;
}

}  // namespace fabricscope::eeprom
