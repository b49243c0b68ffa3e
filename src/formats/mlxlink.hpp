// The JSON of NVIDIA's `mlxlink --show_module --show_counters`, and of its open twin mstlink.
// What it prints as N/A, or leaves out, is an empty optional or empty text.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fabricscope/result.hpp"
#include "formats/eeprom/module.hpp"

namespace fabricscope::mlxlink {

struct Report {
  std::string state;  // active, polling, disable
  std::string fec;    // as ethtool would name it: off, baser, rs or llrs
  // With the code's overhead: the bits that the error counts are counted among.
  std::optional<double> line_bits_per_second;
  std::string advice;  // firmware's, where it sees trouble: "signal not detected"

  // All since the counters were last cleared. Raw is before FEC, effective after it, and symbol
  // after retransmission in the physical layer too.
  std::optional<double> counted_seconds;
  std::vector<uint64_t> raw_errors_by_lane;
  std::optional<uint64_t> effective_errors;
  std::optional<double> raw_ber;
  std::optional<double> effective_ber;
  std::optional<double> symbol_ber;

  std::optional<eeprom::Module> module;  // none in an empty cage
  std::string complaint;                 // why it could not show all that it was asked for
};

Result<Report> decode(std::string_view json);

// The reason among what it printed on standard error, without the colours.
std::string reason_in(std::string_view errors);

}  // namespace fabricscope::mlxlink
