#include "sflow_properties.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace fabricscope::fuzz;
  const Bytes rest = Bytes(data, size).subspan(size > 0 ? 1 : 0);
  switch (size > 0 ? data[0] : 0) {
    case 'c': check_capture(rest); return 0;
    case 'd': check_datagram(rest); return 0;
    case 'p': check_packet(rest); return 0;
    default: return -1;
  }
}
