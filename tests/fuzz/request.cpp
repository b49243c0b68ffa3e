#include "request_properties.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  fabricscope::fuzz::check_request(fabricscope::fuzz::text_of({data, size}));
  return 0;
}
