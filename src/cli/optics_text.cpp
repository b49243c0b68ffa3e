// In the units that data sheets use: dBm, mA, nm.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cli/optics_report.hpp"
#include "cli/table.hpp"

namespace fabricscope::cli {
namespace {

using namespace eeprom;

struct Quantity {
  const char* name;
  std::string (*show)(double value);
};

std::string show_dbm(double watts) {
  return watts > 0 ? fmt::format("{:.2f}", dbm(watts)) : "dark";
}

constexpr Quantity kTemperature{"temperature",
                                [](double celsius) { return fmt::format("{:.1f}", celsius); }};
constexpr Quantity kVoltage{"voltage", [](double volts) { return fmt::format("{:.3f}", volts); }};
constexpr Quantity kBias{"bias",
                         [](double amperes) { return fmt::format("{:.2f}", amperes * 1e3); }};
constexpr Quantity kTxPower{"tx power", show_dbm};
constexpr Quantity kRxPower{"rx power", show_dbm};

std::string spoken(std::string_view name) {
  std::string words(name);
  std::ranges::replace(words, '_', ' ');
  return words;
}

template <class T>
std::string shown(fmt::format_string<const T&> format, const std::optional<T>& value) {
  return value ? fmt::format(format, *value) : "";
}

// The parts that are not empty.
std::string listed(std::vector<std::string> parts) {
  std::erase(parts, "");
  return fmt::format("{}", fmt::join(parts, ", "));
}

// Makes the cells of one row's readings, and keeps the thresholds that they cross.
class Judge {
 public:
  Cell operator()(const Quantity& quantity, std::optional<double> reading,
                  const Thresholds& thresholds) {
    if (!reading) return "";
    const std::string_view level = thresholds.crossed_by(*reading);
    if (level.empty()) return quantity.show(*reading);
    const Tone tone = level.ends_with("alarm") ? Tone::bad : Tone::warning;
    crossed_.push_back(fmt::format("{} {}", quantity.name, spoken(level)));
    tone_ = std::max(tone_, tone);
    return {quantity.show(*reading), tone};
  }

  Cell verdict() const { return {listed(crossed_), tone_}; }

 private:
  std::vector<std::string> crossed_;
  Tone tone_ = Tone::plain;
};

std::string identity_of(const Module& module) {
  const auto after = [](std::string_view word, const std::string& value) {
    return value.empty() ? "" : fmt::format("{} {}", word, value);
  };
  const auto nanometers =
      module.wavelength_meters ? fmt::format("{:g} nm", *module.wavelength_meters * 1e9) : "";
  const auto lanes = module.host_lanes > 1 ? fmt::format("{} host and {} media lanes",
                                                         module.host_lanes, module.media_lanes)
                                           : "";
  const std::string standard = module.standard_revision.empty()
                                   ? module.standard
                                   : after(module.standard, module.standard_revision);
  return fmt::format("module   {}\ntype     {}\nmemory   {}\n",
                     listed({module.vendor, module.part_number, after("revision", module.revision),
                             after("serial", module.serial), after("made", module.date)}),
                     listed({module.form_factor, module.interface, spoken(name_of(module.media)),
                             nanometers, lanes}),
                     listed({standard, after("firmware", module.firmware),
                             after("state", spoken(name_of(module.state)))}));
}

std::string health_of(const Module& module) {
  Judge judge;
  const Cell celsius =
      judge(kTemperature, module.temperature_celsius, module.thresholds.temperature);
  const Cell volts = judge(kVoltage, module.voltage_volts, module.thresholds.voltage);
  std::string text;
  const std::string readings =
      listed({celsius.text.empty() ? "" : celsius.text + " C",
              volts.text.empty() ? "" : volts.text + " V", judge.verdict().text});
  if (!readings.empty()) text += fmt::format("reads    {}\n", readings);

  const auto margin = [&](std::string_view name, Direction direction) {
    const auto worst = worst_margin(module, direction);
    return worst ? fmt::format("{} {:.2f} dB on lane {}", name, worst->db, worst->lane) : "";
  };
  const std::string margins =
      listed({margin("rx", Direction::receive), margin("tx", Direction::transmit)});
  if (!margins.empty())
    text += fmt::format("margin   {} (the least above the low alarm)\n", margins);
  return text;
}

std::string lanes_of(const Module& module, bool colour) {
  if (module.lanes.empty()) return {};
  const auto& thresholds = module.thresholds;
  Table table(
      {">LANE", "STATE", ">BIAS mA", ">TX dBm", ">TX MARGIN", ">RX dBm", ">RX MARGIN", "BEYOND"});
  for (const Lane& lane : module.lanes) {
    const auto if_lit = [&](Direction direction, const Thresholds& limits) {
      return should_have_light(lane, direction) ? limits : Thresholds{};
    };
    Judge judge;
    table.add(
        {std::to_string(lane.number), spoken(name_of(lane.state)),
         judge(kBias, lane.bias_amperes, if_lit(Direction::transmit, thresholds.bias)),
         judge(kTxPower, lane.tx_power_watts, if_lit(Direction::transmit, thresholds.tx_power)),
         shown("{:.2f}", margin_db(module, lane, Direction::transmit)),
         judge(kRxPower, lane.rx_power_watts, if_lit(Direction::receive, thresholds.rx_power)),
         shown("{:.2f}", margin_db(module, lane, Direction::receive)), judge.verdict()});
  }
  return '\n' + table.render(colour);
}

std::string observables_of(const Module& module, bool colour) {
  if (module.observables.empty()) return {};
  std::set<int> lanes;
  for (const Observable& observable : module.observables) lanes.insert(observable.lane);
  Table table(
      {">LANE", ">MEDIA PRE-FEC BER", ">MEDIA SNR dB", ">HOST PRE-FEC BER", ">HOST SNR dB"});
  for (const int number : lanes) {
    std::vector<Cell> row = {number == 0 ? "all" : std::to_string(number), "", "", "", ""};
    for (const auto& [kind, side, lane, value] : module.observables) {
      if (lane != number) continue;
      const size_t ber_column = side == Observable::Side::media ? 1 : 3;
      if (kind == Observable::Kind::pre_fec_ber) {
        row[ber_column] = fmt::format("{:.2e}", value);
      } else {
        row[ber_column + 1] = fmt::format("{:.1f}", value);
      }
    }
    table.add(std::move(row));
  }
  return '\n' + table.render(colour);
}

std::string thresholds_of(const Module& module, bool colour) {
  Table table({"THRESHOLDS", "UNIT", ">LOW ALARM", ">LOW WARNING", ">HIGH WARNING", ">HIGH ALARM"});
  bool any = false;
  const auto add = [&](const Quantity& quantity, const char* unit, const Thresholds& thresholds) {
    if (!thresholds.usable()) return;
    std::vector<Cell> row = {quantity.name, unit};
    for (const auto& value : {thresholds.low_alarm, thresholds.low_warning, thresholds.high_warning,
                              thresholds.high_alarm}) {
      row.emplace_back(value ? quantity.show(*value) : "");
    }
    table.add(std::move(row));
    any = true;
  };
  add(kTemperature, "C", module.thresholds.temperature);
  add(kVoltage, "V", module.thresholds.voltage);
  add(kBias, "mA", module.thresholds.bias);
  add(kTxPower, "dBm", module.thresholds.tx_power);
  add(kRxPower, "dBm", module.thresholds.rx_power);
  return any ? '\n' + table.render(colour) : "";
}

std::string flags_of(const Module& module, bool colour) {
  if (module.flags.empty()) return {};
  Table table({"FLAG (NOW, OR SINCE THE LAST READ)", "LANES"});
  for (const auto& [name, lanes] : module.flags) {
    table.add({spoken(name), fmt::format("{}", fmt::join(lanes, ", "))});
  }
  return '\n' + table.render(colour);
}

}  // namespace

std::string optics_text(const Module& module, const std::vector<std::string>& notes, bool colour) {
  std::string text = identity_of(module) + health_of(module) + lanes_of(module, colour) +
                     observables_of(module, colour) + thresholds_of(module, colour) +
                     flags_of(module, colour);
  if (!notes.empty()) text += fmt::format("\nnote: {}\n", fmt::join(notes, "\nnote: "));
  return text;
}

}  // namespace fabricscope::cli
