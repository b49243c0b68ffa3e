#include "core/snapshot.hpp"

#include <algorithm>

#include "core/metrics.hpp"

namespace fabricscope {
namespace {

using own::metric;

void describe_problems(const SourceState& source, Batch& batch) {
  for (const Cause cause : kCauses) {
    size_t count = source.batch ? source.batch->problem_count(cause) : 0;
    if (source.reason && source.reason->cause == cause) ++count;
    if (count == 0) continue;
    batch.add(metric("fabric_collector_problems"),
              {source.collector, source.source, name_of(cause)}, count);
  }
}

void describe_source(const SourceState& source, Batch& batch) {
  batch.add(metric("fabric_collector_state"),
            {source.collector, source.source, name_of(source.state)}, 1);
  describe_problems(source, batch);
  if (source.state == State::off || source.state == State::unsupported) return;

  const Batch::Labels labels = {source.collector, source.source};
  if (source.state != State::starting) {
    batch.add(metric("fabric_collector_up"), labels, source.state == State::up);
  }
  if (source.passes > 0) {
    batch.add(metric("fabric_collector_duration_seconds"), labels, seconds(source.took));
  }
  if (source.last_success) {
    batch.add(metric("fabric_collector_last_success_timestamp_seconds"), labels,
              seconds(source.last_success->time_since_epoch()));
  }
  batch.add(metric("fabric_collector_passes_total"), labels, source.passes);
  batch.add(metric("fabric_collector_errors_total"), labels, source.errors);
  batch.add(metric("fabric_collector_batches_dropped_total"), labels, source.dropped);
}

}  // namespace

std::string_view name_of(State state) {
  switch (state) {
    case State::starting: return "starting";
    case State::up: return "up";
    case State::failed: return "failed";
    case State::stuck: return "stuck";
    case State::unsupported: return "unsupported";
    case State::off: break;
  }
  return "off";
}

std::string SourceState::about(std::string_view what) const {
  const bool goes_without_saying = source == "node" || what.starts_with(source + ":");
  return goes_without_saying ? fmt::format("{}: {}", collector, what)
                             : fmt::format("{}: {}: {}", collector, source, what);
}

bool Snapshot::settled() const {
  return std::ranges::count(sources, State::starting, &SourceState::state) == 0;
}

void Snapshot::describe(Batch& batch) const {
  batch.add(metric("fabric_node_info"), {node}, 1);
  for (const SourceState& source : sources) describe_source(source, batch);
}

}  // namespace fabricscope
