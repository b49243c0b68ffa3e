#include <algorithm>
#include <map>

#include "diagnose/checks/words.hpp"
#include "diagnose/natural_order.hpp"
#include "diagnose/snapshot/comparison.hpp"

namespace fabricscope::diagnose {
namespace {

constexpr std::string_view kKindNames[] = {"reboot",  "finding",  "device", "module",  "cable",
                                           "link",    "reset",    "light",  "errors",  "firmware",
                                           "setting", "resolved", "owner",  "reading", "congestion",
                                           "traffic", "counter"};
static_assert(std::size(kKindNames) == static_cast<size_t>(ChangeKind::counter) + 1);

// NTP slews the time of day and the uptime alike, so only a step parts them.
constexpr Duration kLeastClockJump = 2s;

// A command knows its host as gpu01 where the daemon was told gpu01.example.com.
bool is_same_node(const std::string& one, const std::string& other) {
  return one == other || one.starts_with(other + ".") || other.starts_with(one + ".");
}

void settle_time(Comparison& it) {
  const Duration by_clock = it.after->evidence.taken - it.before->evidence.taken;
  Duration elapsed = by_clock;
  if (!it.rebooted && it.before->head.uptime && it.after->head.uptime) {
    elapsed = *it.after->head.uptime - *it.before->head.uptime;
  }
  const double jump = (seconds(by_clock) - seconds(elapsed)) * (elapsed < 0s ? -1 : 1);
  if (elapsed < 0s) {
    std::swap(it.before, it.after);
    it.caveats.push_back({"swapped", "the second is the older, so they are taken the other way"});
  }
  if (std::abs(jump) >= seconds(kLeastClockJump)) {
    it.caveats.push_back(
        {"clock_jump",
         fmt::format("the clock was set {} by {:.0f} s in between; rates go by uptime",
                     jump < 0 ? "back" : "forward", std::abs(jump))});
  }
  it.elapsed = std::chrono::abs(elapsed);
}

void note_reboot(Comparison& it) {
  std::string text = "the node was restarted";
  if (const auto uptime = it.after->head.uptime; uptime > *it.elapsed + kLeastClockJump) {
    it.caveats.push_back(
        {"clock_jump",
         "by the clock, the second boot began before the first snapshot was taken, "
         "so the time between the two, and their order, are in doubt"});
  } else if (uptime) {
    text += " at " + utc_text(it.after->head.taken - *uptime);
  }
  it.changes.push_back({ChangeKind::reboot,
                        {},
                        "boot_id",
                        text + ", so no counter has a rate",
                        it.before->evidence.boot_id,
                        it.after->evidence.boot_id});
}

// The gravest of each check at each place.
std::map<std::string, const Finding*> by_subject(const Verdict& verdict) {
  std::map<std::string, const Finding*> findings;
  for (const Finding& it : verdict.findings) {
    findings.try_emplace(Trigger{it.check, it.place}.subject(), &it);
  }
  return findings;
}

void compare_findings(Comparison& it) {
  const auto before = by_subject(it.before->verdict);
  const auto after = by_subject(it.after->verdict);
  const auto severity = [](const Finding* one) { return std::string(name_of(one->severity)); };
  for (const auto& [subject, now] : after) {
    Change change{ChangeKind::finding, now->place, now->check};
    change.after = severity(now);
    change.weight = static_cast<double>(now->severity);
    std::string past = "new";
    if (const auto was = before.find(subject); was != before.end()) {
      if (was->second->severity == now->severity) continue;
      change.before = severity(was->second);
      past = "was " + severity(was->second);
    }
    change.text = fmt::format("{} {} ({}): {}", severity(now), now->check, past, now->evidence);
    it.changes.push_back(std::move(change));
  }
  // A finding also goes when its check can no longer be made, or a graver one explains it.
  const char* gone = it.after->verdict.status == Severity::ok ? "over" : "no longer listed";
  for (const auto& [subject, was] : before) {
    if (after.contains(subject)) continue;
    it.changes.push_back({.kind = ChangeKind::resolved,
                          .place = was->place,
                          .subject = was->check,
                          .text = fmt::format("{} {} is {}; it was: {}", severity(was), was->check,
                                              gone, was->evidence),
                          .before = severity(was),
                          .weight = static_cast<double>(was->severity)});
  }
}

bool comes_first(const Change& a, const Change& b) {
  if (a.kind != b.kind) return a.kind < b.kind;
  if (a.weight != b.weight) return a.weight > b.weight;
  for (const auto part : {&Place::device, &Place::port}) {
    if (a.place.*part != b.place.*part) return NaturalOrder()(a.place.*part, b.place.*part);
  }
  return std::tie(a.place.netdev, a.text) < std::tie(b.place.netdev, b.text);
}

}  // namespace

std::string_view name_of(ChangeKind kind) {
  return kKindNames[static_cast<size_t>(kind)];
}

Place place_of(const Observation& seen) {
  return {std::string(seen.label("device")), std::string(seen.label("port")),
          std::string(seen.label("netdev"))};
}

Labels other_labels(const Observation& seen) {
  Labels labels = seen.labels;
  std::erase_if(labels, [](const auto& label) {
    return label.first == "device" || label.first == "port" || label.first == "netdev";
  });
  return labels;
}

Difference difference_of(const SavedSnapshot& first, const SavedSnapshot& second) {
  Comparison it{{&first, &second}};
  const std::string& boot = first.evidence.boot_id;
  const std::string& other_boot = second.evidence.boot_id;
  it.same_node = is_same_node(first.evidence.node, second.evidence.node);
  it.rebooted = it.same_node && boot != other_boot && !boot.empty() && !other_boot.empty();
  if (it.same_node) {
    settle_time(it);
  } else {
    it.caveats.push_back({"different_nodes",
                          "these are different nodes, so only what ought to be alike is compared: "
                          "no counters, light, serial numbers, addresses, neighbours or owners"});
  }
  if (it.rebooted) note_reboot(it);
  compare_findings(it);
  compare_facts(it);
  if (it.same_node) {
    compare_levels(it);
    compare_counters(it);
  }
  std::ranges::sort(it.changes, comes_first);
  return std::move(static_cast<Difference&>(it));
}

}  // namespace fabricscope::diagnose
