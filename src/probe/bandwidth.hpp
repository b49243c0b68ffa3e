// One reliable connection for a bandwidth test: one end writes into a scratch buffer of the other.
#pragma once

#include "probe/verbs.hpp"

namespace fabricscope::probe {

class Connection {
 public:
  enum class End { writer, target };

  static Result<std::unique_ptr<Connection>> open(const Rail& rail, End end);

  uint32_t queue_pair() const { return pair_->qp_num; }
  uint32_t remote_key() const { return memory_.remote_key(); }

  Result<void> connect(const Route& route);
  // Never faster than the cap. It gives the megabits a second that were acknowledged in time.
  Result<double> write(uint32_t key, uint32_t cap_megabits_per_second, Duration duration);

 private:
  Rail rail_;
  verbs::Domain domain_;
  verbs::Memory memory_;
  verbs::CompletionQueue completions_;
  verbs::QueuePair pair_;
};

}  // namespace fabricscope::probe
