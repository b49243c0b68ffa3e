// Whether a link is there, stays there, and is as fast as it should be.
#include <algorithm>
#include <cmath>

#include "diagnose/checks/known_ports.hpp"
#include "diagnose/checks/options.hpp"
#include "diagnose/checks/words.hpp"

namespace fabricscope::diagnose {
namespace {

constexpr double kPhysicallyDisabled = 3;

// A total above `idle` shows that the port has had a link since its driver was loaded.
struct SignOfUse {
  std::string_view metric;
  double idle;
  std::string_view meaning;
};

constexpr SignOfUse kSignsOfUse[] = {
    {"fabric_rdma_receive_packets_total", 0, "it has carried traffic since boot"},
    {"fabric_rdma_receive_bytes_total", 0, "it has carried traffic since boot"},
    {"fabric_link_receive_packets_total", 0, "it has carried traffic since boot"},
    {"fabric_rdma_link_downed_total", 0, "it has been up since boot"},
    {"fabric_link_down_events_total", 0, "it has been up since boot"},
    // A driver turns the carrier off once as it starts.
    {"fabric_link_carrier_changes_total", 1, "it has been up since boot"},
};

bool went_down_in_window(const PortView& port, const LinkView& link) {
  const Observation* state = port.find(kState);
  const Observation* carrier = link.find("fabric_link_up");
  return (state != nullptr && !port.is_up && state->most > state->last.real()) ||
         (carrier != nullptr && carrier->most > carrier->last.real());
}

// Where its parent does not show, as in a Pod, a virtual function is judged like any port.
bool has_parent(const PortView& port) {
  return port.device != nullptr && port.device->parent != nullptr;
}

class LinkJudge {
 public:
  LinkJudge(const NodeView& node, const Expectations& expected, Report& report)
      : node_(node),
        report_(report),
        known_(expected.known_ports),
        required_(expected.settings.get(kRequiredPorts)),
        unused_(expected.settings.get(kUnusedPorts)),
        tolerated_downs_(kLinkDowns.in(expected)),
        least_speed_(kSpeedGbps.in(expected) * 1e9 / 8) {}

  void judge(const PortView& port) {
    // A state that could not be read is reported as that.
    if (port.find(kState) == nullptr && port.find("fabric_link_up") == nullptr) return;
    if (has_parent(port)) return judge_function(port);
    if (!port.is_up) judge_down(port, port.links.front(), Severity::critical);
    for (const LinkView& link : port.links) {
      if (port.is_up && !link.is_up) judge_down(port, link, Severity::warning);
      judge_flap(port, link);
      if (port.is_up && link.is_up) judge_speed(port, link);
    }
  }

 private:
  // Why a link that is down should not be. Empty if nothing says so.
  std::string_view sign_of_use(const PortView& port, const LinkView& link) const {
    if (went_down_in_window(port, link)) return "it went down within the window";
    if (port.links.size() > 1) return port.is_up ? "it is part of a bond" : "so is all of its bond";
    for (const auto& [metric, idle, meaning] : kSignsOfUse) {
      if (port.level(metric) > idle) return meaning;
    }
    if (known_.find(port, link) != nullptr) return "it was up before";
    if (names_place(required_, link.place, node_)) return "checks.required_ports names it";
    return "";
  }

  void judge_down(const PortView& port, const LinkView& link, Severity severity) {
    const Place& place = port.is_up || port.links.size() == 1 ? link.place : port.place;
    if (!port.is_up && names_place(unused_, place, node_)) {
      return report_.spare_ports.push_back(port.place);
    }
    const std::string_view sign = sign_of_use(port, link);
    if (sign.empty()) {
      report_.spare_ports.push_back(port.place);
      return report_.omit({"link_down", place, "it is down, and nothing says that it was ever up"});
    }
    const bool is_disabled =
        port.is_infiniband() ? port.level("fabric_rdma_port_physical_state") == kPhysicallyDisabled
                             : link.level("fabric_link_enabled") == 0;
    std::string state = is_disabled ? "switched off" : "down";
    if (const Observation* why = link.find("fabric_link_down_reason_info")) {
      const std::string_view detail = why->label("detail");
      state += fmt::format(" ({}{}{})", why->label("reason"), detail.empty() ? "" : ": ", detail);
    }
    report_.add(
        {"link_down", severity, place, fmt::format("The link is {}; {}", state, sign),
         fmt::format("{} If the port is retired, add it to {}.",
                     is_disabled ? "Find out who switched it off, and switch it on."
                                 : "See that the switch's port is enabled, then reseat the cable "
                                   "at both ends, then replace it.",
                     kUnusedPorts.key)});
  }

  // Most virtual functions are down until a Pod takes them, and all are while their parent is.
  void judge_function(const PortView& port) {
    const DeviceView& device = *port.device;
    const bool is_owned = device.find("fabric_owner_contexts") != nullptr;
    if (port.is_up || !is_owned || !went_down_in_window(port, port.links.front())) return;
    report_.add({"link_down", Severity::warning, port.place,
                 "The virtual function's link went down while it was in use",
                 "See its netdev, and its link state in `ip link show` of the physical function."});
  }

  void judge_flap(const PortView& port, const LinkView& link) {
    double downs = 0;
    std::string evidence;
    const auto consider = [&](double times, auto text) {
      if (times <= downs) return;
      downs = times;
      evidence = text();
    };
    const auto count = [&](const Observation* counter, std::string_view noun, double per_down) {
      if (counter == nullptr) return;
      consider(std::floor(counter->rise / per_down), [&] { return rise_text(noun, *counter); });
    };
    count(link.find("fabric_link_down_events_total"), "link-down events", 1);
    // IPoIB's carrier also follows the subnet manager.
    if (!port.is_infiniband())
      count(link.find("fabric_link_carrier_changes_total"), "carrier changes", 2);
    if (port.links.size() == 1 || link.find("fabric_link_up") == nullptr) {
      count(port.find("fabric_rdma_link_downed_total"), "link_downed", 1);
      const Observation* state = port.find(kState);
      const bool came_back = state != nullptr && state->first.real() > 1 && state->least == 1;
      consider(came_back && port.is_up ? 1 : 0, [&] {
        return fmt::format("its state changed {} times in {}", state->changes,
                           duration_text(state->span));
      });
    }
    if (downs <= tolerated_downs_ || (!link.is_up && downs < 2)) return;
    // At boot, setting the MTU or the FEC mode takes a new link down once.
    report_.add({"link_flap", link.came_up && downs == 1 ? Severity::warning : Severity::critical,
                 link.place,
                 fmt::format("The link went down {}: {}",
                             downs == 1 ? "and came back" : count_text(downs) + " times", evidence),
                 "Unless somebody was working on it, clean and reseat the cable at both ends, then "
                 "replace the module. The switch's log says which end let go first."});
  }

  void judge_speed(const PortView& port, const LinkView& link) {
    constexpr const char* kRetrain =
        "Reseat the cable so that the link trains again, and compare the switch port's settings "
        "with its neighbours'. If it stays so, replace the cable.";
    // A port that is down shows a rate that it never had.
    const Observation* state = port.find(kState);
    const auto fell = [&](const Observation& level) {
      return level.last.real() < level.first.real() &&
             (state == nullptr || state->first.real() > 1);
    };
    const Observation* width = width_of(port, link);
    if (width != nullptr && fell(*width)) {
      report_.add({"link_width", Severity::critical, link.place,
                   fmt::format("The link fell from {} lanes to {} within {}", width->first.real(),
                               width->last.real(), duration_text(width->span)),
                   kRetrain});
    } else if (width != nullptr && port.is_infiniband() && width->last.real() == 1) {
      report_.add({"link_width", Severity::warning, link.place,
                   "The link trained to a single lane (1X)", kRetrain});
    }

    const Observation* speed = speed_of(port, link);
    if (speed == nullptr) return;
    const double now = speed->last.real();
    const bool is_rail = port.network().empty() || port.network() == "scale-out";
    if (fell(*speed)) {
      report_.add(
          {"link_speed", Severity::critical, link.place,
           fmt::format("The link fell from {} to {} within {}", speed_text(speed->first.real()),
                       speed_text(now), duration_text(speed->span)),
           kRetrain});
    } else if (is_rail && now < least_speed_) {
      report_.add({"link_speed", Severity::critical, link.place,
                   fmt::format("The link runs at {}, and {} expects {}", speed_text(now),
                               kSpeedGbps.key, speed_text(least_speed_)),
                   kRetrain});
    }
  }

  const NodeView& node_;
  Report& report_;
  const KnownPorts known_;
  const TextList required_;
  const TextList unused_;
  const double tolerated_downs_;
  const double least_speed_;
};

// It may as well be a slip in a file that all nodes share, so it is no reason to drain them.
void judge_required(const NodeView& node, const Expectations& expected, Report& report) {
  for (const std::string& pattern : expected.settings.get(kRequiredPorts)) {
    const auto is_here = [&](const PortView& port) {
      return names_place({pattern}, port.place, node) ||
             std::ranges::any_of(port.links, [&](const LinkView& link) {
               return names_place({pattern}, link.place);
             });
    };
    // That one has a finding of its own, or is lent.
    const auto is_known = [&](const KnownPort& port) {
      return names_place({pattern}, port.place, port.pci_address);
    };
    if (std::ranges::any_of(node.ports(), is_here) ||
        std::ranges::any_of(expected.known_ports, is_known)) {
      continue;
    }
    report.add({"missing_port",
                Severity::warning,
                {},
                fmt::format("{} has {}, and no such port was read", kRequiredPorts.key, pattern),
                "See whether lspci shows the adapter, or correct the name."});
  }
}

}  // namespace

void link_rules(const NodeView& node, const Expectations& expected, Report& report) {
  LinkJudge judge(node, expected, report);
  for (const PortView& port : node.ports()) judge.judge(port);
  judge_required(node, expected, report);

  const size_t judged = node.ports().size() - std::ranges::count_if(node.ports(), has_parent);
  if (judged == 0 || report.spare_ports.size() < judged) return;
  report.add({"no_devices",
              Severity::unknown,
              {},
              "No port is up, and nothing says which of them should be",
              fmt::format("Name the ports that have a cable in {}.", kRequiredPorts.key)});
}

}  // namespace fabricscope::diagnose
