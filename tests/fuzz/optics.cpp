#include "optics_properties.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace fabricscope::fuzz;
  return run_one_of({{'d', check_dump}, {'m', check_mlxlink}}, {data, size});
}
