// What could not be measured, and what there is nothing to measure of.
#include <algorithm>
#include <set>

#include "diagnose/checks/rules.hpp"
#include "diagnose/checks/words.hpp"

namespace fabricscope::diagnose {
namespace {

struct Use {
  std::string_view collector;
  std::string_view group;  // of the checks that rest on it; none do where this is empty
  std::string_view what{};
  bool is_needed = true;
};

// A collector that is not listed is needed, by checks of its own name.
constexpr Use kUses[] = {
    {"rdma", "link", "RDMA ports and their counters"},
    {"link", "link", "FEC, CRC errors and pause"},
    {"optics", "link", "modules and their light"},
    {"mlxlink", "link", "InfiniBand's modules and bit errors"},
    {"pci", "adapter", "PCIe and the adapter's heat"},
    {"devlink", "adapter", "the firmware's health"},
    {"drops", "congestion", "the kernel's drops"},
    {"neighbors", "settings", "the far end of each cable"},
    {"probe", "probe", "the paths to this node's peers"},
    {"gpu", "gpu", "the GPUs"},
    {"owners", "measurement", "whose work is on a port", false},
    {"flows", ""},
    {"sflow", ""},
    {"checks", ""},
    {"snapshots", ""},
};

// Problems that say that a thing is not there, which is no failure to read it.
struct Absence {
  std::string_view collector;
  std::optional<Cause> cause;
  std::string_view phrase{};
};

constexpr Absence kAbsences[] = {
    {"optics", Cause::missing},    // an empty cage, or a port on a backplane
    {"optics", Cause::malformed},  // a module's own bad checksum or thresholds
    {"mlxlink", Cause::malformed},
    {"gpu", Cause::timeout},  // which is gpu_hung
    {"gpu", std::nullopt, "/gpu-events"},
    {"gpu", std::nullopt, "named after their logs"},
    {"neighbors", Cause::missing, "no neighbour"},
    {"rdma", Cause::malformed, "the driver has no value"},
    {"rdma", std::nullopt, "other network namespaces"},
};

// They are found by their words, since a function in that state has no series.
constexpr std::string_view kOffTheBus[] = {"fallen off the bus", "its PCIe link is down"};

constexpr std::string_view kNoAgent = "(no PMA)";

bool says(const Error& problem, std::string_view phrase) {
  return problem.message.find(phrase) != std::string::npos;
}

bool is_absence(const SourceReport& source, const Error& problem) {
  return problem.cause == Cause::unsupported || problem.cause == Cause::limit ||
         std::ranges::any_of(kAbsences, [&](const Absence& absence) {
           return absence.collector == source.collector &&
                  absence.cause.value_or(problem.cause) == problem.cause &&
                  says(problem, absence.phrase);
         });
}

// The kernel gives some devices a `counters/` with no agent behind it. NVIDIA's always have one,
// and so does a port on which any of those files can be read.
bool never_had_an_agent(const Place& place, const NodeView& node) {
  const PortView* port = node.port_at(place);
  return port != nullptr && !place.device.starts_with("mlx") &&
         (port->device == nullptr || !port->device->info("driver").starts_with("mlx")) &&
         port->all("fabric_rdma_counter_saturated").empty();
}

// A problem begins with the device, the port or the netdev that it is about.
std::pair<Place, std::string> locate(const Error& problem, const NodeView& node) {
  const size_t colon = problem.message.find(": ");
  if (colon == std::string::npos) return {{}, problem.message};
  const std::string name = problem.message.substr(0, colon);
  const std::string rest = problem.message.substr(colon + 2);
  if (const DeviceView* device = node.device_at({name})) {
    for (const PortView* port : device->ports) {
      if (rest.starts_with("ports/" + port->place.port + '/')) return {port->place, rest};
    }
    return {device->place, rest};
  }
  for (const PortView& port : node.ports()) {
    if (name == port.place.device + '/' + port.place.port) return {port.place, rest};
  }
  const LinkView* link = node.link_at({.netdev = name});
  return link != nullptr ? std::pair(link->place, rest) : std::pair(Place(), problem.message);
}

class SourceJudge {
 public:
  SourceJudge(const NodeView& node, Report& report) : node_(node), report_(report) {}

  void judge(const SourceReport& source) {
    const Use* listed = std::ranges::find(kUses, source.collector, &Use::collector);
    const Use use = listed != std::end(kUses)
                        ? *listed
                        : Use{source.collector, source.collector, "what it measures"};
    if (use.group.empty()) return;
    if (source.state == State::off) {
      omit(use, {}, fmt::format("{} is switched off, and with it {}", use.collector, use.what));
    } else if (source.state == State::starting && use.is_needed) {
      report_.add({"unreadable", Severity::unknown, place_of(source),
                   fmt::format("{} has not finished its first reading", use.collector),
                   "Check again in a few seconds."});
    } else if (source.state == State::stuck && use.is_needed) {
      stuck(source);
    } else {
      for (const Error& problem : source.problems) take(source, use, problem);
    }
  }

  // A line for each collector and place, however many files failed there.
  void finish() {
    for (auto& [key, group] : unread_) {
      auto& [finding, count] = group;
      if (count > 1) finding.evidence += fmt::format(" (and {} more like it)", count - 1);
      report_.add(std::move(finding));
    }
  }

 private:
  static Place place_of(const SourceReport& source) {
    const bool is_device = source.collector != "probe" && source.source != "node" &&
                           source.source != "other" && source.source.find('/') == std::string::npos;
    return is_device ? Place{source.source} : Place();
  }

  void stuck(const SourceReport& source) {
    const Place place = place_of(source);
    const std::string why = source.problems.empty() ? "" : ": " + source.problems.front().message;
    const std::string evidence = source.collector + " is stuck" + why;
    // An adapter that hangs stops every collector that asks it.
    if (const auto known = hung_.find(place.device); known != hung_.end()) {
      return report_.findings[known->second].symptoms.push_back(evidence);
    }
    if (!place.device.empty()) hung_[place.device] = report_.findings.size();
    report_.add({place.device.empty() ? "unreadable" : "adapter_hung", Severity::unknown, place,
                 evidence,
                 "Look in dmesg for firmware commands that timed out. An adapter that stays "
                 "like this needs a reset of its firmware, or a reboot."});
  }

  void take(const SourceReport& source, const Use& use, const Error& problem) {
    auto [place, text] = locate(problem, node_);
    const DeviceView* device = node_.device_at(place);
    if (std::ranges::any_of(kOffTheBus, [&](auto phrase) { return says(problem, phrase); })) {
      report_.add({"device_gone", Severity::critical, place_of(source), "The adapter at " + text,
                   "Read dmesg for PCIe errors, then power the node off and on. If it happens "
                   "again, reseat or replace the adapter."});
    } else if (says(problem, kNoAgent) && never_had_an_agent(place, node_)) {
      omit(use, place, "rdma: the device keeps none of InfiniBand's port counters");
    } else if (!use.is_needed || is_absence(source, problem) ||
               (device != nullptr && device->parent != nullptr)) {
      omit(use, place, fmt::format("{}: {}", use.collector, text));
    } else {
      unread(source, problem.cause, place, text);
    }
  }

  void unread(const SourceReport& source, Cause cause, Place place, const std::string& text) {
    std::string evidence = fmt::format("{}: {}", source.collector, text);
    if (place == Place()) place = place_of(source);
    // A privilege that is missing is one cause, on however many ports.
    const bool is_privilege = cause == Cause::denied && source.collector != "rdma";
    if (is_privilege) place = {};
    const char* next = cause == Cause::denied
                           ? "Run this as root, or start the daemon, which has the privileges."
                           : "`fabricscope status` lists all that cannot be read. If it is the "
                             "adapter that refuses, dmesg says why.";
    auto& [finding, count] = unread_[source.collector + ' ' + name_of(place)];
    if (count++ == 0) finding = {"unreadable", Severity::unknown, place, evidence, next};
  }

  void omit(const Use& use, const Place& place, std::string reason) {
    if (!omitted_.insert(name_of(place) + ' ' + reason).second) return;
    report_.omit({std::string(use.group), place, std::move(reason)});
  }

  const NodeView& node_;
  Report& report_;
  std::map<std::string, std::pair<Finding, size_t>> unread_;
  std::map<std::string, size_t> hung_;
  std::set<std::string> omitted_;
};

void judge_devices(const NodeView& node, Report& report) {
  const bool is_empty = node.has_no_device();
  // Devices that are listed and show no port could not be read, which is said already.
  if (!is_empty && (!node.ports().empty() || !report.findings.empty())) return;
  report.add({"no_devices",
              Severity::unknown,
              {},
              is_empty ? "There is no RDMA device" : "No RDMA port was measured",
              "See that the driver is loaded (`rdma link`), and that `collectors`, "
              "`devices.include` and `devices.exclude` let it through. In a container, /sys "
              "must be the host's."});
}

// Counters say nothing until they have been read twice.
void judge_window(const NodeView& node, Report& report) {
  const char* next = "Check again in a moment, or with a longer --window.";
  if (node.ports().empty()) return;
  if (node.evidence.window == Duration::zero()) {
    return report.add({"short_window",
                       Severity::unknown,
                       {},
                       "There is only one reading, so no counter could be judged",
                       next});
  }
  for (const PortView& port : node.ports()) {
    const Observation* info = port.find("fabric_rdma_port_info");
    if (info == nullptr || info->span != Duration::zero() || port.is_virtual()) continue;
    report.add({"short_window", Severity::unknown, port.place,
                "The port was read only once, so its counters could not be judged", next});
  }
}

}  // namespace

void source_rules(const NodeView& node, const Expectations& expected, Report& report) {
  SourceJudge judge(node, report);
  for (const SourceReport& source : node.evidence.sources) judge.judge(source);
  judge.finish();
  judge_devices(node, report);
  judge_window(node, report);
  if (expected.memory_problem.empty()) return;
  report.add({"unreadable",
              Severity::unknown,
              {},
              "The ports that were up before are not known: " + expected.memory_problem,
              "Make the file readable, or remove it to start again from the ports that are up."});
}

}  // namespace fabricscope::diagnose
