// What the commands that print JSON share.
#pragma once

#include <string>

#include "formats/json.hpp"

namespace fabricscope::cli {

using Json = nlohmann::ordered_json;

// As every command prints it.
inline std::string printed(const Json& json, bool on_one_line = false) {
  return ascii_json(json, on_one_line ? -1 : 2) + '\n';
}

}  // namespace fabricscope::cli
