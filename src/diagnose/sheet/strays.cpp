#include "diagnose/sheet/strays.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "formats/cabling/identity.hpp"

namespace fabricscope::diagnose::sheet {
namespace {

constexpr size_t kMostNamed = 8;
// Bounds the search where a sheet has no switch ports, and thousands of rows fit alike.
constexpr size_t kMostCandidates = 256;

using Ring = std::vector<const Stray*>;

// Things by the far end that their row expects.
template <class T>
class ByFarEnd {
 public:
  void add(const Row& row, const T& thing) {
    if (!row.far.is_named()) return;
    auto& list = things_[key_of(row.far)];
    if (list.size() < kMostCandidates) list.emplace_back(&row, &thing);
  }

  std::vector<const T*> expecting(const Heard& heard) const {
    std::vector<const T*> found;
    for (const std::string& machine : {std::string(heard.machine), cabling::bare_id(heard.id)}) {
      const std::string_view alias = heard.port_id.substr(0, heard.port_id.find('('));
      for (const std::string_view port : {heard.port, alias, std::string_view()}) {
        const auto list = things_.find(key_of(machine, port));
        if (list == things_.end()) continue;
        for (const auto& [row, thing] : list->second) {
          if (is_that_machine(row->far, heard) && is_that_port(row->far, heard))
            found.push_back(thing);
        }
        if (!found.empty()) return found;
      }
    }
    return found;
  }

 private:
  std::unordered_map<std::string, std::vector<std::pair<const Row*, const T*>>> things_;
};

bool has_cable_of(const Stray& stray, const Stray& other) {
  return is_that_machine(other.row->far, stray.heard) && is_that_port(other.row->far, stray.heard);
}

// Each stray of a ring has the cable that the next one should have.
class Rings {
 public:
  explicit Rings(std::span<const Stray> strays) : strays_(strays), is_met_(strays.size()) {
    for (const Stray& stray : strays) index_.add(*stray.row, stray);
  }

  std::vector<Ring> find() {
    for (const Stray& first : strays_) {
      if (!is_met(first)) follow(first);
    }
    return std::move(rings_);
  }

 private:
  bool is_met(const Stray& stray) const { return is_met_[&stray - strays_.data()]; }

  void follow(const Stray& first) {
    Ring path;
    for (const Stray* at = &first; at != nullptr; at = next_after(*at, first)) {
      is_met_[at - strays_.data()] = true;
      path.push_back(at);
      if (at != &first && has_cable_of(*at, first)) return rings_.push_back(std::move(path));
    }
    for (const Stray* alone : path) rings_.push_back({alone});
  }

  // Where several fit, the one that closes the ring, and then one on the same node.
  const Stray* next_after(const Stray& stray, const Stray& first) const {
    std::vector<const Stray*> free = index_.expecting(stray.heard);
    std::erase_if(free, [this](const Stray* other) { return is_met(*other); });
    const auto best = std::ranges::max_element(free, {}, [&](const Stray* other) {
      return std::pair(has_cable_of(*other, first), other->node == stray.node);
    });
    return best == free.end() ? nullptr : *best;
  }

  std::span<const Stray> strays_;
  std::vector<bool> is_met_;
  ByFarEnd<Stray> index_;
  std::vector<Ring> rings_;
};

std::string name_of(const Stray& stray) {
  return title_of({stray.node, port_name(stray.place)});
}

std::string what_is_wrong(const Stray& stray) {
  const End& expected = stray.row->far;
  // Two switches of one name are told apart by their ids.
  const bool needs_ids = cabling::is_same_machine(expected.machine, stray.heard.machine) &&
                         !is_that_machine(expected, stray.heard);
  const auto title = [needs_ids](const End& end) {
    return needs_ids ? fmt::format("{} of {}", title_of(end), end.id) : title_of(end);
  };
  return fmt::format("{} leads to {}, not {} ({})", name_of(stray), title(stray.heard),
                     title(expected), source_of(*stray.row));
}

// On the right switch, traffic mostly goes where it would have gone.
Finding finding_of(const char* check, const Ring& ring) {
  const Stray& first = *ring.front();
  const bool is_on_its_switch = std::ranges::all_of(
      ring, [](const Stray* stray) { return is_that_machine(stray->row->far, stray->heard); });
  Finding finding{check, is_on_its_switch ? Severity::warning : Severity::critical, first.place};
  finding.cable = {std::string(first.heard.machine),
                   std::string(first.heard.port),
                   {},
                   std::string(first.row->label)};
  finding.node = first.node;
  return finding;
}

std::string listed(std::vector<std::string> parts, size_t count, std::string_view separator) {
  if (count > parts.size()) parts.push_back(fmt::format("and {} more", count - parts.size()));
  return fmt::format("{}", fmt::join(parts, separator));
}

Finding swapped(const Ring& ring) {
  Finding finding = finding_of("swapped_cables", ring);
  std::vector<std::string> wrongs;
  std::vector<std::string> moves;
  for (size_t at = 0; at < ring.size(); ++at) {
    if (at > 0 && ring[at]->node.empty()) finding.also_at.push_back(ring[at]->place);
    if (at >= kMostNamed) continue;
    wrongs.push_back(what_is_wrong(*ring[at]));
    moves.push_back(
        fmt::format("from {} to {}", name_of(*ring[at]), name_of(*ring[(at + 1) % ring.size()])));
  }
  const std::string all = listed(wrongs, ring.size(), "; ");
  if (ring.size() > 2) {
    finding.evidence = fmt::format("{} cables are in each other's places: {}", ring.size(), all);
    finding.next = fmt::format("Move each cable on: {}.", listed(moves, ring.size(), ", "));
    return finding;
  }
  finding.evidence = "Two cables are swapped: " + all;
  finding.next = fmt::format(
      "Swap the cables at {} and {}; or, if those are in their right places, at {} and {}.",
      name_of(*ring[0]), name_of(*ring[1]), title_of(ring[0]->heard), title_of(ring[1]->heard));
  return finding;
}

Finding miswired(const Stray& stray, const ByFarEnd<Row>& owners) {
  Finding finding = finding_of("miswired", {&stray});
  finding.evidence = what_is_wrong(stray);
  finding.next = fmt::format("Move the cable's far end to {}, or correct the sheet.",
                             title_of(stray.row->far));
  const std::vector<const Row*> rows = owners.expecting(stray.heard);
  if (rows.empty() || rows[0]->far.port.empty()) return finding;
  const std::string owner = title_of({rows[0]->near.machine, rows[0]->port()});
  finding.evidence +=
      fmt::format("; the sheet gives that port to {} ({})", owner, source_of(*rows[0]));
  finding.next = fmt::format(
      "See whether its cable is swapped with that of {}. If not, move its far end to {}.", owner,
      title_of(stray.row->far));
  return finding;
}

}  // namespace

std::vector<Finding> explain_strays(std::span<const Stray> strays, std::span<const Row> rows,
                                    std::span<const Row> more_rows) {
  const std::vector<Ring> rings = Rings(strays).find();
  ByFarEnd<Row> owners;
  if (std::ranges::count(rings, 1U, &Ring::size) > 0) {
    for (const std::span<const Row> list : {rows, more_rows}) {
      for (const Row& row : list) owners.add(row, row);
    }
  }
  std::vector<Finding> findings;
  findings.reserve(rings.size());
  for (const Ring& ring : rings) {
    findings.push_back(ring.size() == 1 ? miswired(*ring[0], owners) : swapped(ring));
  }
  return findings;
}

}  // namespace fabricscope::diagnose::sheet
