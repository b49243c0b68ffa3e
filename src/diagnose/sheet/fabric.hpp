// A whole fabric's cables, from a map, against the sheet.
#pragma once

#include "diagnose/checks/finding.hpp"
#include "diagnose/sheet/sheet.hpp"
#include "formats/cabling/cabling.hpp"

namespace fabricscope::diagnose::sheet {

// A pure function, of a sheet from read_whole(). An error is a contradiction in that.
Result<Verdict> judge_fabric(Sheet sheet, const cabling::Cabling& found);

}  // namespace fabricscope::diagnose::sheet
