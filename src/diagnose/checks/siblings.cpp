// The rail that is unlike the others.
#include <algorithm>
#include <set>

#include "diagnose/checks/options.hpp"
#include "diagnose/checks/words.hpp"
#include "diagnose/natural_order.hpp"

namespace fabricscope::diagnose {
namespace {

// Far below the threshold, healthy links differ by orders of magnitude.
constexpr double kNotableShareOfWarning = 0.1;

struct Rail {
  const PortView* port;
  const LinkView* link;
};

using Siblings = std::vector<Rail>;

struct Trait {
  const char* check;
  std::string (*of)(const Rail& rail);  // empty where it is not known
  std::string_view noun;
  const char* next;
  bool is_of_device = false;
};

std::string whole(const Observation* level) {
  return level != nullptr ? fmt::format("{:.0f}", level->last.real()) : "";
}

constexpr const char* kRetrain =
    "Reseat the cable so that the link trains again, and compare the switch port's settings with "
    "its neighbours'. If this port is not a rail, say so under `networks`.";

constexpr Trait kTraits[] = {
    {"link_width", [](const Rail& rail) { return whole(width_of(*rail.port, *rail.link)); },
     "The number of lanes", kRetrain},
    {"odd_speed",
     [](const Rail& rail) {
       const Observation* speed = speed_of(*rail.port, *rail.link);
       return speed != nullptr ? speed_text(speed->last.real()) : "";
     },
     "The speed", kRetrain},
    {"odd_mtu",
     [](const Rail& rail) {
       // RDMA over InfiniBand does not go by IPoIB's MTU.
       return rail.port->is_infiniband() ? "" : whole(rail.link->find("fabric_link_mtu_bytes"));
     },
     "The MTU", "Give it the MTU of the others, in the network configuration as well."},
    {"odd_firmware",
     [](const Rail& rail) { return std::string(rail.port->device->info("firmware")); },
     "The firmware", "Bring the adapter to the firmware of the others.", true},
};

// Siblings are alike in all that says what a port is for. Management ports have none.
std::map<std::string, Siblings> siblings_in(const NodeView& node, const Expectations& expected) {
  const TextList unused = expected.settings.get(kUnusedPorts);
  std::map<std::string, Siblings> groups;
  for (const PortView& port : node.ports()) {
    if (port.device == nullptr || port.is_virtual() || port.network() == "other") continue;
    const DeviceView& device = *port.device;
    const std::string kind =
        fmt::format("{}\n{}\n{}\n{}\n{}\n{}", device.info("driver"), device.info("model"),
                    device.info("board"), port.is_infiniband(), port.network(), port.links.size());
    for (const LinkView& link : port.links) {
      if (!port.is_up || !link.is_up || names_place(unused, link.place, node)) continue;
      groups[kind].push_back({&port, &link});
    }
  }
  return groups;
}

// Most must agree on what is usual. Of two halves, the lower one is odd.
void judge_trait(const Siblings& rails, const Trait& trait, Report& report) {
  ByName<std::vector<Place>> places;
  std::set<const DeviceView*> seen;
  size_t known = 0;
  for (const Rail& rail : rails) {
    const std::string value = trait.of(rail);
    if (value.empty() || (trait.is_of_device && !seen.insert(rail.port->device).second)) continue;
    places[value].push_back(trait.is_of_device ? rail.port->device->place : rail.link->place);
    ++known;
  }
  if (places.size() < 2) return;
  const auto usual = std::max_element(places.rbegin(), places.rend(), [](auto& a, auto& b) {
    return a.second.size() < b.second.size();
  });
  const size_t agreeing = usual->second.size();
  if (places.size() > 2 && 2 * agreeing <= known) {
    return report.omit({trait.check,
                        {},
                        fmt::format("{} alike ports differ in this, and no "
                                    "majority says what is usual",
                                    known)});
  }
  const std::string others =
      agreeing == 1 ? name_of(usual->second.front()) : fmt::format("{} siblings", agreeing);
  for (const auto& [value, odd] : places) {
    if (value == usual->first) continue;
    for (const Place& place : odd) {
      report.add(
          {trait.check, Severity::warning, place,
           fmt::format("{} is {}, against {} on {}", trait.noun, value, usual->first, others),
           trait.next});
    }
  }
}

void judge_error_rates(const Siblings& rails, const Expectations& expected, Report& report) {
  std::vector<std::pair<double, const LinkView*>> ratios;
  for (const Rail& rail : rails) {
    if (const auto ratio = pre_fec_ber_of(*rail.link)) ratios.emplace_back(*ratio, rail.link);
  }
  if (ratios.size() < 2) return;
  std::ranges::sort(ratios);
  const double usual = ratios[(ratios.size() - 1) / 2].first;
  const double most =
      std::max(kOddFactor.in(expected)*usual, kNotableShareOfWarning * kBerWarning.in(expected));
  for (const auto& [ratio, link] : ratios) {
    if (ratio <= most) continue;
    report.add({"odd_error_rate", Severity::warning, link->place,
                fmt::format("The pre-FEC bit error rate is {:.1e}, against {:.1e} on its siblings",
                            ratio, usual),
                "FEC still repairs this. Clean and reseat the cable when the node is next idle."});
  }
}

}  // namespace

void sibling_rules(const NodeView& node, const Expectations& expected, Report& report) {
  for (const auto& [kind, rails] : siblings_in(node, expected)) {
    for (const Trait& trait : kTraits) judge_trait(rails, trait, report);
    judge_error_rates(rails, expected, report);
  }
}

}  // namespace fabricscope::diagnose
