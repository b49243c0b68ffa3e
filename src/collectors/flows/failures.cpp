#include "collectors/flows/failures.hpp"

#include "collectors/flows/metrics.hpp"

namespace fabricscope::flows {

void Failures::count(std::string_view stage, const Error& error, uint64_t times) {
  Kind& kind = kinds_[{stage, error.cause}];
  kind.count += times;
  kind.latest = error;
}

void Failures::describe(Instant now, Batch& batch) {
  for (auto& [key, kind] : kinds_) {
    const auto [stage, cause] = key;
    batch.add(metric("fabric_flow_failures_total"), {stage, name_of(cause)}, kind.count);
    if (std::exchange(kind.described, kind.count) != kind.count) kind.rose_at = now;
    // That a process ended before it was reached is nobody's problem.
    if (cause == Cause::missing || now - kind.rose_at >= 1min) continue;
    Error problem = kind.latest.within(stage);
    if (cause == Cause::denied) problem.message += "; systemd/flows.conf lists the capabilities";
    batch.report(std::move(problem));
  }
}

}  // namespace fabricscope::flows
