// A bad link at one of the job's own ports.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "diagnose/checks/words.hpp"
#include "diagnose/why/port_judge.hpp"
#include "formats/eeprom/module.hpp"

namespace fabricscope::diagnose::why {
namespace {

constexpr double kInitializing = 2;
constexpr double kActive = 4;
constexpr double kErrorsThatHurt = 1;  // a second, where no loss is seen with them
constexpr double kPoorBitErrorRatio = 1e-5;
constexpr double kLightMarginDecibels = 1;
constexpr double kFadeDecibels = 2;
constexpr double kHotCelsius = 70;

constexpr const char* kCleanTheFibre =
    "Clean and reseat the fibre at both ends. If that does not help, replace the module that "
    "sends, then the fibre, then the module that receives.";

class LinkJudge : public PortJudge {
 public:
  using PortJudge::PortJudge;

  void judge() {
    state();
    flaps();
    speed();
    errors();
    signal_quality();
  }

 private:
  void add_optics(Suspicion& suspicion) const {
    for (Step& step : optics()) suspicion.evidence.push_back(std::move(step));
  }

  void state() {
    for (const auto& [signal, up] : {std::pair("state", kActive), std::pair("carrier", 1.0)}) {
      const Course state = port_.course(signal);
      if (!state || state.last >= up) continue;
      const bool was_up =
          std::ranges::any_of(state.series->points, [&](Point point) { return point.value >= up; });
      if (!was_up) continue;  // it may never have had a cable
      const double onset = Course{state.series, up}.onset(state.last);
      if (state.last >= kInitializing) {
        add(Fault::setting, Harm::certain, *state.series, "no subnet manager has set it up",
            "See that a subnet manager runs, and read its log.", onset)
            .evidence.push_back(known_.tell(
                state, "The port has had a link without being active " + known_.since(onset)));
        return;
      }
      Suspicion& down = add(Fault::link, Harm::certain, *state.series, "the link is down",
                            "Check the cable, both modules and the switch's port.", onset);
      down.weight = HUGE_VAL;
      down.evidence.push_back(
          known_.tell(state, fmt::format("The link has been down {}", known_.since(onset))));
      return add_optics(down);
    }
  }

  void flaps() {
    Rise flaps = port_.rise("flaps");
    if (flaps.count == 0 && far_ != nullptr) flaps = far_->rise("switch_flaps");
    const Course state = port_.course("state");
    const bool has_dipped = state && state.low < kActive && state.before >= kActive;
    if ((flaps.count == 0 && !has_dipped) || (state && state.last < kActive)) return;
    Suspicion& flap =
        add(Fault::link, Harm::certain, flaps.count > 0 ? *flaps.series : *state.series,
            "the link went down and came back", kCleanTheFibre,
            flaps.count > 0 ? flaps.onset : state.onset(state.low));
    flap.is_new = true;
    flap.weight = 1e3 * std::max(flaps.count, 1.0);
    flap.evidence.push_back(flaps.count > 0
                                ? known_.tell(flaps)
                                : known_.tell(state, "The port was not active for a time", "min"));
    add_loss(flap);
    add_optics(flap);
  }

  void speed() {
    const Course speed = port_.course("speed");
    const Course state = port_.course("state");
    if (!speed || (state && state.last < kActive)) return;
    // A link has no speed to speak of while it retrains.
    if (speed.odd != speed.last && port_.rise("flaps").count > 0) return;
    const double should = std::max(speed.before, usual("speed").value_or(0));
    if (speed.odd <= 0 || speed.odd > 0.9 * should) return;
    const bool has_fallen = speed.odd < 0.9 * speed.before;
    Suspicion& slow =
        add(Fault::link, Harm::certain, *speed.series, "the link runs below its speed",
            "Reseat the cable and reset the link. If it trains low again, replace the cable or the "
            "modules.",
            has_fallen ? speed.onset(speed.odd) : 0);
    slow.weight = has_fallen ? 1e6 : kErrorsThatHurt;  // what was always so comes after damage
    slow.is_over = speed.odd != speed.last;
    slow.evidence.push_back(known_.tell(
        speed,
        fmt::format("It has run at {} {}; {} {}", speed_text(speed.odd), spell(speed, slow.onset),
                    has_fallen ? "before, at" : "its peers run at", speed_text(should))));
    add_optics(slow);
  }

  // A dirty fibre shows only at the end that receives from it.
  void errors() {
    const Rise here = port_.rise("errors");
    const Rise there = far_ != nullptr ? far_->rise("switch_errors") : Rise();
    const bool is_there = there.excess() > here.excess();
    const Rise& errors = is_there ? there : here;
    if (errors.count < 3) return;
    const bool are_many = errors.now >= kErrorsThatHurt;
    const Harm harm = are_many && loss_   ? Harm::certain
                      : are_many || loss_ ? Harm::possible
                                          : Harm::none;
    Suspicion& bad = add(Fault::link, harm, *errors.series,
                         is_there ? "the switch receives damaged frames from this port"
                                  : "the port receives damaged frames",
                         kCleanTheFibre, errors.onset);
    bad.is_new = errors.is_new();
    bad.weight = errors.now;
    bad.evidence.push_back(is_there ? known_.tell_where(errors) : known_.tell(errors));
    add_loss(bad);
    add_optics(bad);
  }

  // What is worth saying of the signal, whether or not it has cost a packet.
  std::vector<Step> optics() const {
    std::vector<Step> steps;
    if (const auto [now, before] = bit_error_ratio();
        now >= kPoorBitErrorRatio || (before > 0 && now > 10 * before)) {
      steps.push_back(
          {"link",
           fmt::format("The bit error rate before FEC is {:.1e}{}", now,
                       before > 0 ? fmt::format("; {:.1e} before", before) : ""),
           fmt::format("rate({0}{2}) / rate({1}{2})", port_.rise("bit_errors").series->selector,
                       port_.rise("bit_times").series->selector, known_.period().range())});
    }
    if (const Course margin = port_.course("margin"); is_dim(margin)) {
      steps.push_back(known_.tell(margin, light_text(margin) + dimmest_lane(), "min"));
    }
    if (const Course margin = far_ != nullptr ? far_->course("switch_margin") : Course();
        is_dim(margin)) {
      steps.push_back(known_.tell(margin, "At the switch: " + light_text(margin), "min"));
    }
    if (const Course heat = port_.course("module_celsius"); heat.high >= kHotCelsius) {
      steps.push_back(known_.tell(
          heat,
          fmt::format("The module reached {:.0f} °C; {:.0f} °C before", heat.high, heat.before),
          "max"));
    }
    return steps;
  }

  std::pair<double, double> bit_error_ratio() const {
    const Rise errors = port_.rise("bit_errors");
    const Rise bits = port_.rise("bit_times");
    if (!errors || bits.now == 0) return {};
    return {errors.now / bits.now, errors.before.value_or(0) / bits.now};
  }

  static bool is_dim(const Course& margin) {
    return margin &&
           (margin.now < kLightMarginDecibels || margin.now < margin.before - kFadeDecibels);
  }

  static std::string light_text(const Course& margin) {
    return fmt::format(
        "The light is {:.1f} dB {} the module's low alarm; the margin was {:.1f} dB before",
        std::abs(margin.now), margin.now < 0 ? "below" : "above", margin.before);
  }

  std::string dimmest_lane() const {
    Course dimmest;
    for (const Series* lane : port_.all("light")) {
      const Course light = course_of(*lane, known_.period());
      if (light && (!dimmest || light.now < dimmest.now)) dimmest = light;
    }
    if (!dimmest) return "";
    const std::string& lane = (*dimmest.series)["lane"];
    if (dimmest.now <= eeprom::kFaintestWatts) return fmt::format(". Lane {} is dark", lane);
    return fmt::format(". Lane {} receives {:.1f} dBm", lane, eeprom::dbm(dimmest.now));
  }

  // A weak signal is a cause only if it has weakened, and packets have been lost since.
  void signal_quality() {
    const Course margin = port_.course("margin");
    const Course far_margin = far_ != nullptr ? far_->course("switch_margin") : Course();
    const Course heat = port_.course("module_celsius");
    const auto [ratio, ratio_before] = bit_error_ratio();
    const Series* series = nullptr;
    double onset = 0;
    if (ratio >= kPoorBitErrorRatio) {
      series = port_.rise("bit_errors").series;
      if (ratio > 10 * ratio_before) onset = port_.rise("bit_errors").onset;
    }
    for (const Course& light : {margin, far_margin}) {
      if (!light || light.now >= kLightMarginDecibels) continue;
      series = light.series;
      if (light.now < light.before - kFadeDecibels) onset = light.onset(light.now);
    }
    if (heat.now >= kHotCelsius) {
      series = heat.series;
      if (heat.now > heat.before + 10) onset = heat.onset(heat.now);
    }
    if (series == nullptr) return;
    Suspicion& weak =
        add(Fault::link, loss_ ? Harm::possible : Harm::none, *series,
            series == heat.series ? "the module is hot" : "the signal is weak",
            series == heat.series
                ? "Check the airflow at the cage, and replace the module if it stays hot."
                : kCleanTheFibre,
            onset);
    add_loss(weak);
    add_optics(weak);
  }
};

}  // namespace

void link_rules(const Case& known, Suspicions& found) {
  for (const Part& port : known.history.ports) {
    if (known.is_ours(port)) LinkJudge(known, port, found).judge();
  }
}

}  // namespace fabricscope::diagnose::why
