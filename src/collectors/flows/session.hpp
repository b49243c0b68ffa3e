// The collector once its probes are loaded: the parts, and the order of a pass.
#pragma once

#include <memory>

#include "collectors/flows/calibrator.hpp"
#include "collectors/flows/estimator.hpp"
#include "collectors/flows/ledger.hpp"
#include "collectors/flows/watcher.hpp"

namespace fabricscope::flows {

class Session {
 public:
  Session(std::unique_ptr<Program> program, Calibrator calibrator, const Settings& settings);

  int descriptor() const { return program_->descriptor(); }
  void wake() { watcher_.follow_sightings(); }
  void collect(const Context& context, Batch& batch);

 private:
  void survey(const Context& context);
  Readings read(const Context& context, Batch& batch);
  void read_ports(const Context& context, Readings& readings, Batch& batch);
  void describe_processes(const Readings& readings, Batch& batch) const;
  void describe_probes(Batch& batch) const;

  std::unique_ptr<Program> program_;
  Calibrator calibrator_;
  owners::Resolver resolver_;
  Failures failures_;
  Pacer pacer_;
  Watcher watcher_;
  Meters meters_;
  Estimator estimator_;
  Ledger ledger_;
  std::optional<Instant> surveyed_at_;
};

}  // namespace fabricscope::flows
