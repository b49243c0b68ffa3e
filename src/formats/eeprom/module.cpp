#include "formats/eeprom/module.hpp"

#include <algorithm>
#include <cmath>

namespace fabricscope::eeprom {
namespace {

// A low alarm of one step or none, at which the monitor ends, is how a module says it has none.
bool is_placeholder(const Thresholds& power) {
  return power.usable() && power.low_alarm && *power.low_alarm < 1.5 * kFaintestWatts;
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

bool should_have_light(const Lane& lane, Direction direction) {
  if (lane.state == LaneState::unknown || lane.state == LaneState::activated) return true;
  return direction == Direction::receive && lane.state != LaneState::deactivated;
}

std::optional<double> margin_db(const Module& module, const Lane& lane, Direction direction) {
  const bool receives = direction == Direction::receive;
  const std::optional<double> watts = receives ? lane.rx_power_watts : lane.tx_power_watts;
  const Thresholds& limits = receives ? module.thresholds.rx_power : module.thresholds.tx_power;
  if (!watts || !should_have_light(lane, direction)) return std::nullopt;
  if (!limits.usable() || !limits.low_alarm || is_placeholder(limits)) return std::nullopt;
  return dbm(*watts) - dbm(*limits.low_alarm);
}

std::optional<std::string> note_on_margins(const Module& module) {
  std::string names = is_placeholder(module.thresholds.tx_power) ? "transmit" : "";
  if (is_placeholder(module.thresholds.rx_power))
    names += names.empty() ? "receive" : " and receive";
  if (names.empty()) return std::nullopt;
  return "the low alarm for " + names +
         " power is a placeholder, -40 dBm or less; it gives no margin";
}

std::optional<Margin> worst_margin(const Module& module, Direction direction) {
  std::optional<Margin> worst;
  for (const Lane& lane : module.lanes) {
    const auto db = margin_db(module, lane, direction);
    if (db && (!worst || *db < worst->db)) worst = Margin{lane.number, *db};
  }
  return worst;
}

}  // namespace fabricscope::eeprom
