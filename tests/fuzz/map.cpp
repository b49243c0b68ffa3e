#include "topology_properties.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace fabricscope::fuzz;
  check_saved_map(text_of({data, size}));
  return 0;
}
