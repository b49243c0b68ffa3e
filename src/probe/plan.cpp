#include "probe/plan.hpp"

namespace fabricscope::probe {

Plan::Basis Plan::Basis::of(std::span<const Rail> rails, const Settings& settings) {
  Basis basis{{}, settings.get(kPeers), settings.get(kMaxPeers)};
  for (const Rail& rail : rails) basis.rails.emplace_back(rail.device, rail.subnet);
  return basis;
}

void Plan::follow(std::span<const Rail> rails, const Settings& settings) {
  Basis wanted = Basis::of(rails, settings);
  if (wanted == basis) return;
  *this = {std::move(wanted)};

  std::map<size_t, std::set<std::pair<size_t, Address>>> shuffled;
  TextList strays;
  for (const std::string& text : basis.listed) {
    const Peer peer = *Peer::parse(text);
    if (is_own(peer, rails)) continue;
    const auto chosen = rails_toward(peer, rails);
    if (chosen.empty()) strays.push_back(text);
    for (const Rail* rail : chosen) {
      const size_t lot = std::hash<std::string>()(rail->address().text() + peer.address.text());
      left_out += shuffled[rail - rails.data()].emplace(lot, peer.address).second ? 1 : 0;
    }
  }
  for (uint64_t room = basis.most_pairs; room > 0 && left_out > 0;) {
    for (auto& [rail, waiting] : shuffled) {
      if (room == 0 || waiting.empty()) continue;
      peers[rail].insert(waiting.extract(waiting.begin()).value().second);
      --room;
      --left_out;
    }
  }
  if (strays.empty()) return;
  problem = failure(Cause::missing, "no rail can probe {}{}", strays.front(),
                    strays.size() > 1 ? fmt::format(", nor {} more", strays.size() - 1) : "");
}

}  // namespace fabricscope::probe
