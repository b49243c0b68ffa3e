#include "sflow_properties.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  fabricscope::fuzz::check_packet({data, size});
  return 0;
}
