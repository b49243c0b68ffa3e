#include "diagnose/checks/judge.hpp"

#include <algorithm>
#include <set>
#include <stdexcept>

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

struct Entry {
  Finding finding;
  const Check* check;
  const DeviceView* parent;  // of the virtual function that it is about
  std::string order;
  Entry* cause = nullptr;
};

const Check& check_named(const std::string& name) {
  const Check* check = find_check(name);
  if (check == nullptr) throw std::logic_error(name + " is not in the table of checks");
  return *check;
}

// In the order of the table, so that a cause is met before its symptoms.
std::vector<Entry> entries_of(std::vector<Finding> findings, const NodeView& node) {
  std::vector<Entry> entries;
  for (Finding& finding : findings) {
    const Check& check = check_named(finding.check);
    const DeviceView* device = node.device_at(finding.place);
    const DeviceView* parent = device != nullptr ? device->parent : nullptr;
    std::string order =
        fmt::format("{:d} {} {}", parent != nullptr, name_of(finding.place), entries.size());
    finding.scope = check.scope;
    entries.push_back({std::move(finding), &check, parent, std::move(order)});
  }
  std::ranges::sort(entries, [](const Entry& a, const Entry& b) {
    return a.check != b.check ? a.check < b.check : NaturalOrder()(a.order, b.order);
  });
  return entries;
}

// One member of a bond accounts for what the whole port shows, and not for another member's.
bool reaches(const Place& cause, const Place& symptom, const NodeView& node) {
  if (cause.port.empty() && cause.netdev.empty()) return true;
  if (cause.device.empty()) return cause.netdev == symptom.netdev;
  if (cause.port != symptom.port) return false;
  if (cause.device != symptom.device) return true;  // the same port, through a virtual function
  const LinkView* one = node.link_at(cause);
  const LinkView* other = node.link_at(symptom);
  return one == nullptr || other == nullptr || one == other;
}

bool accounts_for(const Entry& cause, const Entry& symptom, const NodeView& node) {
  const Finding& first = cause.finding;
  const Finding& second = symptom.finding;
  // What could not be told is no reason for what could.
  if (first.severity == Severity::unknown && second.severity != Severity::unknown) return false;
  const bool is_echo = cause.check == symptom.check && symptom.parent != nullptr &&
                       !first.place.device.empty() && first.place.device != second.place.device;
  const auto reaches_from = [&](const Place& place) {
    return place.device == second.place.device && reaches(place, second.place, node);
  };
  return (is_echo || explains(*cause.check, *symptom.check)) &&
         (reaches(first.place, second.place, node) || std::ranges::any_of(first.also_at, reaches_from));
}

void absorb(Finding& cause, const Finding& symptom) {
  const bool is_elsewhere = symptom.place != cause.place && symptom.place != Place();
  cause.severity = std::max(cause.severity, symptom.severity);
  cause.symptoms.push_back((is_elsewhere ? name_of(symptom.place) + ": " : "") + symptom.evidence);
  cause.symptoms.insert(cause.symptoms.end(), symptom.symptoms.begin(), symptom.symptoms.end());
}

// Each finding is held against those of its own device, of its parent and of the whole node, and
// against the first of its kind among its parent's other functions.
void fold(std::vector<Entry>& entries, const NodeView& node) {
  std::map<std::string_view, std::vector<Entry*>> by_device;
  std::map<std::pair<const DeviceView*, const Check*>, Entry*> first_among_functions;
  for (Entry& entry : entries) {
    const auto consider = [&](Entry* earlier) {
      if (entry.cause != nullptr || !accounts_for(*earlier, entry, node)) return;
      entry.cause = earlier->cause != nullptr ? earlier->cause : earlier;
    };
    std::ranges::for_each(by_device[""], consider);
    if (entry.parent != nullptr) {
      std::ranges::for_each(by_device[entry.parent->place.device], consider);
    }
    std::vector<Entry*>& own = by_device[entry.finding.place.device];
    std::ranges::for_each(own, consider);
    if (entry.parent != nullptr && entry.cause == nullptr) {
      consider(
          first_among_functions.try_emplace({entry.parent, entry.check}, &entry).first->second);
    }
    if (entry.cause != nullptr) absorb(entry.cause->finding, entry.finding);
    own.push_back(&entry);
    for (const Place& place : entry.finding.also_at) by_device[place.device].push_back(&entry);
  }
  std::erase_if(entries, [](const Entry& entry) { return entry.cause != nullptr; });
}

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

void fill(Cable& cable, const Cable& from) {
  if (cable.switch_name.empty() && cable.switch_port.empty()) {
    cable.switch_name = from.switch_name;
    cable.switch_port = from.switch_port;
  }
  if (cable.module_serial.empty()) cable.module_serial = from.module_serial;
  if (cable.label.empty()) cable.label = from.label;
}

// The port whose cable a place uses: a virtual function's is its parent's.
const PortView* cabled_port(const Place& place, const NodeView& node) {
  const DeviceView* device = node.device_at(place);
  if (device == nullptr) return node.port_at(place);
  if (device->parent != nullptr) device = device->parent;
  if (place.port.empty()) return device->ports.size() == 1 ? device->ports.front() : nullptr;
  return node.port_at({device->place.device, place.port, ""});
}

void complete(Finding& finding, const NodeView& node, const KnownPorts& known, const Report& report) {
  if (const PortView* port = cabled_port(finding.place, node)) {
    if (const LinkView* link =
            node.link_at({port->place.device, port->place.port, finding.place.netdev})) {
      fill(finding.cable, cable_of(*link));
      const KnownPort* before = known.find(*port, *link);
      if (before != nullptr && !link->is_up) fill(finding.cable, before->cable);
      for (const auto& [place, cable] : report.cables) {
        if (place == link->place) fill(finding.cable, cable);
      }
    }
  }
  if (finding.owners.empty()) finding.owners = owners_at(finding.place, node);
  for (const Place& place : finding.also_at) {
    for (std::string& owner : owners_at(place, node)) {
      if (std::ranges::count(finding.owners, owner) == 0) finding.owners.push_back(std::move(owner));
    }
  }
  cut(finding.owners, kMostOwners);
  cut(finding.symptoms, kMostSymptoms);
}

// A cabling sheet or a probe may know better than the counters that a port is needed.
void leave_out_spare_ports(Report& report, const NodeView& node) {
  constexpr std::string_view kMoot[] = {"link", "congestion", "settings", "measurement"};
  std::set<const PortView*> spare;
  for (const Place& place : report.spare_ports) spare.insert(node.port_at(place));
  std::erase_if(report.findings, [&](const Finding& finding) {
    return finding.check != "link_down" && !(finding.place.port + finding.place.netdev).empty() &&
           std::ranges::count(kMoot, check_named(finding.check).group) > 0 &&
           spare.contains(cabled_port(finding.place, node));
  });
}

void leave_out_skipped(Report& report, const NodeView& node, const Settings& settings) {
  const Skips skips(settings);
  std::erase_if(report.findings, [&](const Finding& finding) {
    return skips.covers(check_named(finding.check), finding.place, node);
  });
  for (Omission& omission : skips.omissions()) report.omit(std::move(omission));
}

}  // namespace

Verdict judge(const Evidence& evidence, const Expectations& expected) {
  return judge(NodeView(evidence), expected);
}

Verdict judge(const NodeView& node, const Expectations& expected) {
  Report report;
  for (Rules* rules : all_rules()) rules(node, expected, report);
  leave_out_spare_ports(report, node);
  leave_out_skipped(report, node, expected.settings);

  std::vector<Entry> entries = entries_of(std::move(report.findings), node);
  fold(entries, node);

  Verdict verdict{.not_checked = std::move(report.not_checked),
                  .node = node.evidence.node,
                  .window = node.evidence.window};
  const KnownPorts known(expected.known_ports);
  for (const Severity severity : {Severity::critical, Severity::warning, Severity::unknown}) {
    for (Entry& entry : entries) {
      if (entry.finding.severity != severity) continue;
      complete(entry.finding, node, known, report);
      verdict.findings.push_back(entry.finding);
      verdict.status = std::max(verdict.status, severity);
    }
  }
  return verdict;
}

}  // namespace fabricscope::diagnose
