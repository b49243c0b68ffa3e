#include "diagnose/checks/fold.hpp"

#include <algorithm>

#include "diagnose/checks/table.hpp"
#include "diagnose/checks/words.hpp"
#include "diagnose/natural_order.hpp"

namespace fabricscope::diagnose {
namespace {

// The ports of one card are several devices, with one chip and one firmware.
constexpr std::string_view kOfTheCard[] = {"device_gone",    "adapter_health",      "adapter_hung",
                                           "adapter_errors", "adapter_temperature", "pcie_errors",
                                           "wrong_firmware", "odd_firmware"};

// A peer that reboots or a busy switch gives these too, so they prove nothing against this node.
constexpr std::string_view kInconclusive[] = {"probe_loss", "probe_path_loss", "pause_storm"};

struct Entry {
  Finding finding;
  const Check* check;
  const DeviceView* parent;  // of the virtual function that it is about
  std::string order;
  Entry* cause = nullptr;
};

// In the order of the table, so that a cause is met before its symptoms.
std::vector<Entry> entries_of(std::vector<Finding> findings, const NodeView& node) {
  std::vector<Entry> entries;
  for (Finding& finding : findings) {
    const Check& check = check_of(finding);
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
         (reaches(first.place, second.place, node) ||
          std::ranges::any_of(first.also_at, reaches_from));
}

void absorb(Finding& cause, const Finding& symptom) {
  const bool is_elsewhere = symptom.place != cause.place && symptom.place != Place();
  if (symptom.severity > cause.severity && symptom.severity == Severity::critical &&
      std::ranges::count(kInconclusive, symptom.check) > 0) {
    cause.scope = Scope::fabric;
  }
  cause.severity = std::max(cause.severity, symptom.severity);
  if (!is_elsewhere && cause.place != Place()) fill(cause.cable, symptom.cable);
  cause.symptoms.push_back((is_elsewhere ? name_of(symptom.place) + ": " : "") + symptom.evidence);
  cause.symptoms.insert(cause.symptoms.end(), symptom.symptoms.begin(), symptom.symptoms.end());
}

// Each finding is held against those of its own device, of its parent and of the whole node, and
// against the first of its kind among its parent's other functions.
void fold_symptoms(std::vector<Entry>& entries, const NodeView& node) {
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
}

// "0000:1a:00" for a physical function. Empty where that is not known.
std::string_view card_at(const Place& place, const NodeView& node,
                         std::span<const KnownPort> known) {
  const DeviceView* device = node.device_at(place);
  if (device != nullptr && device->is_virtual()) return "";
  std::string_view address = device != nullptr ? device->info("pci_address") : "";
  for (const KnownPort& port : known) {
    const bool is_it = port.place.device == place.device || port.pci_address == place.device;
    if (address.empty() && !place.device.empty() && is_it) address = port.pci_address;
  }
  return address.substr(0, address.rfind('.'));
}

// What the findings of a check share if they have one cause. Empty if each stands alone.
std::string_view common_cause(const Finding& finding, const NodeView& node,
                              std::span<const KnownPort> known) {
  if (finding.check == "sheet_unverified") return finding.next;
  // A module's firmware is its port's own.
  const bool is_of_card =
      finding.place.port.empty() && std::ranges::count(kOfTheCard, finding.check) > 0;
  return is_of_card ? card_at(finding.place, node, known) : "";
}

void fold_twins(std::vector<Entry>& entries, const NodeView& node,
                std::span<const KnownPort> known) {
  std::map<std::pair<const Check*, std::string_view>, Entry*> firsts;
  for (Entry& entry : entries) {
    const std::string_view common = common_cause(entry.finding, node, known);
    if (entry.cause != nullptr || common.empty()) continue;
    const auto [first, is_new] = firsts.try_emplace({entry.check, common}, &entry);
    if (is_new) continue;
    entry.cause = first->second;
    absorb(entry.cause->finding, entry.finding);
    entry.cause->finding.also_at.push_back(entry.finding.place);
  }
}

}  // namespace

std::vector<Finding> fold(std::vector<Finding> findings, const NodeView& node,
                          std::span<const KnownPort> known) {
  std::vector<Entry> entries = entries_of(std::move(findings), node);
  fold_symptoms(entries, node);
  fold_twins(entries, node, known);
  std::vector<Finding> causes;
  for (Entry& entry : entries) {
    if (entry.cause == nullptr) causes.push_back(std::move(entry.finding));
  }
  return causes;
}

}  // namespace fabricscope::diagnose
