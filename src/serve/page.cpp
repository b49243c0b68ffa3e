#include "serve/page.hpp"

#include "core/metrics.hpp"
#include "core/version.hpp"
#include "sys/log.hpp"
#include "sys/process.hpp"

namespace fabricscope::serve {

using own::metric;

std::string render_page(const Snapshot& snapshot, Format format, Batch own) {
  own.add(metric("fabric_build_info"), {kVersion, kCompiler}, 1);
  snapshot.describe(own);
  std::vector<const Batch*> batches{&own};
  for (const SourceState& source : snapshot.sources) {
    if (source.batch) batches.push_back(source.batch.get());
  }
  return render(batches, format);
}

void describe_process(WallTime started, Batch& batch) {
  const sys::Usage usage = sys::usage();
  batch.add(metric("fabric_log_lines_dropped_total"), {}, sys::dropped_log_lines());
  batch.add(metric("fabric_programs_cpu_seconds_total"), {}, usage.children_cpu_seconds);
  batch.add(metric("process_cpu_seconds_total"), {}, usage.cpu_seconds);
  batch.add(metric("process_resident_memory_bytes"), {}, usage.resident_bytes);
  batch.add(metric("process_open_fds"), {}, usage.open_descriptors);
  batch.add(metric("process_max_fds"), {}, usage.max_descriptors);
  batch.add(metric("process_threads"), {}, usage.threads);
  batch.add(metric("process_start_time_seconds"), {}, seconds(started.time_since_epoch()));
}

}  // namespace fabricscope::serve
