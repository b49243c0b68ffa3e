// Links as rows with named fields, whether a table or a YAML list holds them.
#pragma once

#include "formats/cabling/builder.hpp"
#include "formats/cabling/layout.hpp"

namespace fabricscope::cabling {

Result<Cabling> cabling_of(const std::vector<Row>& rows);

}  // namespace fabricscope::cabling
