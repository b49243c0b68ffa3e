// /api/v1/COLLECTOR: the records of a collector's last pass, as JSON.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/snapshot.hpp"

namespace fabricscope::serve {

// {node, sources: [{source, state, problems}], records}; nothing if no collector has that name.
std::optional<std::string> render_records(const Snapshot& snapshot, std::string_view collector);

}  // namespace fabricscope::serve
