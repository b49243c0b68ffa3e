// The whole of /metrics: the collectors' batches, and what the daemon says of itself.
#pragma once

#include <string>

#include "core/snapshot.hpp"
#include "serve/exposition.hpp"

namespace fabricscope::serve {

// `own` may already hold some of the daemon's own series.
std::string render_page(const Snapshot& snapshot, Format format, Batch own = {});

void describe_process(WallTime started, Batch& batch);

}  // namespace fabricscope::serve
