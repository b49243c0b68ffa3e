// The signal: a module's light and health, and the bits that FEC has to repair.
#include <algorithm>
#include <cmath>

#include "diagnose/checks/options.hpp"
#include "diagnose/checks/words.hpp"
#include "formats/eeprom/module.hpp"

namespace fabricscope::diagnose {
namespace {

constexpr double kNoLightDbm = -30;

// FBOSS allows a module's own estimate 2.4e-5 where it allows an adapter 1e-5.
constexpr double kModuleBerAllowance = 2.4;

constexpr const char* kCleanTheFibre =
    "Clean and reseat the fibre at both ends. If that does not help, replace the switch's module, "
    "then the fibre, then this module.";
constexpr const char* kReplaceTheModule =
    "Reseat this module, and replace it if that does not help.";

struct Light {
  std::string_view power;
  std::string_view thresholds;
  std::string_view verb;
  const char* next;
};

// A transmitter is this module's own, so it is the better explanation.
constexpr Light kLights[] = {
    {"fabric_optics_transmit_power_watts", "fabric_optics_transmit_power_threshold_watts", "sends",
     kReplaceTheModule},
    {"fabric_optics_receive_power_watts", "fabric_optics_receive_power_threshold_watts", "receives",
     kCleanTheFibre},
};

struct Lane {
  double value;
  std::string_view number;

  auto operator<=>(const Lane&) const = default;
};

// The lanes that are switched on, from the least to the most.
std::vector<Lane> lanes_of(const LinkView& link, std::string_view metric) {
  std::vector<Lane> lanes;
  for (const Observation* one : link.all(metric)) {
    const Observation* state = link.find("fabric_optics_lane_state", "lane", one->label("lane"));
    if (state != nullptr && state->label("state") != "activated") continue;
    lanes.push_back({one->is_counter() ? one->rise : one->last.real(), one->label("lane")});
  }
  std::ranges::sort(lanes);
  return lanes;
}

// In dBm. A link on fewer lanes than its module has leaves the rest dark.
std::vector<Lane> light_of(const LinkView& link, const Light& light) {
  std::vector<Lane> lanes = lanes_of(link, light.power);
  for (Lane& lane : lanes) lane.value = eeprom::dbm(lane.value);
  const auto is_dark = [](const Lane& lane) { return lane.value <= kNoLightDbm; };
  const auto lit = static_cast<double>(std::ssize(lanes) - std::ranges::count_if(lanes, is_dark));
  const auto used = link.level("fabric_link_lanes");
  if (link.is_up && used && *used <= lit) std::erase_if(lanes, is_dark);
  return lanes;
}

std::optional<double> limit_of(const LinkView& link, std::string_view metric,
                               std::string_view level) {
  const Observation* limit = link.find(metric, "level", level);
  return limit != nullptr ? std::optional(limit->last.real()) : std::nullopt;
}

class SignalJudge {
 public:
  SignalJudge(const LinkView& link, const Expectations& expected, Report& report)
      : link_(link), expected_(expected), report_(report), first_(report.findings.size()) {}

  void judge() {
    if (link_.find("fabric_optics_info") != nullptr) {
      judge_state();
      for (const Light& light : kLights) judge_light(light);
      judge_heat();
      judge_voltage();
    }
    if (link_.is_up) judge_bit_errors();
  }

 private:
  // One finding for a check. The gravest speaks.
  void add(const char* check, Severity severity, std::string evidence, const char* next) {
    for (Finding& earlier : std::span(report_.findings).subspan(first_)) {
      if (earlier.check != check) continue;
      if (severity > earlier.severity) {
        earlier.severity = severity;
        earlier.next = next;
        std::swap(earlier.evidence, evidence);
      }
      return earlier.symptoms.push_back(std::move(evidence));
    }
    report_.add({check, severity, link_.place, std::move(evidence), next});
  }

  void judge_state() {
    if (link_.label("fabric_optics_module_state", "state") == "fault") {
      add("module_fault", Severity::critical, "The module says that it has a fault",
          kReplaceTheModule);
    }
    const std::vector<Lane> bias = lanes_of(link_, "fabric_optics_bias_amperes");
    const auto most = limit_of(link_, "fabric_optics_bias_threshold_amperes", "high_alarm");
    if (bias.empty() || !most || bias.back().value <= *most) return;
    add("module_fault", Severity::warning,
        fmt::format("The laser of lane {} draws {:.0f} mA, above its alarm of {:.0f} mA",
                    bias.back().number, 1000 * bias.back().value, 1000 * *most),
        "The laser is wearing out. Replace this module.");
  }

  void judge_light(const Light& light) {
    const std::vector<Lane> lanes = light_of(link_, light);
    if (lanes.empty()) return;
    const auto limit = [&](std::string_view level) -> std::optional<double> {
      const auto watts = limit_of(link_, light.thresholds, level);
      return watts && *watts > eeprom::kFaintestWatts ? std::optional(eeprom::dbm(*watts))
                                                      : std::nullopt;
    };
    const auto against = [&](const Lane& lane, std::string_view name, double dbm) {
      return fmt::format("Lane {} {} {:.1f} dBm, {:.1f} dB {} the module's {} of {:.1f} dBm",
                         lane.number, light.verb, lane.value, std::abs(lane.value - dbm),
                         lane.value < dbm ? "below" : "above", name, dbm);
    };
    const Lane& dimmest = lanes.front();
    const Lane& brightest = lanes.back();
    const auto alarm = limit("low_alarm");
    if (dimmest.value <= kNoLightDbm) {
      // A link that is up in spite of it may never have used that lane.
      add("lane_power", Severity::warning,
          brightest.value <= kNoLightDbm
              ? fmt::format("The module {} no light", light.verb)
              : fmt::format("Lane {} {} no light", dimmest.number, light.verb),
          light.next);
      return;
    }
    if (alarm && dimmest.value < *alarm + kLightMargin.in(expected_)) {
      add("lane_power", dimmest.value < *alarm ? Severity::critical : Severity::warning,
          against(dimmest, "low alarm", *alarm), light.next);
    } else if (const auto low = limit("low_warning"); low && dimmest.value < *low) {
      add("lane_power", Severity::warning, against(dimmest, "low warning", *low), light.next);
    }
    if (const auto high = limit("high_alarm"); high && brightest.value > *high) {
      add("lane_power", Severity::warning, against(brightest, "high alarm", *high),
          "See that the modules at both ends are of one type, and made for so short a fibre.");
    }
    const double usual = lanes[lanes.size() / 2].value;
    if (usual - dimmest.value > kLaneSpread.in(expected_)) {
      add("odd_lane", Severity::warning,
          fmt::format("Lane {} {} {:.1f} dBm, {:.1f} dB less than the other lanes", dimmest.number,
                      light.verb, dimmest.value, usual - dimmest.value),
          light.next);
    }
  }

  // The module's own limits hold, unless the operator has set others.
  void judge_heat() {
    const auto celsius = link_.level("fabric_optics_temperature_celsius");
    const auto is_past = [&](const Threshold& ours, std::string_view level, Severity severity) {
      auto most = limit_of(link_, "fabric_optics_temperature_threshold_celsius", level);
      if (!most || expected_.settings.is_set(ours)) most = ours.in(expected_);
      if (!celsius || *celsius <= *most) return false;
      add("module_temperature", severity,
          fmt::format("The module is at {:.1f} C, above its limit of {:g} C", *celsius, *most),
          "Look at the air flow over the cage. If the other modules are cool, replace this one.");
      return true;
    };
    if (!is_past(kModuleHotCelsius, "high_alarm", Severity::critical)) {
      is_past(kModuleWarmCelsius, "high_warning", Severity::warning);
    }
  }

  void judge_voltage() {
    const auto volts = link_.level("fabric_optics_voltage_volts");
    const auto least = limit_of(link_, "fabric_optics_voltage_threshold_volts", "low_alarm");
    const auto most = limit_of(link_, "fabric_optics_voltage_threshold_volts", "high_alarm");
    if (!volts || !least || !most || (*volts >= *least && *volts <= *most)) return;
    add("module_voltage", Severity::warning,
        fmt::format("The module's supply is at {:.2f} V, outside {:.2f} to {:.2f} V", *volts,
                    *least, *most),
        "Reseat the module. If another one reads the same in this cage, replace the adapter.");
  }

  void judge_bit_errors() {
    if (const Observation* advice = link_.find("fabric_mlxlink_advice_info")) {
      add("link_errors", Severity::warning,
          fmt::format("The firmware says: {}", advice->label("advice")), kCleanTheFibre);
    }
    if (const auto ratio = pre_fec_ber_of(link_)) {
      judge_ratio(*ratio, 1, "");
      return judge_lane_errors(*ratio);
    }
    for (const Observation* one : link_.all("fabric_optics_pre_fec_error_ratio")) {
      if (one->label("side") != "media") continue;
      judge_ratio(one->last.real(), kModuleBerAllowance, ", as the module measures it,");
    }
  }

  void judge_ratio(double ratio, double allowance, std::string_view source) {
    const double limit = kBerCritical.in(expected_);
    const double healthy = allowance * kBerWarning.in(expected_);
    if (ratio <= std::min(healthy, limit)) return;
    const Observation* bits = link_.find("fabric_link_fec_bit_errors_total");
    const std::string counted = bits != nullptr && bits->rise > 0
                                    ? fmt::format(" ({} bits corrected in {})",
                                                  count_text(bits->rise), duration_text(bits->span))
                                    : "";
    add("pre_fec_ber", ratio > limit ? Severity::critical : Severity::warning,
        fmt::format("The pre-FEC bit error rate{} is {:.1e}{}; healthy is under {:.1e}, and FEC "
                    "fails at {:.1e}",
                    source, ratio, counted, healthy, limit),
        kCleanTheFibre);
  }

  // The link's average hides one bad lane among eight.
  void judge_lane_errors(double ratio) {
    const std::vector<Lane> lanes = lanes_of(link_, "fabric_link_lane_fec_bit_errors_total");
    const double all = link_.rise("fabric_link_fec_bit_errors_total").value_or(0);
    if (lanes.size() < 2 || all == 0) return;
    const Lane& worst = lanes.back();
    const double share = std::min(worst.value / all, 1.0);
    const double own_ratio = ratio * share * static_cast<double>(lanes.size());
    const double usual = lanes[(lanes.size() - 1) / 2].value;
    if (own_ratio <= kBerWarning.in(expected_) || worst.value <= kOddFactor.in(expected_)*usual) {
      return;
    }
    add("odd_lane", Severity::warning,
        fmt::format("Lane {} has {} of the corrected bits, an error rate of {:.1e}", worst.number,
                    percent_text(share), own_ratio),
        kCleanTheFibre);
  }

  const LinkView& link_;
  const Expectations& expected_;
  Report& report_;
  const size_t first_;
};

}  // namespace

void optics_rules(const NodeView& node, const Expectations& expected, Report& report) {
  for (const PortView& port : node.ports()) {
    for (const LinkView& link : port.links) SignalJudge(link, expected, report).judge();
  }
}

}  // namespace fabricscope::diagnose
