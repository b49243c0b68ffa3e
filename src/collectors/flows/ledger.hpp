// The series: flows summed by owner, device, peer and operation, within limits.
#pragma once

#include <map>
#include <string>

#include "collectors/flows/flow.hpp"
#include "fabricscope/batch.hpp"

namespace fabricscope::flows {

class Ledger {
 public:
  struct Limits {
    size_t owners;  // an owner counts once for each device that it uses
    size_t peers;   // likewise, and once for each owner
    Duration linger;
  };

  // Adds what is recent in each flow. A series that no flow has kept for `linger` goes.
  void enter(const std::vector<const Flow*>& flows, Instant now, const Limits& limits);
  void describe(Batch& batch) const;

  // Whether the owner has series of its own.
  bool has(const owners::Owner& owner) const;

 private:
  using ByOperation = std::map<std::string_view, Traffic>;

  struct Peer {
    ByOperation traffic;
    Duration active{};
    WallTime last_active;
    Instant kept_at;
  };

  struct Account {
    std::map<std::string, Peer> peers;
    ByOperation traffic;  // of peers that have gone, too
    double estimated_bytes = 0;
  };

  Account& account_for(const Flow& flow, const Limits& limits);
  Peer& peer_for(const Flow& flow, Account& account, const Limits& limits);
  void expire(Instant before);

  std::map<std::pair<owners::Owner, std::string>, Account> accounts_;  // by owner and device
  size_t named_peers_ = 0;
};

}  // namespace fabricscope::flows
