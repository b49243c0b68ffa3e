// A decoded module, for a person and for a script.
#pragma once

#include <string>
#include <vector>

#include "formats/eeprom/module.hpp"

namespace fabricscope::cli {

// `notes` are what is wrong with the module's memory or missing from its dump.
std::string optics_text(const eeprom::Module& module, const std::vector<std::string>& notes,
                        bool colour);
std::string optics_json(const eeprom::Module& module, const std::vector<std::string>& notes);

}  // namespace fabricscope::cli
