#include "topology/oddities.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "topology/order.hpp"

namespace fabricscope::topology {
namespace {

using cabling::Cabling;
using cabling::Oddity;

constexpr size_t kMostOfAKind = 1000;
constexpr std::string_view kByGravity[] = {"miswired", "wrong-rail", "silent", "missing-link"};

// How one group is cabled.
class Custom {
 public:
  Custom(const Election& election, uint32_t group) : election_(election), number_(group) {}

  void add(const Cable& cable) {
    cables_[cable.voter].push_back(&cable);
    users_[cable.to].insert(cable.voter);
  }

  const Group& group() const { return election_.groups[number_]; }
  const auto& cables_by_voter() const { return cables_; }

  bool is_used_by_most(uint32_t at) const {
    const size_t users = users_.at(at).size();
    return users > 1 && 2 * users > group().members.size();
  }

  // A switch that the whole group shares with another is a design and no slip.
  bool is_foreign(const Cable& cable) const {
    return election_.owner_of[cable.to] != number_ && !is_used_by_most(cable.to);
  }

  // The switches that most members reach, and these cables do not.
  Indices missed_by(const std::vector<const Cable*>& cables) const {
    Indices missed = group().switches;
    std::erase_if(missed, [&](uint32_t at) {
      return !is_used_by_most(at) || std::ranges::count(cables, at, &Cable::to) > 0;
    });
    return missed;
  }

 private:
  const Election& election_;
  uint32_t number_;
  std::map<uint32_t, std::vector<const Cable*>> cables_;
  std::map<uint32_t, std::set<uint32_t>> users_;
};

// Where each of a group's port names leads.
class Rails {
 public:
  explicit Rails(const Custom& custom) : members_(custom.group().members.size()) {
    for (const auto& [voter, cables] : custom.cables_by_voter()) {
      for (const Cable* cable : cables) {
        if (!cable->port->empty()) ++counts_[*cable->port][cable->to];
      }
    }
  }

  // The switch that most members' port of this name leads to, if this cable is the exception.
  uint32_t expected_for(const Cable& cable) const {
    const auto ends = counts_.find(*cable.port);
    if (ends == counts_.end() || 2 * ends->second.at(cable.to) >= members_) return kNone;
    for (const auto& [at, count] : ends->second) {
      if (2 * count > members_) return at;
    }
    return kNone;
  }

 private:
  size_t members_;
  std::map<std::string_view, std::map<uint32_t, size_t>> counts_;
};

std::vector<Custom> customs_of(std::span<const Cable> cables, const Election& election) {
  std::vector<Custom> customs;
  customs.reserve(election.groups.size());
  for (uint32_t group = 0; group < election.groups.size(); ++group) {
    customs.emplace_back(election, group);
  }
  for (const Cable& cable : cables) customs[election.group_of[cable.voter]].add(cable);
  return customs;
}

void report(Cabling& cabling, const char* kind, const Cable& cable, std::string detail) {
  cabling.oddities.push_back({kind, *cable.node, *cable.port, cabling.switches[cable.to].name,
                              *cable.switch_port, std::move(detail)});
}

std::string leaves_its_domain(const Cable& cable, const Election& election,
                              std::span<const std::string> names) {
  const uint32_t own = election.group_of[cable.voter];
  const uint32_t other = election.owner_of[cable.to];
  if (other == kNone || other == own) return fmt::format("leads out of {}", names[own]);
  return fmt::format("leads from {} into {}", names[own], names[other]);
}

}  // namespace

void report_host_cables(Cabling& cabling, std::span<const Cable> cables, const Election& election,
                        std::span<const std::string> names) {
  std::set<std::string> explained;
  for (const Oddity& oddity : cabling.oddities) explained.insert(oddity.node);

  for (const Custom& custom : customs_of(cables, election)) {
    const Rails rails(custom);
    for (const auto& [host, own] : custom.cables_by_voter()) {
      Indices missed = custom.missed_by(own);
      for (const Cable* cable : own) {
        uint32_t expected = rails.expected_for(*cable);
        const bool is_inside = std::ranges::binary_search(custom.group().switches, cable->to);
        const bool is_stray =
            custom.is_foreign(*cable) || (!is_inside && (expected != kNone || !missed.empty()));
        if (!is_stray && expected == kNone) continue;
        if (expected == kNone && missed.size() == 1) expected = missed[0];
        std::erase(missed, expected);
        std::string detail = is_stray ? leaves_its_domain(*cable, election, names)
                                      : "differs from this port on the domain's other hosts";
        if (expected != kNone) detail += "; expected " + cabling.switches[expected].name;
        report(cabling, is_stray ? "miswired" : "wrong-rail", *cable, std::move(detail));
      }
      if (explained.contains(*own[0]->node)) continue;
      for (const uint32_t at : missed) {
        cabling.oddities.push_back(
            {"missing-link", *own[0]->node, "", cabling.switches[at].name, "",
             fmt::format("most hosts of {} have a link to it", names[election.group_of[host]])});
      }
    }
  }
}

void report_uplinks(Cabling& cabling, std::span<const Cable> cables, const Election& election,
                    std::span<const std::string> names) {
  std::vector<Cable> abroad;
  for (const Cable& cable : cables) {
    if (election.owner_of[cable.to] != election.group_of[cable.voter]) abroad.push_back(cable);
  }
  const std::vector<Custom> customs = customs_of(abroad, election);
  for (const Cable& cable : abroad) {
    if (!customs[election.group_of[cable.voter]].is_foreign(cable)) continue;
    report(cabling, "miswired", cable, leaves_its_domain(cable, election, names));
  }
}

void sort_oddities(std::vector<Oddity>& oddities) {
  std::ranges::sort(oddities, [](const Oddity& a, const Oddity& b) {
    const auto* const first = std::ranges::find(kByGravity, a.kind);
    const auto* const second = std::ranges::find(kByGravity, b.kind);
    if (first != second) return first < second;
    for (const auto field : {&Oddity::kind, &Oddity::node, &Oddity::port, &Oddity::peer,
                             &Oddity::peer_port, &Oddity::detail}) {
      if (a.*field != b.*field) return compare_names(a.*field, b.*field) < 0;
    }
    return false;
  });
  std::map<std::string, size_t> counts;
  std::erase_if(oddities,
                [&](const Oddity& oddity) { return ++counts[oddity.kind] > kMostOfAKind; });
  for (const auto& [kind, count] : counts) {
    if (count <= kMostOfAKind) continue;
    oddities.push_back(
        {.kind = "more", .detail = fmt::format("{} more are {}", count - kMostOfAKind, kind)});
  }
}

}  // namespace fabricscope::topology
