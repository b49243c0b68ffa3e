#include "collectors/neighbors/table.hpp"

#include <algorithm>

namespace fabricscope::neighbors {

void Table::receive(lldp::Bytes frame, Instant now, size_t room) {
  auto said = lldp::decode(frame);
  last_sign_ = said ? Silence::stopped : Silence::malformed;
  if (!said) {
    ++counts_.malformed;
    return;
  }
  std::erase_if(entries_, [&](const Entry& entry) { return entry.expires <= now; });

  const Instant expires = now + std::chrono::seconds(said->seconds_to_live);
  const auto known = std::ranges::find_if(
      entries_, [&](const Entry& entry) { return entry.neighbor.said.is_from_same_port(*said); });
  if (known != entries_.end()) {
    if (known->neighbor.said != *said) known->neighbor = {*std::move(said), now, "listener"};
    known->expires = expires;
  } else if (expires > now) {
    if (entries_.size() >= room) full_until_ = std::min(expires, now + kPatience);
    if (!make_room_for(*said, room)) {
      ++counts_.over_limit;
      return;
    }
    entries_.push_back({{*std::move(said), now, "listener"}, expires});
  }
  ++counts_.accepted;
}

// Those that were first stay, so a flood of made-up neighbours cannot push the real one out. But
// guests on a port's virtual functions, which speak LLDP too, must not keep the switch out.
bool Table::make_room_for(const lldp::Advertisement& said, size_t room) {
  if (entries_.size() < room) return true;
  const auto host = std::ranges::find_if(
      entries_, [](const Entry& entry) { return !entry.neighbor.said.is_switch(); });
  if (!said.is_switch() || host == entries_.end()) return false;
  entries_.erase(host);
  return true;
}

void Table::start_over(Instant now) {
  entries_.clear();
  listening_since_ = now;
  full_until_.reset();
  last_sign_.reset();
}

Hearing Table::hearing(Instant now) const {
  const Silence by_time = now - listening_since_ < kPatience ? Silence::waiting : Silence::not_sent;
  Hearing hearing{.silence = last_sign_.value_or(by_time), .has_more = full_until_ > now};
  for (const Entry& entry : entries_) {
    if (entry.expires > now) hearing.neighbors.push_back(entry.neighbor);
  }
  return hearing;
}

}  // namespace fabricscope::neighbors
