#include "probe/verbs.hpp"

#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

namespace fabricscope::probe::verbs {

Result<void> check(int returned, std::string_view what) {
  if (returned == 0) return {};
  Error error = system_failure(std::abs(returned), what);
  rlimit locked{};
  if (returned == ENOMEM && getrlimit(RLIMIT_MEMLOCK, &locked) == 0 &&
      locked.rlim_cur != RLIM_INFINITY) {
    error.message +=
        fmt::format("; raise the limit on locked memory, which is {} KiB", locked.rlim_cur >> 10);
  }
  return error;
}

Devices::Devices() : list_(ibv_get_device_list(&count_)) {}

Result<std::shared_ptr<ibv_context>> Devices::open(const std::string& name,
                                                   std::shared_ptr<ibv_context> opened) const {
  constexpr std::string_view kCure =
      "probes need /dev/infiniband/uverbs*, which systemd/probe.conf gives to the unit";
  for (ibv_device* device : std::span(list_.get(), list_ ? count_ : 0)) {
    if (name != ibv_get_device_name(device)) continue;
    if (opened && opened->device == device) return opened;
    ibv_context* context = ibv_open_device(device);
    if (context != nullptr) return std::shared_ptr<ibv_context>(context, ibv_close_device);
    const Error error = system_failure(errno, "opening it");
    return error.cause == Cause::limit ? error
                                       : failure(Cause::denied, "{}; {}", error.message, kCure);
  }
  return failure(Cause::denied, "libibverbs does not list it; {}, and a provider for its driver",
                 kCure);
}

void discard_events(ibv_context& context) {
  pollfd waiting{context.async_fd, POLLIN};
  ibv_async_event event{};
  while (poll(&waiting, 1, 0) > 0 && ibv_get_async_event(&context, &event) == 0) {
    ibv_ack_async_event(&event);
  }
}

Result<Memory> Memory::pin(const Domain& domain, size_t bytes, bool peer_writes) {
  const auto page = static_cast<size_t>(getpagesize());
  const size_t length = (bytes + page - 1) / page * page;
  Memory memory;
  memory.pages_ = TRY(
      adopt<decltype(pages_)>(static_cast<uint8_t*>(std::aligned_alloc(page, length)), "a buffer"));
  uint8_t* const start = memory.pages_.get();
  std::fill_n(start, length, 0);
  const unsigned access = IBV_ACCESS_LOCAL_WRITE | (peer_writes ? IBV_ACCESS_REMOTE_WRITE : 0);
  const uint64_t known_as = peer_writes ? 0 : reinterpret_cast<uintptr_t>(start);
  memory.region_ = TRY(adopt<decltype(region_)>(
      ibv_reg_mr_iova2(domain.get(), start, length, known_as, access), "registering memory"));
  return memory;
}

ibv_sge Memory::part(size_t offset, size_t length) const {
  return {reinterpret_cast<uintptr_t>(pages_.get() + offset), static_cast<uint32_t>(length),
          region_->lkey};
}

Result<Domain> make_domain(const Rail& rail) {
  ibv_pd* made = ibv_alloc_pd(rail.context.get());
  if (made == nullptr) return system_failure(errno, "a protection domain");
  return Domain(made, [context = rail.context](ibv_pd* domain) { ibv_dealloc_pd(domain); });
}

Result<void> modify(const QueuePair& pair, ibv_qp_attr attributes, int mask) {
  return check(ibv_modify_qp(pair.get(), &attributes, mask | IBV_QP_STATE),
               "starting a queue pair");
}

ibv_ah_attr address_vector(const Rail& rail, const Route& route, uint32_t flow_label) {
  const Message& theirs = route.introduction;
  ibv_ah_attr vector{.grh = {.flow_label = flow_label,
                             .sgid_index = rail.gid_index,
                             .hop_limit = 64,
                             .traffic_class = theirs.traffic_class},
                     .dlid = rail.infiniband ? theirs.lid : uint16_t{0},
                     .sl = theirs.service_level,
                     .is_global = rail.needs_route_header,
                     .port_num = rail.port_number};
  std::ranges::copy(rail.infiniband ? theirs.gid : gid_of(route.address), vector.grh.dgid.raw);
  return vector;
}

}  // namespace fabricscope::probe::verbs
