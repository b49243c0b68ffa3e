// An adapter that has gone, or that says it is unwell.
#include <algorithm>
#include <set>

#include "diagnose/checks/known_ports.hpp"
#include "diagnose/checks/options.hpp"
#include "diagnose/checks/words.hpp"
#include "inventory/inventory.hpp"

namespace fabricscope::diagnose {
namespace {

// A device that cannot be read has no series either, but it is still there.
std::set<std::string_view> unread_devices(const Evidence& evidence) {
  std::set<std::string_view> names;
  for (const SourceReport& source : evidence.sources) {
    if (source.collector != "rdma") continue;
    if (source.state != State::up) names.insert(source.source);
    for (const Error& problem : source.problems) {
      names.insert(std::string_view(problem.message).substr(0, problem.message.find(':')));
    }
  }
  return names;
}

Finding all_gone(const std::vector<Finding>& each) {
  Finding all{"device_gone",
              Severity::critical,
              {},
              fmt::format("All {} RDMA devices are gone", each.size()),
              "See that the driver is loaded and fits this kernel (`rdma link`, dmesg), and that "
              "lspci still shows the adapters."};
  for (const Finding& one : each) all.symptoms.push_back(one.evidence);
  return all;
}

void judge_missing(const NodeView& node, const Expectations& expected, Report& report) {
  if (!node.has("rdma") && !node.has_no_device()) return;
  const Filter filter{expected.settings.get(kIncludeDevices),
                      expected.settings.get(kExcludeDevices)};
  const TextList unused = expected.settings.get(kUnusedPorts);
  std::set<std::string_view> dealt_with = unread_devices(node.evidence);
  std::vector<Finding> gone;
  for (const KnownPort* port : missing_ports(expected.known_ports, node)) {
    const std::string& name = port->place.device;
    if (name.empty() || !filter.passes(name) || !dealt_with.insert(name).second ||
        names_place(unused, port->place, port->pci_address)) {
      continue;
    }
    if (port->is_lent) {
      report.omit({"device_gone", {name}, "a virtual machine or a Pod has the adapter to itself"});
      continue;
    }
    const std::string& address = port->pci_address;
    gone.push_back(
        {"device_gone", Severity::critical, place_of_missing(*port, node),
         fmt::format("The adapter{} that was {} is gone", address.empty() ? "" : " at " + address,
                     name_of(port->place)),
         fmt::format("Look for it in lspci and dmesg, then power the node off and on. If it "
                     "was taken out on purpose, add {} to {}.",
                     address.empty() ? name : address, kUnusedPorts.key),
         port->cable});
  }
  if (gone.size() > 1 && std::ranges::none_of(node.devices(), &DeviceView::is_present)) {
    return report.add(all_gone(gone));
  }
  for (Finding& finding : gone) report.add(std::move(finding));
}

// This one has no way to recover, and stays in error even after fw_fatal has reset the firmware.
bool never_recovers(const DeviceView& device, const Observation& reporter) {
  return device.info("driver") == "mlx5_core" && reporter.label("reporter") == "fw";
}

void judge_reporters(const DeviceView& device, Report& report) {
  std::optional<Finding> finding;
  const auto note = [&](const Observation& reporter, Severity severity, std::string evidence) {
    if (finding) return finding->symptoms.push_back(std::move(evidence));
    finding = {severity == Severity::critical ? "adapter_health" : "adapter_errors", severity,
               device.place, std::move(evidence),
               fmt::format("Save `devlink health dump show {} reporter {}` and dmesg for the "
                           "vendor. If it does not recover, reset the firmware or reboot.",
                           reporter.label("handle"), reporter.label("reporter"))};
  };
  const Observation* stale = nullptr;
  for (const Observation* healthy : device.all("fabric_devlink_reporter_healthy")) {
    if (healthy->last.real() != 0) continue;
    if (never_recovers(device, *healthy) && healthy->most == 0) {
      stale = healthy;
      continue;
    }
    note(*healthy, Severity::critical,
         fmt::format("The driver's health reporter {} has not recovered from an error",
                     healthy->label("reporter")));
  }
  for (const Observation* errors : device.all("fabric_devlink_reporter_errors_total")) {
    if (errors->rise == 0) continue;
    note(*errors, Severity::warning,
         rise_text(fmt::format("Errors of the health reporter {}", errors->label("reporter")),
                   *errors));
  }
  if (stale != nullptr) {
    note(*stale, Severity::warning,
         "The firmware has reported an error since the driver was loaded");
  }
  if (finding) report.add(std::move(*finding));
}

void judge_pcie(const DeviceView& device, double tolerated_per_second, Report& report) {
  constexpr std::pair<std::string_view, std::string_view> kEnds[] = {
      {"fabric_pci_aer_errors_total", "the adapter"},
      {"fabric_pci_slot_aer_errors_total", "its slot"},
  };
  std::optional<Finding> finding;
  for (const std::string_view kind : {"fatal", "nonfatal", "correctable"}) {
    const bool is_corrected = kind == "correctable";
    for (const auto& [metric, end] : kEnds) {
      const Observation* errors = device.find(metric, "severity", kind);
      if (errors == nullptr ||
          errors->per_second().value_or(0) <= (is_corrected ? tolerated_per_second : 0)) {
        continue;
      }
      std::string evidence = rise_text(fmt::format("PCIe errors ({}) at {}", kind, end), *errors);
      if (finding) {
        finding->symptoms.push_back(std::move(evidence));
        continue;
      }
      finding = {"pcie_errors", is_corrected ? Severity::warning : Severity::critical, device.place,
                 std::move(evidence),
                 fmt::format("Read the AER lines for {} in dmesg. Reseat the adapter and its "
                             "riser; if that does not help, try another slot.",
                             device.info("pci_address"))};
    }
  }
  if (!finding) return;
  for (const Observation* cause : device.all("fabric_pci_aer_causes_total")) {
    if (cause->rise > 0) finding->symptoms.push_back(rise_text(cause->label("cause"), *cause));
  }
  report.add(std::move(*finding));
}

void judge_heat(const DeviceView& device, double margin, Report& report) {
  std::optional<Finding> hottest;
  double least_left = margin;
  for (const Observation* limit : device.all("fabric_pci_temperature_critical_celsius")) {
    const std::string_view sensor = limit->label("sensor");
    const Observation* heat = device.find("fabric_pci_temperature_celsius", "sensor", sensor);
    if (heat == nullptr || limit->last.real() <= 0) continue;
    const double left = limit->last.real() - heat->last.real();
    if (left > least_left) continue;
    least_left = left;
    hottest = {"adapter_temperature", left <= 0 ? Severity::critical : Severity::warning,
               device.place,
               fmt::format("The sensor {} reads {:.0f} C, and its driver calls {:.0f} C critical",
                           sensor, heat->last.real(), limit->last.real()),
               "Look at the node's fans, air flow and inlet temperature."};
  }
  if (hottest) report.add(std::move(*hottest));
}

}  // namespace

void adapter_rules(const NodeView& node, const Expectations& expected, Report& report) {
  judge_missing(node, expected, report);
  const double correctable_per_second = kPcieCorrectable.in(expected);
  const double margin = kAdapterMargin.in(expected);
  for (const DeviceView& device : node.devices()) {
    judge_reporters(device, report);
    judge_pcie(device, correctable_per_second, report);
    judge_heat(device, margin, report);
  }
}

}  // namespace fabricscope::diagnose
