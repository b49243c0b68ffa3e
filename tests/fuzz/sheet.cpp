#include "sheet_properties.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace fabricscope::fuzz;
  check_sheet(text_of({data, size}));
  return 0;
}
