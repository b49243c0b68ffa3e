#include "topology/vote.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

namespace fabricscope::topology {
namespace {

// The previous map weighs as much as this many members. One odd member then cannot overturn it, and
// a rack can.
constexpr size_t kWeightOfEarlier = 2;
constexpr int kMostRounds = 8;

using Tally = std::map<uint32_t, size_t>;

// One way of being cabled.
struct Pattern {
  const Indices* cables;
  size_t weight = 0;
  size_t members = 0;  // none for a group of the previous map
};

Indices distinct(Indices sorted) {
  sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
  return sorted;
}

// The heaviest first.
std::vector<Pattern> patterns_of(std::span<const Voter> voters, std::span<const Indices> earlier) {
  std::vector<Pattern> patterns;
  for (const Indices& switches : earlier) {
    patterns.push_back({&switches, kWeightOfEarlier * switches.size()});
  }
  const auto by_cables = [](const Indices* a, const Indices* b) { return *a < *b; };
  std::map<const Indices*, size_t, decltype(by_cables)> members;
  for (const auto& [cables, was] : voters) {
    ++members[&cables];
    if (was == kNone) continue;
    const size_t kept = std::ranges::count_if(cables, [&home = earlier[was]](uint32_t at) {
      return std::ranges::binary_search(home, at);
    });
    patterns[was].weight = std::max(patterns[was].weight, kWeightOfEarlier * kept);
  }
  for (const auto& [cables, count] : members) {
    patterns.push_back({cables, count * cables->size(), count});
  }
  std::erase_if(patterns, [](const Pattern& pattern) { return pattern.cables->empty(); });
  std::ranges::sort(patterns, [](const Pattern& a, const Pattern& b) {
    if (a.weight != b.weight) return a.weight > b.weight;
    if (a.members != b.members) return a.members == 0 || (b.members != 0 && a.members > b.members);
    // A stray cable adds a switch.
    return std::tuple(distinct(*a.cables).size(), *a.cables) <
           std::tuple(distinct(*b.cables).size(), *b.cables);
  });
  return patterns;
}

class Vote {
 public:
  Vote(std::span<const Voter> voters, std::span<const Indices> earlier, size_t switch_count)
      : voters_(voters),
        earlier_(earlier),
        group_of_(voters.size()),
        owner_of_(switch_count, kNone) {}

  // Patterns that share no switch found the groups. The rest join one unless most of their cables
  // lead elsewhere.
  void found_groups() {
    const std::vector<Pattern> patterns = patterns_of(voters_, earlier_);
    for (const Pattern& pattern : patterns) {
      if (tally(*pattern.cables).begin()->first == kNone) claim(*pattern.cables, group_count_++);
    }
    for (const Pattern& pattern : patterns) {
      if (pattern.members == 0) continue;
      const Tally votes = tally(*pattern.cables);
      const uint32_t best = std::ranges::max_element(votes, {}, &Tally::value_type::second)->first;
      claim(*pattern.cables, best == kNone ? group_count_++ : best);
    }
  }

  // Each voter goes where most of its cables go. The torn ones choose last.
  void seat_voters() {
    std::vector<size_t> widths(group_count_);
    for (const uint32_t owner : owner_of_) {
      if (owner != kNone) ++widths[owner];
    }
    std::vector<int64_t> sizes(group_count_);
    std::ranges::fill(group_of_, kNone);
    std::map<std::pair<Indices, Indices>, uint32_t> choices;  // by cables and favourites
    for (const bool breaks_ties : {false, true}) {
      for (size_t voter = 0; voter < voters_.size(); ++voter) {
        if (group_of_[voter] != kNone) continue;
        const Indices best = favourites(voters_[voter]);
        if (best.empty() || (best.size() > 1 && !breaks_ties)) continue;
        // Racks are alike, so the one that is a member short is the likelier home.
        group_of_[voter] = std::ranges::max(
            best, {}, [&](uint32_t group) { return std::pair(widths[group], -sizes[group]); });
        // Those that are cabled alike stay together.
        if (breaks_ties) {
          group_of_[voter] =
              choices.try_emplace({voters_[voter].cables, best}, group_of_[voter]).first->second;
        }
        ++sizes[group_of_[voter]];
      }
    }
  }

  // Each switch goes to the group with the most members on it. Returns whether any moved.
  bool seat_switches() {
    bool has_moved = false;
    const std::vector<Tally> users = users_of_switches();
    for (size_t at = 0; at < users.size(); ++at) {
      if (users[at].empty()) continue;
      const auto best = std::ranges::max_element(users[at], {}, [&](const auto& entry) {
        return std::pair(entry.second, entry.first == owner_of_[at]);
      });
      has_moved |= std::exchange(owner_of_[at], best->first) != best->first;
    }
    return has_moved;
  }

  // Groups are numbered anew, by their first members.
  Election result() const {
    Election result{{}, Indices(voters_.size(), kNone), Indices(owner_of_.size(), kNone)};
    Indices numbers(group_count_, kNone);
    for (uint32_t voter = 0; voter < voters_.size(); ++voter) {
      if (group_of_[voter] == kNone) continue;
      uint32_t& number = numbers[group_of_[voter]];
      if (number == kNone) {
        number = static_cast<uint32_t>(result.groups.size());
        result.groups.emplace_back();
      }
      result.groups[number].members.push_back(voter);
      result.group_of[voter] = number;
    }
    std::vector<Indices> little_used(result.groups.size());
    const std::vector<Tally> users = users_of_switches();
    for (uint32_t at = 0; at < users.size(); ++at) {
      const auto own = users[at].find(owner_of_[at]);
      if (own == users[at].end()) continue;
      const uint32_t number = result.owner_of[at] = numbers[own->first];
      Group& group = result.groups[number];
      (2 * own->second >= group.members.size() ? group.switches : little_used[number])
          .push_back(at);
    }
    for (size_t number = 0; number < little_used.size(); ++number) {
      Indices& switches = result.groups[number].switches;
      if (switches.empty()) switches = little_used[number];
      for (const uint32_t member : result.groups[number].members) {
        result.is_unanimous &= distinct(voters_[member].cables) == switches;
      }
    }
    return result;
  }

 private:
  Tally tally(const Indices& cables) const {
    Tally votes;
    for (const uint32_t at : cables) ++votes[owner_of_[at]];
    return votes;
  }

  void claim(const Indices& cables, uint32_t group) {
    for (const uint32_t at : cables) {
      if (owner_of_[at] == kNone) owner_of_[at] = group;
    }
  }

  // The groups with the most of its cables, and among those, with the most that lead home.
  Indices favourites(const Voter& voter) const {
    std::map<uint32_t, std::pair<size_t, size_t>> scores;
    std::pair<size_t, size_t> top;
    for (const uint32_t at : voter.cables) {
      auto& score = scores[owner_of_[at]];
      ++score.first;
      if (voter.earlier != kNone && std::ranges::binary_search(earlier_[voter.earlier], at)) {
        ++score.second;
      }
      top = std::max(top, score);
    }
    Indices best;
    for (const auto& [group, score] : scores) {
      if (score == top) best.push_back(group);
    }
    return best;
  }

  std::vector<Tally> users_of_switches() const {
    std::vector<Tally> users(owner_of_.size());
    for (size_t voter = 0; voter < voters_.size(); ++voter) {
      for (const uint32_t at : distinct(voters_[voter].cables)) ++users[at][group_of_[voter]];
    }
    return users;
  }

  std::span<const Voter> voters_;
  std::span<const Indices> earlier_;
  Indices group_of_;
  Indices owner_of_;
  uint32_t group_count_ = 0;
};

}  // namespace

Election hold_vote(std::span<const Voter> voters, std::span<const Indices> earlier,
                   size_t switch_count) {
  Vote vote(voters, earlier, switch_count);
  vote.found_groups();
  vote.seat_voters();
  for (int round = 0; round < kMostRounds && vote.seat_switches(); ++round) vote.seat_voters();
  return vote.result();
}

}  // namespace fabricscope::topology
