// A module as series, whoever read it.
#pragma once

#include <string_view>

#include "fabricscope/batch.hpp"
#include "formats/eeprom/module.hpp"

namespace fabricscope::optics {

// The join keys of the port that holds the module. Any may be empty.
struct Place {
  std::string_view device;
  std::string_view port;
  std::string_view netdev;
};

// Also reports the module's defects.
void add_module(const eeprom::Module& module, const Place& place, Batch& batch);

}  // namespace fabricscope::optics
