// What the mesh knows of one peer, and what it asks next. It touches no device and reads no clock.
#pragma once

#include <functional>
#include <string_view>

#include "formats/probe_message.hpp"
#include "probe/statistics.hpp"

namespace fabricscope::probe {

enum class Reach {
  searching,
  reachable,
  no_responder,  // its host says that nothing listens
  unreachable,   // not even a hello is answered
  no_rdma,       // hellos are, and pings are not
};

inline constexpr std::array<std::string_view, 5> kReachNames = {
    "searching", "reachable", "no_responder", "unreachable", "no_rdma"};

class Watch {
 public:
  // It is given the kind, the path, the token and the sequence number.
  using Ask = std::function<void(const Message& question, size_t size)>;

  Watch(size_t paths, size_t first_path, uint16_t own_mtu);

  // Starts a round, unless the last one may still be answered.
  void tick(Instant now, Duration timeout, const Ask& ask);

  bool awaits_welcome() const { return greeted_.has_value(); }
  void welcomed(const Message& welcome);
  void answered(const Message& pong, Instant now);
  // The session is over for a reason that is not the fabric's.
  void forget(Reach reach);

  Reach reach() const { return reach_; }
  uint64_t sent() const { return sent_; }
  uint64_t lost() const { return lost_; }
  std::vector<Losses> recent_losses() const;  // by path
  const std::vector<Duration>& recent_times() const { return times_; }
  std::optional<size_t> ends_mtu() const { return ends_mtu_; }
  std::optional<size_t> path_mtu() const { return path_mtu_; }

 private:
  // Some large pings, or none, and then a small one.
  struct Round {
    size_t path;
    uint32_t first_sequence;
    uint32_t small_sequence;
    Instant started;
    bool is_timed;
    bool large_passed = false;
  };

  // The last probes of a path, the latest in the lowest bit.
  struct History {
    uint16_t sent = 0;
    uint16_t lost = 0;
  };

  void ping(Instant now, const Ask& ask);
  bool is_large_turn(size_t path) const;
  void settle_losses(uint32_t refused);
  void count(size_t path, bool is_lost);
  void record_size(bool passed);

  uint16_t own_mtu_;
  Reach reach_ = Reach::searching;
  std::optional<uint64_t> token_;
  uint32_t sequence_ = 0;
  std::optional<Instant> greeted_;  // by a hello that is still unanswered
  unsigned silent_hellos_ = 0;

  std::optional<Round> round_;
  size_t turn_;
  bool route_is_new_ = false;
  // The paths of unanswered pings. They are losses only once the peer turns out not to have
  // restarted, nor to have refused them.
  std::vector<size_t> doubts_;
  uint32_t refused_ = 0;
  size_t lost_in_a_row_ = 0;

  uint64_t sent_ = 0;
  uint64_t lost_ = 0;
  std::vector<History> histories_;
  std::vector<Duration> times_;
  size_t timed_ = 0;

  std::optional<size_t> ends_mtu_;
  std::optional<size_t> path_mtu_;
  std::optional<MtuSearch> search_;
  size_t search_path_ = 0;
};

}  // namespace fabricscope::probe
