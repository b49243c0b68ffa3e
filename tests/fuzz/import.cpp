#include "topology_properties.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace fabricscope::fuzz;
  return run_one_of({{'h', check_hostlist}, {'i', check_import}}, {data, size});
}
