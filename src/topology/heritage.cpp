#include "topology/heritage.hpp"

#include <algorithm>
#include <map>

#include "formats/cabling/identity.hpp"
#include "topology/order.hpp"

namespace fabricscope::topology {
namespace {

using cabling::Cabling;
using cabling::NameIndex;

NameIndex index_of(const std::vector<std::string>& hosts) {
  NameIndex index;
  for (uint32_t host = 0; host < hosts.size(); ++host) index.add(hosts[host], host);
  return index;
}

bool is_forgotten(const Seat& seat, Absence absence) {
  const int64_t now = std::chrono::system_clock::to_time_t(absence.now);
  const int64_t since = seat.absent_since > 0 ? std::min(seat.absent_since, now) : now;
  return std::chrono::seconds(now - since) >= absence.forget_after;
}

}  // namespace

Heritage::Heritage(const Map& previous, Cabling& cabling, const ScaleUp& scale_up, Absence absence)
    : previous_(previous) {
  const NameIndex present = index_of(cabling.hosts);
  for (size_t host = 0; host < previous.seats.size(); ++host) {
    const std::string& name = previous.cabling.hosts[host];
    if (!present.find(name) && !is_forgotten(previous.seats[host], absence)) {
      cabling.hosts.push_back(name);
    }
  }
  put_in_order(cabling);
  find_seats(cabling, scale_up, absence);
  find_switches(cabling);
  for (const std::string& host : cabling.hosts) taken_.insert(cabling::short_name(host));
}

void Heritage::find_seats(const Cabling& cabling, const ScaleUp& scale_up, Absence absence) {
  std::vector<std::array<bool, 2>> is_heard(cabling.hosts.size());
  for (const auto& link : cabling.host_links) {
    is_heard[link.peer].at(static_cast<size_t>(link.network)) = true;
  }
  const NameIndex before = index_of(previous_.cabling.hosts);
  seats_.resize(cabling.hosts.size());
  for (size_t host = 0; host < seats_.size(); ++host) {
    const auto found = before.find(cabling.hosts[host]);
    Seat& seat = seats_[host] = found ? previous_.seats[*found] : Seat();
    Placement& placement = seat.placement;
    const auto nvlink = scale_up.find(cabling::full_name(cabling.hosts[host]));
    const bool on_scale_up = nvlink != scale_up.end();
    if (on_scale_up) placement.nvlink_domain = nvlink->second;
    const auto [on_scale_out, on_storage] = is_heard[host];
    if (is_forgotten(seat, absence)) {
      if (!on_scale_out) placement.leaf = placement.spine = placement.core = "";
      if (!on_storage) placement.storage_leaf.clear();
      if (!on_scale_up) placement.nvlink_domain.clear();
    }
    if ((on_scale_out || placement.leaf.empty()) &&
        (on_storage || placement.storage_leaf.empty()) &&
        (on_scale_up || placement.nvlink_domain.empty())) {
      seat.absent_since = 0;
    } else if (seat.absent_since <= 0) {
      seat.absent_since = std::chrono::system_clock::to_time_t(absence.now);
    }
  }
}

// By the id, and else by the name, which a replacement usually gets. To have no id tells a switch
// from namesakes that have one.
void Heritage::find_switches(const Cabling& cabling) {
  std::unordered_map<std::string, uint32_t> by_id;
  NameIndex by_name;
  NameIndex without_id;
  for (uint32_t at = 0; at < cabling.switches.size(); ++at) {
    const auto& [name, id, is_surveyed] = cabling.switches[at];
    if (!id.empty()) by_id.emplace(cabling::bare_id(id), at);
    if (id.empty()) without_id.add(name, at);
    by_name.add(name, at);
  }
  for (const auto& [name, id, is_surveyed] : previous_.cabling.switches) {
    uint32_t namesake = by_name.find(name).value_or(kNone);
    if (id.empty()) namesake = without_id.find(name).value_or(namesake);
    const auto same = by_id.find(cabling::bare_id(id));
    switch_now_.push_back(same != by_id.end() ? same->second : namesake);
  }
}

EarlierLevel Heritage::level(const Level& level) const {
  EarlierLevel earlier;
  std::unordered_map<std::string_view, uint32_t> numbers;
  const auto number_of = [&](const std::string& name) {
    const auto [entry, is_new] = numbers.emplace(name, earlier.names.size());
    if (is_new) {
      earlier.names.push_back(name);
      earlier.switches.emplace_back();
    }
    return entry->second;
  };
  for (const Seat& seat : seats_) {
    const std::string& name = seat.placement.*level.domain;
    earlier.domain_of.push_back(name.empty() ? kNone : number_of(name));
  }
  for (const Domain& domain : previous_.domains) {
    if (domain.level != level.name || !is_domain_name(domain.name)) continue;
    const uint32_t number = number_of(domain.name);
    Indices& switches = earlier.switches[number];
    for (const uint32_t was : domain.switches) {
      if (switch_now_[was] != kNone) switches.push_back(switch_now_[was]);
    }
    std::ranges::sort(switches);
  }
  return earlier;
}

std::vector<std::string> Heritage::inherit(const EarlierLevel& earlier,
                                           std::span<const Heir> heirs) {
  struct Claim {
    std::pair<size_t, size_t> overlap;
    uint32_t heir;
    uint32_t name;
  };
  std::unordered_map<uint32_t, uint32_t> earlier_owner;
  for (uint32_t name = 0; name < earlier.names.size(); ++name) {
    for (const uint32_t at : earlier.switches[name]) earlier_owner.emplace(at, name);
  }
  std::vector<Claim> claims;
  for (uint32_t heir = 0; heir < heirs.size(); ++heir) {
    std::map<uint32_t, std::pair<size_t, size_t>> overlaps;
    for (const uint32_t host : heirs[heir].hosts) ++overlaps[earlier.domain_of[host]].first;
    for (const uint32_t at : heirs[heir].switches) {
      if (const auto was = earlier_owner.find(at); was != earlier_owner.end()) {
        ++overlaps[was->second].second;
      }
    }
    overlaps.erase(kNone);
    for (const auto& [name, overlap] : overlaps) claims.push_back({overlap, heir, name});
  }
  std::ranges::sort(claims, [](const Claim& a, const Claim& b) {
    return std::tie(b.overlap, a.heir, a.name) < std::tie(a.overlap, b.heir, b.name);
  });

  std::vector<std::string> names(heirs.size());
  std::vector<bool> is_given(earlier.names.size());
  for (const auto& [overlap, heir, name] : claims) {
    if (is_given[name] || !names[heir].empty()) continue;
    is_given[name] = true;
    names[heir] = earlier.names[name];
  }
  return names;
}

std::string Heritage::reserve(const std::string& name) {
  std::string free = name;
  for (int number = 2; !taken_.insert(cabling::full_name(free)).second; ++number) {
    const std::string suffix = fmt::format("-{}", number);
    free = slug(name, kMaxLabelBytes - suffix.size()) + suffix;
  }
  return free;
}

}  // namespace fabricscope::topology
