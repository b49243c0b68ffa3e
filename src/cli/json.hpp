// What the commands that print JSON share.
#pragma once

#include "formats/json_tree.hpp"

namespace fabricscope::cli {

using Json = JsonTree;

inline std::string printed(const Json& json, bool on_one_line = false) {
  return dumped(json, !on_one_line) + '\n';
}

}  // namespace fabricscope::cli
