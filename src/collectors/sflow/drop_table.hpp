// Counts of drops, under the labels that their switch and port had at the time. A series of drops
// is born with its first ones, so rules count a new series whole: one that moved to a new name with
// its count would have those drops counted twice.
#pragma once

#include <map>
#include <string>
#include <tuple>

#include "collectors/sflow/flows.hpp"

namespace fabricscope::sflow {

// Of one port and one reason.
struct Drops {
  Instant heard;
  uint64_t notified = 0;
  uint64_t sampled = 0;
  Flows flows;
};

class DropTable {
 public:
  Drops& at(std::string_view switch_name, std::string_view port, uint32_t reason, Instant now);

  // A port's series last as long as it is heard of under that name, with or without more drops.
  void keep(std::string_view switch_name, std::string_view port, Instant heard);
  void forget_before(Instant oldest);

  // Calls `visit` with a switch, a port, a canonical reason and their drops.
  void for_each(const auto& visit) {
    for (auto& [key, drops] : entries_) {
      const auto& [switch_name, port, reason] = key;
      visit(switch_name, port, reason, drops);
    }
  }

  Quota reason_quota{"drop_reasons"};
  Quota flow_quota{"drop_flows"};

 private:
  using Place = std::tuple<std::string_view, std::string_view, uint32_t>;

  // A switch can take any number of names in turn, so even what is folded needs a limit.
  static constexpr uint64_t kMostFolded = 8192;

  std::map<std::tuple<std::string, std::string, uint32_t>, Drops, std::less<>> entries_;
  uint64_t folded_ = 0;
};

}  // namespace fabricscope::sflow
