// Cables that lead elsewhere than the sheet says. Those that have taken each other's places are one
// fault.
#pragma once

#include "diagnose/sheet/sockets.hpp"

namespace fabricscope::diagnose::sheet {

struct Stray {
  const Row* row;
  std::string_view node;  // empty where all are one node's
  Place place;
  Heard heard;
};

// `rows` and `more_rows` tell whose switch port a stray has taken.
std::vector<Finding> explain_strays(std::span<const Stray> strays, std::span<const Row> rows,
                                    std::span<const Row> more_rows = {});

}  // namespace fabricscope::diagnose::sheet
