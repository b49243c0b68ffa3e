#include "probe/datagrams.hpp"

#include <fcntl.h>

#include <algorithm>
#include <bit>

namespace fabricscope::probe {
namespace {

constexpr uint32_t kQueueKey = 0x46535052;  // without the top bit, which takes a privilege
constexpr size_t kLargestMtu = 4096;
constexpr size_t kRouteHeaderBytes = 40;  // before each datagram that is received

// Padding is sent from one page of zeros and received into one page that nobody reads, so a slot
// holds only a message, and hundreds of them take little locked memory.
constexpr size_t kZerosAt = 0;
constexpr size_t kSinkAt = kLargestMtu;
constexpr size_t kArrivalsAt = 2 * kLargestMtu;
constexpr size_t kArrivalBytes = kRouteHeaderBytes + Message::kBytes;

struct SendId {
  uint16_t path;
  uint16_t restarts;
  uint32_t number;
};

}  // namespace

uint32_t Datagrams::Path::flow_label() const {
  const uint32_t hash = pair->qp_num * 0x61c88647U >> 18;  // the kernel's hash_32(number, 14)
  return hash != 0 ? hash : 0x4001;  // which folds to 0, whereas 0 asks for a random port
}

Result<Datagrams> Datagrams::open(const Rail& rail, size_t paths, size_t depth) {
  if (rail.infiniband) paths = 1;  // its switches route by destination alone
  Datagrams made;
  made.rail_ = rail;
  made.depth_ = depth;
  made.ring_size_ = std::bit_ceil(std::max<size_t>(32, depth / paths));
  made.domain_ = TRY(verbs::make_domain(rail));
  made.memory_ = TRY(verbs::Memory::pin(made.domain_, made.departure_offset(paths, 0)));
  made.channel_ = TRY(verbs::adopt<verbs::Channel>(ibv_create_comp_channel(rail.context.get()),
                                                   "a completion channel"));
  fcntl(made.channel_->fd, F_SETFL, O_NONBLOCK);
  const auto make_queue = [&](size_t entries) {
    return verbs::adopt<verbs::CompletionQueue>(
        ibv_create_cq(rail.context.get(), static_cast<int>(entries), nullptr, made.channel_.get(),
                      0),
        "a completion queue");
  };
  made.arrivals_ = TRY(make_queue(depth));
  made.departures_ = TRY(make_queue(2 * paths * made.ring_size_));  // a restart posts again
  made.receiver_ = TRY(made.make_pair(1, depth));
  for (size_t slot = 0; slot < depth; ++slot) TRY(made.post_receive(slot));
  for (size_t path = 0; path < paths; ++path) {
    made.paths_.push_back(
        {TRY(made.make_pair(made.ring_size_, 1)), std::vector<Departure>(made.ring_size_)});
  }
  TRY(made.ask_for_events(made.departures_.get()));
  TRY(made.ask_for_events(made.arrivals_.get()));
  return made;
}

// Of sends, only one that fails is worth waking for.
Result<void> Datagrams::ask_for_events(ibv_cq* queue) const {
  const bool only_failures = queue == departures_.get() && !sends_have_failed_;
  return verbs::check(ibv_req_notify_cq(queue, only_failures ? 1 : 0), "asking for events");
}

Result<verbs::QueuePair> Datagrams::make_pair(size_t sends, size_t receives) const {
  ibv_qp_init_attr wanted{
      .send_cq = departures_.get(),
      .recv_cq = arrivals_.get(),
      .cap = {static_cast<uint32_t>(sends), static_cast<uint32_t>(receives), 2, 2},
      .qp_type = IBV_QPT_UD,
      .sq_sig_all = 1};
  auto pair =
      TRY(verbs::adopt<verbs::QueuePair>(ibv_create_qp(domain_.get(), &wanted), "a queue pair"));
  TRY(start(pair));
  return pair;
}

Result<void> Datagrams::start(const verbs::QueuePair& pair) const {
  TRY(verbs::modify(pair,
                    {.qp_state = IBV_QPS_INIT, .qkey = kQueueKey, .port_num = rail_.port_number},
                    IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY));
  TRY(verbs::modify(pair, {.qp_state = IBV_QPS_RTR}, 0));
  return verbs::modify(pair, {.qp_state = IBV_QPS_RTS}, IBV_QP_SQ_PSN);
}

std::optional<uint16_t> Datagrams::source_port(size_t path) const {
  if (!rail_.source_port_is_known) return std::nullopt;
  return ibv_flow_label_to_udp_sport(paths_[path].flow_label());
}

size_t Datagrams::departure_offset(size_t path, uint32_t number) const {
  return kArrivalsAt + depth_ * kArrivalBytes +
         (path * ring_size_ + number % ring_size_) * Message::kBytes;
}

Result<void> Datagrams::post_receive(size_t slot) const {
  std::array parts{memory_.part(kArrivalsAt + slot * kArrivalBytes, kArrivalBytes),
                   memory_.part(kSinkAt, kLargestMtu)};
  ibv_recv_wr request{.wr_id = slot, .sg_list = parts.data(), .num_sge = 2};
  ibv_recv_wr* refused = nullptr;
  return verbs::check(ibv_post_recv(receiver_.get(), &request, &refused), "posting a receive");
}

Result<void> Datagrams::post_send(size_t path, uint32_t number) const {
  const Departure& departure = paths_[path].ring[number % ring_size_];
  std::array parts{memory_.part(departure_offset(path, number), Message::kBytes),
                   memory_.part(kZerosAt, departure.size - Message::kBytes)};
  const SendId id{static_cast<uint16_t>(path), paths_[path].restarts, number};
  ibv_send_wr request{.wr_id = std::bit_cast<uint64_t>(id),
                      .sg_list = parts.data(),
                      .num_sge = departure.size > Message::kBytes ? 2 : 1,
                      .opcode = IBV_WR_SEND};
  request.wr.ud = {departure.handle.get(), departure.queue_pair, kQueueKey};
  ibv_send_wr* refused = nullptr;
  return verbs::check(ibv_post_send(paths_[path].pair.get(), &request, &refused), "posting a send");
}

// All paths at once, while the peer is known to be there: if it is not, each waits a second for
// ARP.
Result<void> Datagrams::resolve(Route& route) const {
  std::vector<std::shared_ptr<ibv_ah>> handles;
  for (const Path& path : paths_) {
    ibv_ah_attr vector = verbs::address_vector(rail_, route, path.flow_label());
    ibv_ah* made = ibv_create_ah(domain_.get(), &vector);
    if (made == nullptr) return system_failure(errno, "resolving " + route.address.text());
    handles.emplace_back(made, [domain = domain_](ibv_ah* handle) { ibv_destroy_ah(handle); });
  }
  route.handles = std::move(handles);
  return {};
}

Result<void> Datagrams::send(Route& route, size_t path, const Message& message, size_t size) {
  TRY(reap_sends());
  Path& way = paths_.at(path);
  if (way.posted - way.completed == ring_size_) {
    return failure(Cause::limit, "the adapter has stopped sending; is its port paused?");
  }
  if (route.handles.empty()) TRY(resolve(route));
  way.ring[way.posted % ring_size_] = {route.handles[path], route.introduction.queue_pair,
                                       std::clamp(size, Message::kBytes, kLargestMtu)};
  std::ranges::copy(encode(message), &memory_.bytes()[departure_offset(path, way.posted)]);
  TRY(post_send(path, way.posted));
  ++way.posted;
  return {};
}

Result<void> Datagrams::reap_sends() {
  ibv_wc completion{};
  while (ibv_poll_cq(departures_.get(), 1, &completion) == 1) {
    const auto id = std::bit_cast<SendId>(completion.wr_id);
    Path& way = paths_.at(id.path);
    if (id.restarts != way.restarts) continue;
    way.ring[way.completed++ % ring_size_] = {};
    if (completion.status != IBV_WC_SUCCESS) TRY(restart(id.path));
  }
  return {};
}

// One send that fails stops its queue pair. It alone is lost: those behind it are posted again.
Result<void> Datagrams::restart(size_t path) {
  Path& way = paths_[path];
  ++way.restarts;
  // Soft-RoCE raises no event for a failure alone, so from now on every send raises one.
  sends_have_failed_ = true;
  TRY(ask_for_events(departures_.get()));
  // It also reports a failure just before it stops the pair, which can undo a prompt reset. That
  // reset waits for it, so a second one holds.
  for (int reset = 0; reset < 2; ++reset) {
    TRY(verbs::modify(way.pair, {.qp_state = IBV_QPS_RESET}, 0));
  }
  TRY(start(way.pair));
  for (uint32_t number = way.completed; number != way.posted; ++number) {
    TRY(post_send(path, number));
  }
  return {};
}

Result<void> Datagrams::receive(const std::function<void(const Arrival&)>& take) {
  ibv_cq* queue = nullptr;
  void* unused = nullptr;
  if (ibv_get_cq_event(channel_.get(), &queue, &unused) == 0) {
    ibv_ack_cq_events(queue, 1);
    TRY(ask_for_events(queue));
  } else if (errno != EAGAIN) {
    return system_failure(errno, "waiting for datagrams");
  }
  TRY(reap_sends());
  return peek(take);
}

Result<void> Datagrams::peek(const std::function<void(const Arrival&)>& take) {
  // What comes after these has raised another event, so a flood cannot hold the thread.
  ibv_wc completion{};
  for (size_t left = depth_; left > 0 && ibv_poll_cq(arrivals_.get(), 1, &completion) == 1;
       --left) {
    if (completion.status != IBV_WC_SUCCESS) {
      return failure(Cause::failed, "receiving: {}", ibv_wc_status_str(completion.status));
    }
    const size_t size =
        std::max<size_t>(completion.byte_len, kRouteHeaderBytes) - kRouteHeaderBytes;
    const size_t at = kArrivalsAt + completion.wr_id * kArrivalBytes + kRouteHeaderBytes;
    take({memory_.bytes().subspan(at, std::min(size, Message::kBytes)), size, completion.slid});
    TRY(post_receive(completion.wr_id));
  }
  return {};
}

}  // namespace fabricscope::probe
