// Gauges that are never twice the same, and of which only a large step is news.
#include <cmath>
#include <map>

#include "diagnose/snapshot/comparison.hpp"
#include "formats/eeprom/module.hpp"

namespace fabricscope::diagnose {
namespace {

struct Level {
  ChangeKind kind;
  std::string_view metric;
  std::string_view noun;
  double (*scale)(double);  // to where steps can be compared
  double least_step;
  std::string (*text)(double);
  bool lower_is_worse;
};

std::string light_text(double watts) {
  return watts > eeprom::kFaintestWatts ? fmt::format("{:.1f} dBm", eeprom::dbm(watts)) : "dark";
}

// Below that, a minute has too few errors to tell one ratio from another.
double decades(double ratio) {
  return std::log10(std::max(ratio, 1e-12));
}

std::string ratio_text(double ratio) {
  return fmt::format("{:.1e}", ratio);
}

double as_it_is(double value) {
  return value;
}

std::string celsius_text(double degrees) {
  return fmt::format("{:.0f} C", degrees);
}

// clang-format off
constexpr Level kLevels[] = {
    {ChangeKind::light, "fabric_optics_receive_power_watts", "received light", eeprom::dbm, 1, light_text, true},
    {ChangeKind::light, "fabric_optics_transmit_power_watts", "sent light", eeprom::dbm, 1, light_text, true},
    {ChangeKind::reading, "fabric_link_pre_fec_error_ratio", "pre-FEC BER", decades, 1, ratio_text, false},
    {ChangeKind::reading, "fabric_optics_temperature_celsius", "module temperature", as_it_is, 10, celsius_text, false},
    {ChangeKind::reading, "fabric_pci_temperature_celsius", "adapter temperature", as_it_is, 10, celsius_text, false},
};
// clang-format on

Change change_of(const Level& level, const Observation& was, const Observation& now, double step) {
  Change change{level.kind, place_of(now), now.name, std::string(level.noun), was.last, now.last};
  change.labels = other_labels(now);
  change.weight = (level.lower_is_worse ? -step : step) / level.least_step;
  for (const auto& [name, value] : change.labels)
    change.text += fmt::format(", {} {},", name, value);
  if (level.kind == ChangeKind::light) {
    change.text +=
        fmt::format(" {} by {:.1f} dB", step < 0 ? "dimmed" : "brightened", std::abs(step));
  }
  if (change.text.ends_with(',')) change.text.pop_back();
  change.text +=
      fmt::format(": {} -> {}", level.text(was.last.real()), level.text(now.last.real()));
  return change;
}

}  // namespace

void compare_levels(Comparison& comparison) {
  for (const Level& level : kLevels) {
    std::map<Labels, const Observation*> before;
    for (const Observation& was : comparison.before->evidence.named(level.metric)) {
      if (was.current) before[was.labels] = &was;
    }
    for (const Observation& now : comparison.after->evidence.named(level.metric)) {
      const auto was = before.find(now.labels);
      if (!now.current || was == before.end()) continue;
      const double step = level.scale(now.last.real()) - level.scale(was->second->last.real());
      if (std::abs(step) < level.least_step) continue;
      comparison.changes.push_back(change_of(level, *was->second, now, step));
    }
  }
}

}  // namespace fabricscope::diagnose
