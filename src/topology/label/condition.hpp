// Keeps the Node's condition true to the daemon's verdict, with as few requests as that takes.
#pragma once

#include "topology/label/health.hpp"
#include "topology/label/sidecar.hpp"

namespace fabricscope::topology::label {

// It fails apart from the labels: either may be refused while the other is allowed.
class ConditionKeeper {
 public:
  explicit ConditionKeeper(const Options& options)
      : options_(options),
        api_(options.cluster, options.node),
        watch_(options.settle, options.recovery) {}

  void turn();

  // Without waiting for anything to last.
  Result<void> write_once();
  Result<void> remove();

 private:
  Result<void> reconcile(Instant looked);
  Result<void> read();
  Result<void> write(const kubernetes::Condition& condition);

  const Options& options_;
  kubernetes::NodeClient api_;
  HealthWatch watch_;
  std::optional<kubernetes::Condition> written_;
  std::optional<Instant> written_at_;
  Instant read_at_;
  int failures_ = 0;
};

}  // namespace fabricscope::topology::label
