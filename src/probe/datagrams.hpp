// Unreliable datagrams on one rail. The adapter retransmits none, so a loss is seen as one, and one
// queue pair hears every peer.
#pragma once

#include <functional>
#include <vector>

#include "probe/verbs.hpp"

namespace fabricscope::probe {

class Datagrams {
 public:
  struct Arrival {
    packet::Bytes head;  // without the padding
    size_t size;
    uint16_t source_lid;
  };

  // It has room for `depth` datagrams in each direction.
  static Result<Datagrams> open(const Rail& rail, size_t paths, size_t depth);

  size_t paths() const { return paths_.size(); }
  std::optional<uint16_t> source_port(size_t path) const;
  uint32_t queue_pair() const { return receiver_->qp_num; }
  int descriptor() const { return channel_->fd; }

  // Pads the message to `size`. The first use of a route may wait a second for ARP.
  Result<void> send(Route& route, size_t path, const Message& message, size_t size);
  // An error here means that the device is gone.
  Result<void> receive(const std::function<void(const Arrival&)>& take);
  // The same without a system call, which leaves the descriptor readable.
  Result<void> peek(const std::function<void(const Arrival&)>& take);

 private:
  struct Departure {
    std::shared_ptr<ibv_ah> handle;  // which the adapter needs until the completion
    uint32_t queue_pair = 0;
    size_t size = 0;
  };

  // Soft-RoCE makes the UDP source port from the queue pair's number, and adapters from the flow
  // label. So each path has a queue pair, and the label that gives the same port.
  struct Path {
    uint32_t flow_label() const;

    verbs::QueuePair pair;
    std::vector<Departure> ring;
    uint32_t posted = 0;
    uint32_t completed = 0;
    uint16_t restarts = 0;
  };

  Result<verbs::QueuePair> make_pair(size_t sends, size_t receives) const;
  Result<void> start(const verbs::QueuePair& pair) const;
  Result<void> ask_for_events(ibv_cq* queue) const;
  Result<void> resolve(Route& route) const;
  Result<void> post_receive(size_t slot) const;
  Result<void> post_send(size_t path, uint32_t number) const;
  Result<void> reap_sends();
  Result<void> restart(size_t path);
  size_t departure_offset(size_t path, uint32_t number) const;

  Rail rail_;
  size_t depth_ = 0;
  size_t ring_size_ = 0;
  verbs::Domain domain_;
  verbs::Memory memory_;
  verbs::Channel channel_;
  verbs::CompletionQueue arrivals_;
  verbs::CompletionQueue departures_;
  verbs::QueuePair receiver_;
  std::vector<Path> paths_;
  bool sends_have_failed_ = false;
};

}  // namespace fabricscope::probe
