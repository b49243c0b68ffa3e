#include "collectors/rdma/port_reader.hpp"
#include "host_properties.hpp"

namespace fabricscope::fuzz {
namespace {

bool check_port_file(std::string_view text) {
  const auto rate = rdma::parse_rate(text);
  const auto state = rdma::parse_state(text);
  demand(!rate || rate->bytes_per_second >= 0, "a rate is not negative");
  demand(!state || text.find(std::to_string(*state)) != text.npos, "a state is from the file");
  return is_taken(rate) || is_taken(state);
}

}  // namespace
}  // namespace fabricscope::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace fabricscope::fuzz;
  return run_one_of(
      {{'c', check_cgroup}, {'e', check_library}, {'m', check_mappings}, {'p', check_port_file}},
      {data, size});
}
