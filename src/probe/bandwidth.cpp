#include "probe/bandwidth.hpp"

#include <bit>
#include <thread>

namespace fabricscope::probe {
namespace {

constexpr size_t kBufferBytes = 256 << 10;
constexpr uint32_t kDepth = 256;
// A full queue lasts 1.3 ms at 400 Gbit/s.
constexpr Duration kNap = 200us;
// Time that was lost to a stall is not made up for beyond this.
constexpr Duration kMostCatchUp = 20ms;

}  // namespace

Result<std::unique_ptr<Connection>> Connection::open(const Rail& rail, End end) {
  const bool is_target = end == End::target;
  auto made = std::make_unique<Connection>();
  made->rail_ = rail;
  made->domain_ = TRY(verbs::make_domain(rail));
  made->memory_ = TRY(verbs::Memory::pin(made->domain_, kBufferBytes, is_target));
  made->completions_ = TRY(verbs::adopt<verbs::CompletionQueue>(
      ibv_create_cq(rail.context.get(), kDepth, nullptr, nullptr, 0), "a completion queue"));
  ibv_qp_init_attr wanted{.send_cq = made->completions_.get(),
                          .recv_cq = made->completions_.get(),
                          .cap = {is_target ? 1 : kDepth, 1, 1, 1},
                          .qp_type = IBV_QPT_RC,
                          .sq_sig_all = 1};
  made->pair_ = TRY(
      verbs::adopt<verbs::QueuePair>(ibv_create_qp(made->domain_.get(), &wanted), "a queue pair"));
  // Reads are never allowed: their answers would be larger than their requests.
  TRY(verbs::modify(made->pair_,
                    {.qp_state = IBV_QPS_INIT,
                     .qp_access_flags = is_target ? unsigned{IBV_ACCESS_REMOTE_WRITE} : 0,
                     .port_num = rail.port_number},
                    IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS));
  return made;
}

Result<void> Connection::connect(const Route& route) {
  const unsigned mtu = std::min(rail_.mtu, route.introduction.mtu);
  TRY(verbs::modify(pair_,
                    {.qp_state = IBV_QPS_RTR,
                     .path_mtu = static_cast<ibv_mtu>(std::countr_zero(mtu / 128)),
                     .dest_qp_num = route.introduction.queue_pair,
                     .ah_attr = verbs::address_vector(rail_, route, 0),
                     .min_rnr_timer = 12},
                    IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                        IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER));
  return verbs::modify(pair_, {.qp_state = IBV_QPS_RTS, .timeout = 17, .retry_cnt = 7},  // 0.5 s
                       IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                           IBV_QP_MAX_QP_RD_ATOMIC);
}

Result<double> Connection::write(uint32_t key, uint32_t cap_megabits_per_second,
                                 Duration duration) {
  const double bytes_per_second = cap_megabits_per_second * 1e6 / 8;
  const size_t size = std::clamp<size_t>(cap_megabits_per_second * size_t{125}, 1024, kBufferBytes);
  const auto gap = std::chrono::ceil<Duration>(static_cast<double>(size) / bytes_per_second * 1s);
  ibv_sge part = memory_.part(0, size);
  ibv_send_wr request{.sg_list = &part, .num_sge = 1, .opcode = IBV_WR_RDMA_WRITE};
  request.wr.rdma = {0, key};

  uint64_t posted = 0;
  uint64_t completed = 0;
  const Instant start = Instant::clock::now();
  Instant due = start + gap;
  for (Instant now = start; now < start + duration; now = Instant::clock::now()) {
    due = std::max(due, now - kMostCatchUp);
    for (; due <= now && posted - completed < kDepth; ++posted, due += gap) {
      ibv_send_wr* refused = nullptr;
      TRY(verbs::check(ibv_post_send(pair_.get(), &request, &refused), "posting a write"));
    }
    std::this_thread::sleep_for(std::max(kNap, due - now));
    for (ibv_wc completion{}; ibv_poll_cq(completions_.get(), 1, &completion) == 1; ++completed) {
      if (completion.status == IBV_WC_SUCCESS) continue;
      return failure(Cause::failed, "a write failed: {}", ibv_wc_status_str(completion.status));
    }
  }
  return static_cast<double>(completed * size) * 8e-6 / seconds(Instant::clock::now() - start);
}

}  // namespace fabricscope::probe
