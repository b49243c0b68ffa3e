// What each owner holds on one device.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "owners/resolver.hpp"
#include "sys/rdma_netlink.hpp"

namespace fabricscope::owners {

struct Holding {
  uint64_t contexts = 0;
  uint64_t regions = 0;
  uint64_t bytes = 0;
  std::map<std::string_view, uint64_t> queue_pairs;  // by state

  void add(const Holding& more);
};

// What the censuses of one adapter share in a round.
struct Round {
  Resolver& resolver;
  uint64_t max_owners;
  bool may_query;         // else the queue pairs of an earlier round stand
  uint64_t queries_left;  // in this round
  std::vector<Error> failed_lookups{};
};

class Census {
 public:
  void take(sys::rdma::Netlink& netlink, const sys::rdma::Device& device, Round& round);
  void emit(const std::string& device, Batch& batch) const;

 private:
  using ByCreator = std::map<sys::rdma::Creator, Holding>;

  Result<void> count(sys::rdma::Netlink& netlink, const sys::rdma::Device& device, Round& round);
  void credit(const ByCreator& holdings, Duration seen, bool is_fresh, Round& round);
  void fold(uint64_t max_owners);

  std::map<Owner, Holding> owners_;
  size_t folded_ = 0;
  Result<void> outcome_;

  Result<ByCreator> queue_pairs_ = ByCreator();
  Duration queue_pairs_seen_{};
};

}  // namespace fabricscope::owners
