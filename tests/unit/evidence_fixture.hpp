// Evidence from a few lines. Its window is 60 s, and every collector that has a series is up.
//
//   rails 4                                     healthy mlx5_0 to mlx5_3, on rail0 to rail3
//   adapter mlx5_8 netdev=stor0 board=X         one more; labels of its device_info and port_info
//   mlx5_1 link_crc_errors_total 12..24         a series, without "fabric_"; first and last value
//   mlx5_1/2 rdma_port_state 1                  of another port than the first
//   * link_mtu_bytes 9000                       of every adapter so far
//   node rdma_devices 0                         of no device
//   mlx5_1 optics_info serial="A 1"             further labels; the value is 1 unless given
//   mlx5_1 neighbor_info switch=leaf1 ended     it ended within the window
//   source rdma mlx5_1 stuck                    a source's state
//   problem optics node denied rail0: no        a source's problem: its cause and message
//   window 0                                    in seconds
//
// A series gets those of device, port and netdev that its metric declares, and replaces an earlier
// one with the same labels. A metric or a label that no collector declares is an error.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "diagnose/checks/judge.hpp"

namespace fabricscope::test {

diagnose::Evidence evidence_from(std::string_view lines);

// Lines such as "set checks.skip link_flap" go to the settings.
diagnose::Verdict verdict_on(std::string_view lines, diagnose::Expectations expected = {});

// One line for all findings: "critical link_down mlx5_1/1 (rail1); warning odd_firmware mlx5_2".
std::string summary_of(const diagnose::Verdict& verdict);

}  // namespace fabricscope::test
