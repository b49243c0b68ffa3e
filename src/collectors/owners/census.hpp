// What each owner holds on one device.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "collectors/owners/addresses.hpp"
#include "collectors/owners/tenures.hpp"
#include "owners/resolver.hpp"
#include "sys/rdma_netlink.hpp"

namespace fabricscope::owners {

struct Holding {
  uint64_t contexts = 0;
  uint64_t regions = 0;
  uint64_t bytes = 0;
  std::map<std::string_view, uint64_t> queue_pairs;  // by state
  bool is_connected = false;                         // one of those has a peer

  void add(const Holding& more);
};

// What the censuses of one adapter share in a round.
struct Round {
  Resolver& resolver;
  uint64_t max_owners;
  bool may_query;         // else the queue pairs of an earlier round stand
  uint64_t queries_left;  // in this round
  Namespaces namespaces;
  std::vector<Error> failed_lookups{};
  std::map<std::string, std::vector<Held>> held{};  // by device
};

class Census {
 public:
  // Returns the queue pairs that can send or receive, if this round may ask for them.
  std::vector<Held> take(sys::rdma::Netlink& netlink, const sys::rdma::Device& device,
                         Round& round);
  void emit(const std::string& device, Batch& batch) const;

  const Users& users() const { return users_; }

 private:
  using ByCreator = std::map<sys::rdma::Creator, Holding>;

  Result<void> count(sys::rdma::Netlink& netlink, const sys::rdma::Device& device, Round& round,
                     std::vector<Held>& held);
  void credit(const ByCreator& holdings, Duration seen, bool is_fresh, Round& round);
  void fold(uint64_t max_owners);

  std::map<Owner, Holding> owners_;
  Users users_;
  size_t folded_ = 0;
  Result<void> outcome_;

  Result<ByCreator> queue_pairs_ = ByCreator();
  Duration queue_pairs_seen_{};
};

}  // namespace fabricscope::owners
