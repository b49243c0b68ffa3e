// The structs that the BPF programs share, made fit to be keys.
#pragma once

#include <cstring>

#include "bpf/shared.h"

inline bool operator<(const process_id& left, const process_id& right) {
  return left.pid != right.pid ? left.pid < right.pid : left.started < right.started;
}

inline bool operator<(const flow_key& left, const flow_key& right) {
  return std::memcmp(&left, &right, sizeof left) < 0;
}

namespace fabricscope::flows {

struct Harvested {
  flow_key key;
  flow_sums sums;
  bool is_over;  // its queue pair is gone, so the sums are final
};

}  // namespace fabricscope::flows
