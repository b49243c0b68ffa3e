#include "neighbors_properties.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace fabricscope::fuzz;
  return run_one_of({{'f', check_lldp_frame}, {'l', check_lldpcli}, {'s', check_smp_reply}},
                    {data, size});
}
