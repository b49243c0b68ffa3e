// The host's side of one of the job's ports: its PCIe path and its settings.
#include <fmt/format.h>

#include <algorithm>

#include "diagnose/checks/words.hpp"
#include "diagnose/why/port_judge.hpp"

namespace fabricscope::diagnose::why {
namespace {

constexpr double kPcieErrorsThatHurt = 10;  // a second; each costs only a replay

class HostJudge : public PortJudge {
 public:
  using PortJudge::PortJudge;

  void judge() {
    pcie();
    mtu();
    pfc();
    other_settings();
  }

 private:
  void pcie() {
    const Course path = port_.course("pcie_bandwidth");
    const double should = std::max(path.before, port_.course("pcie_capacity").high);
    const char* reseat =
        "Drain the node, and reseat the adapter and its riser. `lspci -vv` shows which link of the "
        "path is at fault.";
    if (path && path.odd < 0.9 * should) {
      const double wire = port_.course("speed").high;
      const bool has_fallen = path.odd < 0.9 * path.before;
      Suspicion& narrow = add(Fault::pcie,
                              wire == 0 || path.odd < 1.05 * wire ? Harm::certain
                              : has_fallen                        ? Harm::possible
                                                                  : Harm::none,
                              *path.series, "its PCIe link has trained down", reseat,
                              has_fallen ? path.onset(path.odd) : 0);
      narrow.weight = 1e6;
      narrow.is_over = path.odd != path.last;
      narrow.evidence.push_back(known_.tell(
          path,
          fmt::format("The PCIe path has carried {}/s {}, where it could carry {}/s{}",
                      bytes_text(path.odd), spell(path, narrow.onset), bytes_text(should),
                      wire > 0 ? fmt::format("; the port needs {}/s", bytes_text(wire)) : "")));
      if (const Rise paused = port_.rise("pause_sent"); paused.now > 0.01)
        narrow.evidence.push_back(known_.tell(paused));
    }
    const Rise failures = port_.rise("pcie_failures");
    const Rise errors = failures.count > 0 ? failures : port_.rise("pcie_errors");
    if (failures.count == 0 && errors.now < 1) return;
    Suspicion& noisy = add(Fault::pcie,
                           failures.count > 0                  ? Harm::certain
                           : errors.now >= kPcieErrorsThatHurt ? Harm::possible
                                                               : Harm::none,
                           *errors.series, "its PCIe link has errors", reseat, errors.onset);
    noisy.is_new = errors.is_new();
    noisy.weight = errors.now;
    noisy.evidence.push_back(known_.tell(errors));
  }

  Suspicion& add_setting(const Course& course, Harm harm, double onset, std::string summary,
                         const std::string& text, std::string next) {
    Suspicion& odd =
        add(Fault::setting, harm, *course.series, std::move(summary), std::move(next), onset);
    // An old mistake can begin to hurt, as when the load grows.
    if (!odd.is_new && loss_) odd.is_new = odd.harm == Harm::certain;
    odd.evidence.push_back(known_.tell(course, fmt::format("{}, {}", text, spell(course, onset))));
    odd.is_over = course.odd != course.last;
    odd.weight = 1;
    add_loss(odd);
    return odd;
  }

  static double change_of(const Course& course) {
    return course && course.odd != course.before ? course.onset(course.odd) : 0;
  }

  void mtu() {
    const Course mtu = port_.course("mtu");
    const Course frame = port_.course("neighbor_mtu");
    if (!mtu) return;
    const double should = std::max(mtu.before, usual("mtu").value_or(0));
    // RoCE's largest packet is 4,096 bytes and its headers.
    constexpr double kFullPacket = 4200;
    if (frame && frame.odd < std::min(mtu.odd, kFullPacket)) {
      add_setting(frame, loss_ ? Harm::certain : Harm::possible,
                  std::max(change_of(mtu), change_of(frame)), "its MTU is above the switch's",
                  fmt::format("The MTU is {:.0f}, and the switch takes frames of {:.0f} bytes",
                              mtu.odd, frame.odd),
                  "Raise the MTU of the switch's port.");
    } else if (mtu.odd < std::min(should, kFullPacket)) {
      add_setting(mtu, Harm::possible, change_of(mtu), "its MTU is too small",
                  fmt::format("The MTU is {:.0f} instead of {:.0f}", mtu.odd, should),
                  "Set the MTU back, and restart the job.");
    }
  }

  void pfc() {
    for (const Series* series : port_.all("pfc")) {
      const Course ours = course_of(*series, known_.period());
      Course theirs;
      for (const Series* other : port_.all("neighbor_pfc")) {
        if ((*other)["priority"] == (*series)["priority"])
          theirs = course_of(*other, known_.period());
      }
      if (!ours || (theirs ? ours.odd == theirs.odd : ours.odd >= ours.before)) continue;
      add_setting(ours, loss_ ? Harm::certain : Harm::possible,
                  std::max(change_of(ours), change_of(theirs)), "PFC is not set as at the switch",
                  fmt::format("PFC on priority {} is {} here{}", (*series)["priority"],
                              ours.odd > 0 ? "on" : "off",
                              !theirs          ? ""
                              : theirs.odd > 0 ? " and on at the switch"
                                               : " and off at the switch"),
                  "Make the same priorities lossless at both ends; `dcb pfc show` has this end's.");
    }
  }

  void other_settings() {
    const Harm harm = loss_ ? Harm::certain : Harm::possible;
    if (const Course vlan = port_.course("neighbor_vlan"); change_of(vlan) > 0) {
      add_setting(
          vlan, harm, change_of(vlan), "its switch port is in another VLAN",
          fmt::format("The switch port's VLAN is {:.0f} instead of {:.0f}", vlan.odd, vlan.before),
          "Put the switch's port back in its VLAN.");
    }
    if (const Course gid = port_.course("bad_gid")) {
      add_setting(gid, harm, gid.series->points.front().time, "an address has no GID",
                  fmt::format("{} has no RoCE GID", (*gid.series)["address"]),
                  "Take the address off and put it on again.");
    }
    // It is needed in a guest, so only a change counts.
    if (const Course acs = port_.course("acs");
        acs && known_.began_in_sight(acs.series->points.front().time)) {
      add_setting(acs, Harm::possible, acs.series->points.front().time,
                  "ACS sends its traffic through the processor",
                  fmt::format("The bridge {} redirects", (*acs.series)["bridge"]),
                  "Turn ACS off on that bridge.");
    }
    // Such a setting is a label, so a change ends one series and begins another.
    for (const Series* was : port_.all("setting")) {
      for (const Series* is : port_.all("setting")) {
        const Course course = course_of(*is, known_.period());
        const double onset = is->points.front().time;
        if (!course || is->source != was->source || (*is)["netdev"] != (*was)["netdev"] ||
            onset <= was->points.back().time)
          continue;
        if ((*is)["active"].ends_with("rs") || (*is)["trust"].starts_with("dscp"))
          continue;  // as RoCE wants it
        add_setting(course, Harm::possible, onset, "a setting has changed",
                    fmt::format("{} is {}{} instead of {}{}", is->source->noun, (*is)["active"],
                                (*is)["trust"], (*was)["active"], (*was)["trust"]),
                    "Set it back, as on the other ports.")
            .depth = (*is)["active"].empty() ? Depth::setting : Depth::behind_link;
      }
    }
  }
};

}  // namespace

void host_rules(const Case& known, Suspicions& found) {
  for (const Part& port : known.history.ports) {
    if (known.is_ours(port)) HostJudge(known, port, found).judge();
  }
}

}  // namespace fabricscope::diagnose::why
