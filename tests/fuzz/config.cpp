#include "config_properties.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace fabricscope::fuzz;
  return run_one_of({{'c', check_config},
                     {'n', check_name_map},
                     {'p', check_period},
                     {'t', check_text},
                     {'v', check_value}},
                    {data, size});
}
