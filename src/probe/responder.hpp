// Answers the probes of listed peers, on every rail.
#pragma once

#include <map>

#include "probe/bandwidth.hpp"
#include "probe/doorkeeper.hpp"
#include "probe/station.hpp"
#include "probe/waiter.hpp"

namespace fabricscope::probe {

class Responder {
 public:
  // The one bandwidth test that a rail takes at a time.
  struct Booking {
    uint64_t token = 0;
    uint32_t writer = 0;  // its queue pair
    Instant ends;
    std::unique_ptr<Connection> connection;
  };

  struct Post {
    Rail rail;
    std::unique_ptr<Station> station;
    std::optional<Error> problem;  // why there is no station
    Doorkeeper doorkeeper{random_id};
    std::optional<Booking> booking;
  };

  using Posts = std::map<std::pair<std::string, std::string>, Post>;  // by device and port

  explicit Responder(Waiter waiter) : waiter_(std::move(waiter)) {}

  // A rail that has not changed keeps its queue pairs and its sessions. UDP port 0 takes any.
  void configure(std::span<const Rail> rails, const Settings& settings, uint16_t udp_port);

  int descriptor() const { return waiter_.descriptor(); }
  // Answers what has come, and ends the bandwidth tests whose time is up.
  void serve(Instant now);

  const Posts& posts() const { return posts_; }

 private:
  void open(Post& post, const Settings& settings, uint16_t udp_port);
  void answer_call(Post& post, const Rendezvous::Call& call, Instant now);
  Consent book(Post& post, const Doorkeeper::Admitted& asked, Instant now);
  void end_bookings(Instant now);

  Waiter waiter_;
  Posts posts_;
  std::pair<uint16_t, uint64_t> opened_with_;  // the UDP port and the number of paths
  uint32_t most_megabits_per_second_ = 0;
  Duration longest_test_{};
};

}  // namespace fabricscope::probe
