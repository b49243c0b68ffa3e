#include "diagnose/checks/judge.hpp"

#include <algorithm>
#include <set>

#include "diagnose/checks/fold.hpp"
#include "diagnose/checks/known_ports.hpp"
#include "diagnose/checks/options.hpp"
#include "diagnose/checks/table.hpp"
#include "diagnose/checks/words.hpp"
#include "diagnose/natural_order.hpp"
#include "owners/owner.hpp"

namespace fabricscope::diagnose {
namespace {

constexpr size_t kMostSymptoms = 12;
constexpr size_t kMostOwners = 12;

void add_owners(const DeviceView& device, std::set<std::string, NaturalOrder>& names) {
  for (const char* metric :
       {"fabric_owner_contexts", "fabric_owner_queue_pairs", "fabric_rdma_owner_info"}) {
    // A job that the fault has just killed is the one to tell.
    for (const Readings::List list : {device.all(metric), device.ended(metric)}) {
      for (const Observation* one : list) {
        const auto text = [&](const char* label) { return std::string(one->label(label)); };
        const owners::Owner owner{.namespace_ = text("namespace"),
                                  .pod = text("pod"),
                                  .slurm_job = text("slurm_job"),
                                  .unit = text("unit"),
                                  .command = text("command")};
        // Every port has the kernel's own management queue pairs.
        if (owner.command == "[ib_core]" || owner.command.starts_with("[mlx")) continue;
        if (!owner.brief().empty()) names.insert(owner.brief());
      }
    }
  }
}

void cut(std::vector<std::string>& list, size_t most) {
  if (list.size() <= most) return;
  list[most - 1] = fmt::format("and {} more", list.size() - most + 1);
  list.resize(most);
}

std::vector<std::string> owners_at(const Place& place, const NodeView& node) {
  const DeviceView* device = node.device_at(place);
  if (device == nullptr) return {};
  std::set<std::string, NaturalOrder> names;
  add_owners(*device, names);
  for (const DeviceView* function : device->functions) add_owners(*function, names);
  return {names.begin(), names.end()};
}

// The port whose cable a place uses: a virtual function's is its parent's.
const PortView* cabled_port(const Place& place, const NodeView& node) {
  const DeviceView* device = node.device_at(place);
  if (device == nullptr) return node.port_at(place);
  if (device->parent != nullptr) device = device->parent;
  if (place.port.empty()) return device->ports.size() == 1 ? device->ports.front() : nullptr;
  return node.port_at({device->place.device, place.port, ""});
}

const LinkView* cabled_link(const Place& place, const NodeView& node) {
  const PortView* port = cabled_port(place, node);
  return port != nullptr ? node.link_at({port->place.device, port->place.port, place.netdev})
                         : nullptr;
}

// What is heard comes first, then what was heard, then what the sheet says.
void name_cable(Finding& finding, const NodeView& node, const KnownPorts& known,
                const Report& report) {
  const LinkView* link = cabled_link(finding.place, node);
  if (link == nullptr) return;
  const Cable now = cable_of(*link);
  fill(finding.cable, now);
  const bool doubts_far_end = finding.check == "sheet_unverified";
  if (const KnownPort* before = known.find(*cabled_port(finding.place, node), *link)) {
    const bool is_replaced = link->is_up && !now.module_serial.empty() &&
                             now.module_serial != before->cable.module_serial;
    if (!is_replaced && !doubts_far_end) fill(finding.cable, before->cable);
  }
  for (const auto& [place, cable] : report.cables) {
    if (place != link->place) continue;
    fill(finding.cable, doubts_far_end ? Cable{.label = cable.label} : cable);
  }
}

void name_owners(Finding& finding, const NodeView& node) {
  if (finding.owners.empty()) finding.owners = owners_at(finding.place, node);
  for (const Place& place : finding.also_at) {
    for (std::string& owner : owners_at(place, node)) {
      if (std::ranges::count(finding.owners, owner) == 0)
        finding.owners.push_back(std::move(owner));
    }
  }
  cut(finding.owners, kMostOwners);
}

// A cabling sheet or a probe may know better than the counters that a port is needed.
void leave_out_spare_ports(Report& report, const NodeView& node) {
  constexpr std::string_view kMoot[] = {"link", "congestion", "settings", "measurement"};
  std::set<const PortView*> spare;
  for (const Place& place : report.spare_ports) spare.insert(node.port_at(place));
  std::erase_if(report.findings, [&](const Finding& finding) {
    return finding.check != "link_down" && !(finding.place.port + finding.place.netdev).empty() &&
           std::ranges::count(kMoot, check_of(finding).group) > 0 &&
           spare.contains(cabled_port(finding.place, node));
  });
}

// Not every fault keeps a job from running.
void soften(Finding& finding, const NodeView& node) {
  constexpr std::string_view kOfTraining[] = {"pre_fec_ber", "uncorrectable_blocks", "crc_errors",
                                              "symbol_errors", "link_errors"};
  const PortView* port = cabled_port(finding.place, node);
  if (finding.severity != Severity::critical || port == nullptr) return;
  if (port->network() == "other" && check_of(finding).group != "adapter") {
    finding.severity = Severity::warning;
    return;
  }
  const LinkView* link = cabled_link(finding.place, node);
  if (link != nullptr && link->came_up && std::ranges::count(kOfTraining, finding.check) > 0) {
    finding.severity = Severity::warning;
    finding.evidence += "; the link came up within the window, and counts errors while it trains";
  }
}

void leave_out_skipped(Report& report, const NodeView& node, const Settings& settings) {
  const Skips skips(settings);
  std::erase_if(report.findings, [&](const Finding& finding) {
    return skips.covers(check_of(finding), finding.place, node);
  });
  for (Omission& omission : skips.omissions()) report.omit(std::move(omission));
}

}  // namespace

Verdict judge(const Evidence& evidence, const Expectations& expected) {
  return judge(NodeView(evidence), expected);
}

Verdict judge(const NodeView& node, Expectations expected) {
  expected.known_ports = with_vanished(std::move(expected.known_ports), node);
  Report report;
  for (Rules* rules : all_rules()) rules(node, expected, report);
  leave_out_spare_ports(report, node);
  leave_out_skipped(report, node, expected.settings);
  for (Finding& finding : report.findings) soften(finding, node);
  std::vector<Finding> causes = fold(std::move(report.findings), node, expected.known_ports);

  Verdict verdict{.not_checked = std::move(report.not_checked),
                  .node = node.evidence.node,
                  .window = node.evidence.window};
  const KnownPorts known(expected.known_ports);
  for (const Severity severity : {Severity::critical, Severity::warning, Severity::unknown}) {
    for (Finding& finding : causes) {
      if (finding.severity != severity) continue;
      name_cable(finding, node, known, report);
      name_owners(finding, node);
      cut(finding.symptoms, kMostSymptoms);
      verdict.findings.push_back(finding);
      verdict.status = std::max(verdict.status, severity);
    }
  }
  return verdict;
}

}  // namespace fabricscope::diagnose
