// CMIS's Versatile Diagnostics Monitoring: what the module's DSP sees of the signal.
#pragma once

#include <vector>

#include "formats/eeprom/cmis_paths.hpp"
#include "formats/eeprom/module.hpp"

namespace fabricscope::eeprom::cmis {

void add_vdm_descriptor_ranges(const Memory& memory, std::vector<Range>& ranges);
void add_vdm_value_ranges(const Memory& memory, std::vector<Range>& ranges);

// Those of the lanes that `paths` use, each once.
std::vector<Observable> read_observables(const Memory& memory, const std::vector<DataPath>& paths);

}  // namespace fabricscope::eeprom::cmis
