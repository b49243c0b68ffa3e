// A first sheet, as CSV that checks clean against what it was made from.
#pragma once

#include <string>
#include <vector>

#include "diagnose/evidence.hpp"
#include "formats/cabling/cabling.hpp"

namespace fabricscope::diagnose::sheet {

struct FirstSheet {
  std::string csv;
  size_t cables = 0;
  std::vector<std::string> gaps;  // what it lacks, for whoever asked to know
};

// Each physical port that is up. The labels are left for a person to fill in.
FirstSheet sheet_of(const Evidence& evidence);

FirstSheet sheet_of(const cabling::Cabling& fabric);

}  // namespace fabricscope::diagnose::sheet
