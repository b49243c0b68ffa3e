// The names that SFF-8024 gives to interface codes. A code that is not listed here has none.
#pragma once

#include <cstdint>
#include <string_view>

namespace fabricscope::eeprom {

// An extended compliance code, which means one thing on an SFP and another on a QSFP.
struct Compliance {
  uint8_t code = 0;
  int qsfp_media_lanes = 4;
  std::string_view on_sfp;
  std::string_view on_qsfp;
};

Compliance extended_compliance(uint8_t code);

// The codes of a CMIS application.
std::string_view host_interface(uint8_t code);
std::string_view multimode_interface(uint8_t code);
std::string_view single_mode_interface(uint8_t code);

}  // namespace fabricscope::eeprom
