// What a transceiver or a cable says of itself, in base units, whichever standard it follows.
// What it does not measure is an empty optional, and what it does not name is empty text.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fabricscope::eeprom {

enum class Media { unknown, optical, passive_copper, active_cable, base_t };

// These two have the numbers that CMIS gives them.
enum class ModuleState { unknown, low_power, powering_up, ready, powering_down, fault };
enum class LaneState {
  unknown,
  deactivated,
  initializing,
  deinitializing,
  activated,
  turning_on,
  turning_off,
  initialized,
  tx_disabled,  // the SFF standards have no data path, only a switch for the laser
};

// As in the enumeration; nothing for `unknown`.
std::string_view name_of(Media media);
std::string_view name_of(ModuleState state);
std::string_view name_of(LaneState state);

struct Thresholds {
  std::optional<double> high_alarm;
  std::optional<double> low_alarm;
  std::optional<double> high_warning;
  std::optional<double> low_warning;

  bool empty() const { return *this == Thresholds{}; }
  // Whether there are some, rising from low alarm to high alarm with room between the sides.
  // Any others would raise false alarms, so nothing is judged by them.
  bool usable() const;
  // The gravest level that `reading` is beyond, or nothing.
  std::string_view crossed_by(double reading) const;

  bool operator==(const Thresholds&) const = default;
};

struct Level {
  std::string_view name;
  std::optional<double> Thresholds::* value;
};

// In the order in which every standard stores them.
inline constexpr std::array<Level, 4> kLevels = {{
    {"high_alarm", &Thresholds::high_alarm},
    {"low_alarm", &Thresholds::low_alarm},
    {"high_warning", &Thresholds::high_warning},
    {"low_warning", &Thresholds::low_warning},
}};

// A lane on the media side that is in use.
struct Lane {
  int number = 0;  // from 1
  LaneState state = LaneState::unknown;
  std::optional<double> bias_amperes;
  std::optional<double> tx_power_watts;
  std::optional<double> rx_power_watts;
};

// The quality of a signal that comes into the module, as its own DSP measures it.
struct Observable {
  enum class Kind { pre_fec_ber, snr_decibels };
  enum class Side { media, host };

  Kind kind;
  Side side;
  int lane;  // 0 for the module as a whole
  double value;
};

std::string_view name_of(Observable::Kind kind);
std::string_view name_of(Observable::Side side);

// A flag that is raised. Most are latched, so they may tell of the past.
struct Flag {
  std::string name;        // rx_los, tx_power_low_alarm
  std::vector<int> lanes;  // none for a flag of the whole module
};

struct Module {
  std::string standard;  // CMIS
  std::string standard_revision;
  std::string form_factor;  // OSFP
  Media media = Media::unknown;
  std::string interface;  // 2x400GBASE-DR4
  std::string vendor;
  std::string part_number;
  std::string revision;
  std::string serial;
  std::string date;  // 2024-07-19
  std::string firmware;
  std::optional<double> wavelength_meters;
  int host_lanes = 0;
  int media_lanes = 0;

  ModuleState state = ModuleState::unknown;
  std::optional<double> temperature_celsius;
  std::optional<double> voltage_volts;
  std::vector<Lane> lanes;  // none where there is nothing to say of them, as on passive copper
  std::vector<Observable> observables;
  std::vector<Flag> flags;

  struct {
    Thresholds temperature;
    Thresholds voltage;
    Thresholds bias;
    Thresholds tx_power;
    Thresholds rx_power;
  } thresholds;

  std::optional<bool> checksums_valid;  // empty where the source shows none
  // What is wrong with its memory, each as a phrase: "the checksum of page 02h is wrong".
  std::vector<std::string> defects;
};

// One step of a module's monitor, which is what darkness counts as.
inline constexpr double kFaintestWatts = 1e-7;

// Never below -40: darkness has no finite logarithm.
double dbm(double watts);

enum class Direction { receive, transmit };

// False for a lane that is dark because it was told to be. No threshold applies to it.
bool should_have_light(const Lane& lane, Direction direction);

// How far a lane that should have light is above the module's low alarm, in dB.
std::optional<double> margin_db(const Module& module, const Lane& lane, Direction direction);

// Says so where a low alarm is only a placeholder, from which no margin is measured.
std::optional<std::string> note_on_margins(const Module& module);

struct Margin {
  int lane;
  double db;
};

// The least margin among the lanes.
std::optional<Margin> worst_margin(const Module& module, Direction direction);

}  // namespace fabricscope::eeprom
