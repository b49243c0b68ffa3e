// /api/v1/COLLECTOR: the records of a collector's last pass, as JSON.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "core/snapshot.hpp"

namespace fabricscope::serve {

// A URL's query. A record passes if each field that is named has one of the values given for it.
using Query = std::multimap<std::string, std::string>;

// {node, sources: [{collector, source, state, problems}], records}; nothing if no collector has
// that name. `drops` also has those of `sflow`.
std::optional<std::string> render_records(const Snapshot& snapshot, std::string_view collector,
                                          const Query& query = {});

}  // namespace fabricscope::serve
