#include "collectors/sflow/drop_table.hpp"

#include "collectors/sflow/names.hpp"
#include "formats/drop_reasons.hpp"

namespace fabricscope::sflow {

// Past the limit a drop loses its port, and then its switch. It keeps its reason: those are few.
Drops& DropTable::at(std::string_view switch_name, std::string_view port, uint32_t reason,
                     Instant now) {
  const Place place{switch_name, port, canonical_drop_reason(reason)};
  auto found = entries_.find(place);
  if (found == entries_.end()) {
    if (port != kOther) {
      if (!reason_quota.admit()) return at(switch_name, kOther, reason, now);
    } else if (switch_name != kOther && folded_ >= kMostFolded) {
      return at(kOther, kOther, reason, now);
    } else {
      ++folded_;
    }
    found = entries_.emplace(place, Drops()).first;
  }
  found->second.heard = now;
  return found->second;
}

void DropTable::keep(std::string_view switch_name, std::string_view port, Instant heard) {
  const auto end = entries_.upper_bound(Place{switch_name, port, UINT32_MAX});
  for (auto each = entries_.lower_bound(Place{switch_name, port, 0}); each != end; ++each) {
    each->second.heard = std::max(each->second.heard, heard);
  }
}

void DropTable::forget_before(Instant oldest) {
  std::erase_if(entries_, [&](const auto& entry) { return entry.second.heard < oldest; });
  folded_ = reason_quota.used = flow_quota.used = 0;
  for (auto& [key, drops] : entries_) {
    ++(std::get<1>(key) == kOther ? folded_ : reason_quota.used);
    drops.flows.forget_before(oldest);
    flow_quota.used += drops.flows.size();
  }
}

}  // namespace fabricscope::sflow
