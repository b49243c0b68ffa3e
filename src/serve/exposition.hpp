// Batches as Prometheus reads them.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "fabricscope/batch.hpp"

namespace fabricscope::serve {

enum class Format { prometheus, open_metrics };

std::string_view content_type(Format format);

// Families in the order of their names. A series that comes twice is written once, since
// Prometheus would refuse it.
std::string render(std::span<const Batch* const> batches, Format format);

}  // namespace fabricscope::serve
