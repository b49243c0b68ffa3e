// One rail against one peer: small round trips, the path MTU, large ones and, if asked, bandwidth.
#pragma once

#include "probe/rail.hpp"
#include "probe/statistics.hpp"

namespace fabricscope::probe {

struct Order {
  uint64_t run = 0;
  uint64_t count = 32;  // round trips on each path; of large ones, a quarter of that
  uint32_t cap_megabits_per_second = 0;  // no bandwidth test without it
  Duration duration{};
};

struct Stage {
  Losses total() const;
  std::vector<Duration> all_times() const;

  size_t bytes = 0;
  std::vector<Losses> losses;  // by path, and empty if the stage was not reached
  std::vector<std::vector<Duration>> times;
};

struct Trial {
  enum class Contact { made, silent, no_responder };

  struct Path {
    std::optional<uint16_t> source_port;
    std::optional<uint16_t> return_source_port{};
    std::optional<size_t> mtu{};  // the largest payload that passed
  };

  std::optional<size_t> path_mtu() const;  // the least of the paths'
  bool is_loopback() const { return peer == rail.address(); }

  Rail rail;
  Address peer;
  uint16_t udp_port = 0;

  Contact contact = Contact::silent;
  std::optional<Error> problem{};  // which makes the figures below worthless
  uint16_t ends_mtu = 0;
  std::vector<Path> paths{};
  Stage small{};
  Stage large{};
  std::optional<uint32_t> lost_outward{};  // of the small ones
  std::optional<Result<double>> megabits_per_second{};
};

// Fills in the rest from the rail, the peer and its UDP port.
void conduct(Trial& trial, const Order& order, const Settings& settings);

}  // namespace fabricscope::probe
