// Faults of one of the job's own ports: its link, its PCIe path and its settings.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "diagnose/checks/words.hpp"
#include "diagnose/why/case.hpp"

namespace fabricscope::diagnose::why {
namespace {

constexpr double kActive = 4;
constexpr double kErrorsThatHurt = 1;  // a second, where no loss is seen with them
constexpr double kPoorBitErrorRatio = 1e-5;
constexpr double kLightMarginDecibels = 1;
constexpr double kFadeDecibels = 2;
constexpr double kHotCelsius = 70;
constexpr double kPcieErrorsThatHurt = 10;  // a second; each costs only a replay

constexpr const char* kCleanTheFibre =
    "Clean and reseat the fibre at both ends. If that does not help, replace the module that "
    "sends, then the fibre, then the module that receives.";

class PortJudge {
 public:
  PortJudge(const Case& known, const Part& port, Suspicions& found)
      : known_(known), port_(port), far_(known.far_end(port)), loss_(known.loss_at(port)), found_(found) {}

  void judge() {
    state();
    flaps();
    speed();
    errors();
    signal_quality();
    pcie();
    mtu();
    pfc();
    other_settings();
  }

 private:
  Suspicion& add(Fault fault, Harm harm, const Series& series, std::string summary, std::string next, double onset) {
    Suspicion suspicion{{fault, known_.site_of(port_, series["netdev"]), std::move(summary), std::move(next)}};
    suspicion.depth = fault == Fault::link ? Depth::link : fault == Fault::pcie ? Depth::pcie : Depth::setting;
    suspicion.harm = harm;
    suspicion.onset = onset;
    suspicion.is_new = known_.is_new(onset);
    return found_.emplace_back(std::move(suspicion));
  }

  // What the job's other ports of this name have, or else all its others.
  std::optional<double> usual(std::string_view signal) const {
    std::vector<double> rail;
    std::vector<double> all;
    for (const Part& peer : known_.history.ports) {
      const Course theirs = peer.course(signal);
      if (&peer == &port_ || !known_.is_ours(peer) || !theirs) continue;
      all.push_back(theirs.now);
      if (peer.address.second == port_.address.second) rail.push_back(theirs.now);
    }
    // A node's adapters need not be alike, and the daemon knows better which should be.
    if (known_.job.is_node() || all.size() < 2) return std::nullopt;
    return median(rail.size() >= 2 ? rail : all);
  }

  void add_loss(Suspicion& suspicion) const {
    if (loss_) suspicion.evidence.push_back(known_.tell(loss_));
  }

  void add_optics(Suspicion& suspicion) const {
    for (Step& step : optics()) suspicion.evidence.push_back(std::move(step));
  }

  void state() {
    for (const auto& [signal, up] : {std::pair("state", kActive), std::pair("carrier", 1.0)}) {
      const Course state = port_.course(signal);
      if (!state || state.last >= up) continue;
      const bool was_up = std::ranges::any_of(state.series->points, [&](Point point) { return point.value >= up; });
      if (!was_up) continue;  // it may never have had a cable
      const double onset = Course{state.series, up}.onset(state.last);
      Suspicion& down = add(Fault::link, Harm::certain, *state.series, "the link is down",
                            "Check the cable, both modules and the switch's port.", onset);
      down.weight = HUGE_VAL;
      down.evidence.push_back(known_.tell(state, fmt::format("The link has been down {}", known_.since(onset))));
      return add_optics(down);
    }
  }

  void flaps() {
    Rise flaps = port_.rise("flaps");
    if (flaps.count == 0 && far_ != nullptr) flaps = far_->rise("switch_flaps");
    const Course state = port_.course("state");
    const bool has_dipped = state && state.low < kActive && state.before >= kActive;
    if ((flaps.count == 0 && !has_dipped) || (state && state.last < kActive)) return;
    Suspicion& flap = add(Fault::link, Harm::certain, flaps.count > 0 ? *flaps.series : *state.series,
                          "the link went down and came back", kCleanTheFibre,
                          flaps.count > 0 ? flaps.onset : state.onset(state.low));
    flap.is_new = true;
    flap.weight = 1e3 * std::max(flaps.count, 1.0);
    flap.evidence.push_back(flaps.count > 0 ? known_.tell(flaps) : known_.tell(state, "The port was not active for a time", "min"));
    add_loss(flap);
    add_optics(flap);
  }

  void speed() {
    const Course speed = port_.course("speed");
    const Course state = port_.course("state");
    if (!speed || (state && state.last < kActive)) return;
    const double should = std::max(speed.before, usual("speed").value_or(0));
    if (speed.last <= 0 || speed.last > 0.9 * should) return;
    const bool has_fallen = speed.last < 0.9 * speed.before;
    Suspicion& slow = add(Fault::link, Harm::certain, *speed.series, "the link runs below its speed",
                          "Reseat the cable and reset the link. If it trains low again, replace the cable or the modules.",
                          has_fallen ? speed.onset(speed.last) : 0);
    slow.weight = 1e6;
    slow.evidence.push_back(known_.tell(speed, fmt::format("It has run at {} {}; {} {}", speed_text(speed.last), known_.since(slow.onset),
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
    const Harm harm = are_many && loss_ ? Harm::certain : are_many || loss_ ? Harm::possible : Harm::none;
    Suspicion& bad = add(Fault::link, harm, *errors.series,
                         is_there ? "the switch receives damaged frames from this port" : "the port receives damaged frames",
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
    if (const auto [now, before] = bit_error_ratio(); now >= kPoorBitErrorRatio || (before > 0 && now > 10 * before)) {
      steps.push_back({"link",
                       fmt::format("The bit error rate before FEC is {:.1e}{}", now, before > 0 ? fmt::format("; {:.1e} before", before) : ""),
                       fmt::format("rate({0}{2}) / rate({1}{2})", port_.rise("bit_errors").series->selector,
                                   port_.rise("bit_times").series->selector, known_.period().range())});
    }
    if (const Course margin = port_.course("margin"); is_dim(margin)) {
      steps.push_back(known_.tell(margin, light_text(margin) + dimmest_lane(), "min"));
    }
    if (const Course margin = far_ != nullptr ? far_->course("switch_margin") : Course(); is_dim(margin)) {
      steps.push_back(known_.tell(margin, "At the switch: " + light_text(margin), "min"));
    }
    if (const Course heat = port_.course("module_celsius"); heat.high >= kHotCelsius) {
      steps.push_back(known_.tell(heat, fmt::format("The module reached {:.0f} °C; {:.0f} °C before", heat.high, heat.before), "max"));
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
    return margin && (margin.now < kLightMarginDecibels || margin.now < margin.before - kFadeDecibels);
  }

  static std::string light_text(const Course& margin) {
    return fmt::format("The light is {:.1f} dB {} the module's low alarm; the margin was {:.1f} dB before",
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
    if (dimmest.now <= 1e-7) return fmt::format(". Lane {} is dark", lane);
    return fmt::format(". Lane {} receives {:.1f} dBm", lane, 10 * std::log10(dimmest.now * 1e3));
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
    Suspicion& weak = add(Fault::link, loss_ ? Harm::possible : Harm::none, *series,
                          series == heat.series ? "the module is hot" : "the signal is weak",
                          series == heat.series ? "Check the airflow at the cage, and replace the module if it stays hot." : kCleanTheFibre, onset);
    add_loss(weak);
    add_optics(weak);
  }

  void pcie() {
    const Course path = port_.course("pcie_bandwidth");
    const double should = std::max(path.before, port_.course("pcie_capacity").high);
    const char* reseat = "Drain the node, and reseat the adapter and its riser. `lspci -vv` shows which link of the path is at fault.";
    if (path && path.last < 0.9 * should) {
      const double wire = port_.course("speed").high;
      const bool has_fallen = path.last < 0.9 * path.before;
      Suspicion& narrow = add(Fault::pcie, wire == 0 || path.last < 1.05 * wire ? Harm::certain : has_fallen ? Harm::possible : Harm::none,
                              *path.series, "its PCIe link has trained down", reseat, has_fallen ? path.onset(path.last) : 0);
      narrow.weight = 1e6;
      narrow.evidence.push_back(known_.tell(path, fmt::format("The PCIe path has carried {}/s {}, where it could carry {}/s{}", bytes_text(path.last),
                                                              known_.since(narrow.onset), bytes_text(should),
                                                              wire > 0 ? fmt::format("; the port needs {}/s", bytes_text(wire)) : "")));
      if (const Rise paused = port_.rise("pause_sent"); paused.now > 0.01) narrow.evidence.push_back(known_.tell(paused));
    }
    const Rise failures = port_.rise("pcie_failures");
    const Rise errors = failures.count > 0 ? failures : port_.rise("pcie_errors");
    if (failures.count == 0 && errors.now < 1) return;
    Suspicion& noisy = add(Fault::pcie, failures.count > 0 ? Harm::certain : errors.now >= kPcieErrorsThatHurt ? Harm::possible : Harm::none,
                           *errors.series, "its PCIe link has errors", reseat, errors.onset);
    noisy.is_new = errors.is_new();
    noisy.weight = errors.now;
    noisy.evidence.push_back(known_.tell(errors));
  }

  void add_setting(const Course& course, Harm harm, double onset, std::string summary, const std::string& text, std::string next) {
    Suspicion& odd = add(Fault::setting, harm, *course.series, std::move(summary), std::move(next), onset);
    // An old mistake can begin to hurt, as when the load grows.
    if (!odd.is_new && loss_ && harm != Harm::none) odd.harm = Harm::possible;
    odd.evidence.push_back(known_.tell(course, fmt::format("{}, {}", text, known_.since(onset))));
    add_loss(odd);
  }

  static double change_of(const Course& course) {
    return course && course.last != course.before ? course.onset(course.last) : 0;
  }

  void mtu() {
    const Course mtu = port_.course("mtu");
    const Course frame = port_.course("neighbor_mtu");
    if (!mtu) return;
    const double should = std::max(mtu.before, usual("mtu").value_or(0));
    // RoCE's largest packet is 4,096 bytes and its headers.
    constexpr double kFullPacket = 4200;
    if (frame && frame.last < std::min(mtu.last, kFullPacket)) {
      add_setting(frame, loss_ ? Harm::certain : Harm::possible, std::max(change_of(mtu), change_of(frame)), "its MTU is above the switch's",
                  fmt::format("The MTU is {:.0f}, and the switch takes frames of {:.0f} bytes", mtu.last, frame.last),
                  "Raise the MTU of the switch's port.");
    } else if (mtu.last < std::min(should, kFullPacket)) {
      add_setting(mtu, Harm::possible, change_of(mtu), "its MTU is too small",
                  fmt::format("The MTU is {:.0f} instead of {:.0f}", mtu.last, should), "Set the MTU back, and restart the job.");
    }
  }

  void pfc() {
    for (const Series* series : port_.all("pfc")) {
      const Course ours = course_of(*series, known_.period());
      Course theirs;
      for (const Series* other : port_.all("neighbor_pfc")) {
        if ((*other)["priority"] == (*series)["priority"]) theirs = course_of(*other, known_.period());
      }
      if (!ours || (theirs ? ours.last == theirs.last : ours.last >= ours.before)) continue;
      return add_setting(ours, loss_ ? Harm::certain : Harm::possible, std::max(change_of(ours), change_of(theirs)),
                         "PFC is not set as at the switch",
                         fmt::format("PFC on priority {} is {} here{}", (*series)["priority"], ours.last > 0 ? "on" : "off",
                                     !theirs ? "" : theirs.last > 0 ? " and on at the switch" : " and off at the switch"),
                         "Make the same priorities lossless at both ends; `dcb pfc show` has this end's.");
    }
  }

  void other_settings() {
    const Harm harm = loss_ ? Harm::certain : Harm::possible;
    if (const Course vlan = port_.course("neighbor_vlan"); change_of(vlan) > 0) {
      add_setting(vlan, harm, change_of(vlan), "its switch port is in another VLAN",
                  fmt::format("The switch port's VLAN is {:.0f} instead of {:.0f}", vlan.last, vlan.before), "Put the switch's port back in its VLAN.");
    }
    if (const Course gid = port_.course("bad_gid")) {
      add_setting(gid, harm, gid.series->points.front().time, "an address has no GID",
                  fmt::format("{} has no RoCE GID", (*gid.series)["address"]), "Take the address off and put it on again.");
    }
    // It is needed in a guest, so only a change counts.
    if (const Course acs = port_.course("acs"); acs && known_.began_in_sight(acs.series->points.front().time)) {
      add_setting(acs, Harm::possible, acs.series->points.front().time, "ACS sends its traffic through the processor",
                  fmt::format("The bridge {} redirects", (*acs.series)["bridge"]), "Turn ACS off on that bridge.");
    }
    // Such a setting is a label, so a change ends one series and begins another.
    for (const Series* was : port_.all("setting")) {
      for (const Series* is : port_.all("setting")) {
        const Course course = course_of(*is, known_.period());
        const double onset = is->points.front().time;
        if (!course || is->source != was->source || (*is)["netdev"] != (*was)["netdev"] || onset <= was->points.back().time) continue;
        add_setting(course, Harm::possible, onset, "a setting has changed",
                    fmt::format("{} is {}{} instead of {}{}", is->source->noun, (*is)["active"], (*is)["trust"], (*was)["active"], (*was)["trust"]),
                    "Set it back, as on the other ports.");
      }
    }
  }

  const Case& known_;
  const Part& port_;
  const Part* far_;
  Rise loss_;
  Suspicions& found_;
};

}  // namespace

void port_rules(const Case& known, Suspicions& found) {
  for (const Part& port : known.history.ports) {
    if (known.is_ours(port)) PortJudge(known, port, found).judge();
  }
}

}  // namespace fabricscope::diagnose::why
