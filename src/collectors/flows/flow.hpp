// What one queue pair posted to one peer with one operation.
#pragma once

#include <array>
#include <string>

#include "collectors/flows/shared.hpp"
#include "fabricscope/clock.hpp"
#include "fabricscope/record.hpp"
#include "owners/owner.hpp"

namespace fabricscope::flows {

inline constexpr std::string_view kUnknownPeer = "unknown";
inline constexpr std::string_view kOtherPeers = "other";

// Fractions come from estimates, and are kept so that rounding does not add up.
struct Traffic {
  double bytes = 0;
  std::array<double, SIZE_BUCKETS> by_size{};

  double messages() const;
  Traffic& operator+=(const Traffic& more);
  Traffic& operator*=(double factor);
};

uint64_t whole(double count);
std::string device_of(const queue_pair_facts& facts);

struct Flow : Record {
  // Names it as the probes saw it.
  Flow(const flow_key& key, const queue_pair_facts& facts);
  Flow() = default;

  std::vector<Field> fields() const override;

  owners::Owner owner;
  uint32_t pid = 0;
  std::string process;
  std::string device;
  uint32_t queue_pair = 0;
  uint32_t peer_queue_pair = 0;  // 0 where it has none, or that is not known
  std::string_view transport;
  std::string peer;
  std::string_view operation;

  Traffic total;
  Duration active{};
  WallTime last_active;
  bool was_estimated = false;  // any of the total
  bool is_new = false;
  bool is_over = false;

  // In the last interval.
  Duration interval{};
  Traffic recent;
  Duration recently_active{};
  double estimated_bytes = 0;  // the part of `recent` that was scaled up
  double coverage = 1;
};

}  // namespace fabricscope::flows
