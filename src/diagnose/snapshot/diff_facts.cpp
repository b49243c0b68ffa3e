#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "diagnose/checks/words.hpp"
#include "diagnose/snapshot/comparison.hpp"
#include "diagnose/snapshot/facts.hpp"
#include "fabricscope/text.hpp"

namespace fabricscope::diagnose {
namespace {

using Key = std::array<std::string, 4>;  // device, port, netdev, and the value of `per`
using Values = std::set<std::string>;
using Sheet = std::map<Key, Values>;

// Causes of silence that are the listener's, and not the cable's.
constexpr std::string_view kNotHeardYet[] = {"waiting", "not_listening", "queries_off",
                                             "in_namespace"};

std::string collector_of(std::string_view metric) {
  const std::string word(split(metric, '_').at(1));
  return word == "neighbor" || word == "owner" ? word + "s" : word;
}

// Where a snapshot has no series because it could not look. A module that went unread for want of
// a capability has not been pulled.
class BlindSpots {
 public:
  explicit BlindSpots(const Evidence& evidence) {
    for (const SourceReport& source : evidence.sources) add(source);
    for (const Observation& silent : evidence.named("fabric_neighbor_silent")) {
      if (!silent.current || std::ranges::count(kNotHeardYet, silent.label("cause")) == 0) continue;
      const Place place = place_of(silent);
      reasons_.try_emplace({"neighbors", place.netdev.empty() ? place.device : place.netdev},
                           silent.label("cause"));
    }
  }

  std::optional<std::string> reason(const std::string& collector, const Place& place,
                                    const std::string& parent) const {
    if (!present_.contains(collector)) return "off";
    for (const std::string& name : {std::string(), place.device, place.netdev, parent}) {
      if (const auto it = reasons_.find({collector, name}); it != reasons_.end()) return it->second;
    }
    return std::nullopt;
  }

 private:
  void add(const SourceReport& source) {
    present_.insert(source.collector);
    const std::string all =
        source.source == "node" || source.source == "other" ? "" : source.source;
    if (source.state != State::up && source.state != State::unsupported) {
      reasons_.try_emplace({source.collector, all}, name_of(source.state));
    }
    for (const Error& problem : source.problems) {
      if (problem.cause == Cause::unsupported) continue;
      // A problem of one device or netdev begins with its name.
      const std::string name = problem.message.substr(0, problem.message.find(": "));
      reasons_.try_emplace({source.collector, name}, name_of(problem.cause));
      if (problem.cause == Cause::denied) reasons_.try_emplace({source.collector, all}, "denied");
    }
  }

  std::set<std::string> present_;
  std::map<std::pair<std::string, std::string>, std::string> reasons_;
};

std::string value_of(const Fact& fact, const Observation& seen) {
  if (const auto* text = std::get_if<Fact::Text>(&fact.value)) return (*text)(seen);
  std::string words;
  for (const std::string_view label : split(std::get<std::string_view>(fact.value), ' ')) {
    if (!seen.label(label).empty()) words.append(words.empty() ? "" : " ") += seen.label(label);
  }
  return words;
}

Sheet sheet_of(const Fact& fact, const Evidence& evidence) {
  Sheet sheet;
  for (const Observation& seen : evidence.named(fact.metric)) {
    const std::string value = value_of(fact, seen);
    // What only a privileged reader can tell.
    if (!seen.current || value == "unknown") continue;
    const auto [device, port, netdev] = place_of(seen);
    Values& values = sheet[{device, port, netdev, std::string(seen.label(fact.per))}];
    if (!value.empty()) values.insert(value);
  }
  return sheet;
}

std::string listed(const Values& values) {
  return values.empty() ? "none" : fmt::to_string(fmt::join(values, ", "));
}

Change::Side side_of(const Values* values) {
  return values != nullptr ? Change::Side(listed(*values)) : Change::Side();
}

class FactComparer {
 public:
  explicit FactComparer(Comparison& comparison) : it_(comparison) {
    for (const SavedSnapshot* side : {it_.before, it_.after}) {
      for (const Observation& info : side->evidence.named("fabric_rdma_device_info")) {
        parents_.try_emplace(std::string(info.label("device")), info.label("parent"));
      }
    }
  }

  void compare(const Fact& fact) {
    const Sheet before = sheet_of(fact, it_.before->evidence);
    const Sheet after = sheet_of(fact, it_.after->evidence);
    former_places_.clear();
    for (const auto& [key, values] : before) {
      if (has(fact, Fact::unique)) former_places_[values] = {key[0], key[1], key[2]};
    }
    for (const auto& [key, values] : before) {
      const auto now = after.find(key);
      compare(fact, key, &values, now == after.end() ? nullptr : &now->second);
    }
    for (const auto& [key, values] : after) {
      if (!before.contains(key)) compare(fact, key, nullptr, &values);
    }
  }

 private:
  static bool has(const Fact& fact, Fact::Trait trait) { return (fact.traits & trait) != 0; }

  void compare(const Fact& fact, const Key& key, const Values* before, const Values* after) {
    const Place place{key[0], key[1], key[2]};
    if (it_.came_or_went.contains(place.device)) return;
    if (before == nullptr || after == nullptr) {
      if (went_unread(fact, place, before == nullptr) || !has(fact, Fact::optional)) return;
      if (&fact == facts().data()) it_.came_or_went.insert(place.device);
    } else if (*before == *after) {
      return;
    }
    if (fact.kind == ChangeKind::owner) return compare_members(fact, place, before, after);
    if (has(fact, Fact::resets)) it_.restarted.insert(place.device);

    const std::string noun = fmt::format("{}{}{}", fact.noun, key[3].empty() ? "" : " ", key[3]);
    std::string text;
    if (before == nullptr || after == nullptr) {
      text = fmt::format("{} {}: {}", noun, after != nullptr ? "came" : "went",
                         listed(after != nullptr ? *after : *before));
    } else {
      text = fmt::format("{}: {} -> {}", fact.changed.empty() ? noun : fact.changed,
                         listed(*before), listed(*after));
    }
    if (after != nullptr && former_places_.contains(*after)) {
      text += ", which was at " + name_of(former_places_.at(*after));
    }
    Change& change = it_.changes.emplace_back(
        Change{fact.kind, place, std::string(fact.metric), text, side_of(before), side_of(after)});
    if (!fact.per.empty()) change.labels.emplace_back(fact.per, key[3]);
  }

  // Each comes and goes by itself.
  void compare_members(const Fact& fact, const Place& place, const Values* before,
                       const Values* after) {
    for (const bool came : {false, true}) {
      const auto [with, without] = came ? std::pair(after, before) : std::pair(before, after);
      if (with == nullptr) continue;
      for (const std::string& name : *with) {
        if (without != nullptr && without->contains(name)) continue;
        Change change{fact.kind, place, std::string(fact.metric),
                      fmt::format("{} {}: {}", fact.noun, came ? "came" : "went", name)};
        (came ? change.after : change.before) = name;
        it_.changes.push_back(std::move(change));
      }
    }
  }

  bool went_unread(const Fact& fact, const Place& place, bool earlier) {
    const std::string collector = collector_of(fact.metric);
    const auto reason =
        (earlier ? blind_before_ : blind_after_).reason(collector, place, parents_[place.device]);
    if (!reason) return false;
    const std::string text = fmt::format("not all of {} is compared: {} in the {} snapshot",
                                         collector, *reason, earlier ? "first" : "second");
    if (said_.insert(text).second) it_.caveats.push_back({"not_compared", text});
    return true;
  }

  Comparison& it_;
  const BlindSpots blind_before_{it_.before->evidence};
  const BlindSpots blind_after_{it_.after->evidence};
  std::map<std::string, std::string> parents_;
  std::map<Values, Place> former_places_;
  std::set<std::string> said_;
};

}  // namespace

void compare_facts(Comparison& comparison) {
  FactComparer comparer(comparison);
  for (const Fact& fact : facts()) {
    if (comparison.same_node || (fact.traits & Fact::own) == 0) comparer.compare(fact);
  }
}

}  // namespace fabricscope::diagnose
