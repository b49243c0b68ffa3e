// The latest pass of every source. A snapshot never changes, so any thread may read it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fabricscope/batch.hpp"
#include "fabricscope/clock.hpp"

namespace fabricscope {

enum class State { starting, up, failed, stuck, unsupported, off };

std::string_view name_of(State state);

struct SourceState {
  std::string collector;
  std::string source;
  State state = State::starting;
  std::optional<Error> reason;         // why it is failed, stuck or unsupported
  std::shared_ptr<const Batch> batch;  // null before the first pass and once that has expired
  Instant read_at;
  Duration took{};
  std::optional<WallTime> last_success;
  uint64_t passes = 0;
  uint64_t errors = 0;
  uint64_t dropped = 0;

  // A line for a person: "rdma: mlx5_3: what".
  std::string about(std::string_view what) const;
};

struct Snapshot {
  std::string node;
  std::vector<SourceState> sources;
  Instant published;

  // Whether every source has delivered, or is not expected to.
  bool settled() const;

  // Adds fabric_node_info and the fabric_collector_* series.
  void describe(Batch& batch) const;
};

}  // namespace fabricscope
