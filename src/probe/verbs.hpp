// Owners of libibverbs' objects, and the steps that both kinds of queue pair take.
#pragma once

#include <infiniband/verbs.h>

#include <cstdlib>
#include <memory>
#include <span>

#include "probe/rail.hpp"
#include "probe/route.hpp"

namespace fabricscope::probe::verbs {

template <auto destroy>
struct Destroy {
  void operator()(auto* object) const { destroy(object); }
};

using Channel = std::unique_ptr<ibv_comp_channel, Destroy<ibv_destroy_comp_channel>>;
using CompletionQueue = std::unique_ptr<ibv_cq, Destroy<ibv_destroy_cq>>;
using QueuePair = std::unique_ptr<ibv_qp, Destroy<ibv_destroy_qp>>;
// Shared, because address handles outlive whoever made them. It keeps its device open.
using Domain = std::shared_ptr<ibv_pd>;

// Takes what a call returned: 0, or an errno.
Result<void> check(int returned, std::string_view what);

// Takes what a call returned: an object, or null with errno set.
template <class Owner>
Result<Owner> adopt(typename Owner::pointer made, std::string_view what) {
  if (made == nullptr) return check(errno != 0 ? errno : EIO, what).error();
  return Owner(made);
}

class Devices {
 public:
  Devices();

  // `opened` again, if that is still the device of this name.
  Result<std::shared_ptr<ibv_context>> open(const std::string& name,
                                            std::shared_ptr<ibv_context> opened) const;

 private:
  int count_ = 0;
  std::unique_ptr<ibv_device*, Destroy<ibv_free_device_list>> list_;
};

// The kernel keeps each of a device's events until it is read.
void discard_events(ibv_context& context);

// Zeroed pages that the adapter can reach.
class Memory {
 public:
  // A peer that may write here knows the first byte as address 0.
  static Result<Memory> pin(const Domain& domain, size_t bytes, bool peer_writes = false);

  std::span<uint8_t> bytes() const { return {pages_.get(), region_->length}; }
  ibv_sge part(size_t offset, size_t length) const;
  uint32_t remote_key() const { return region_->rkey; }

 private:
  std::unique_ptr<uint8_t, Destroy<free>> pages_;
  std::unique_ptr<ibv_mr, Destroy<ibv_dereg_mr>> region_;
};

Result<Domain> make_domain(const Rail& rail);
Result<void> modify(const QueuePair& pair, ibv_qp_attr attributes, int mask);
ibv_ah_attr address_vector(const Rail& rail, const Route& route, uint32_t flow_label);

}  // namespace fabricscope::probe::verbs
