// The layer below a map's records: lines, which may be in gzip.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "fabricscope/result.hpp"

namespace fabricscope::topology {

using NextBytes = std::function<Result<std::string_view>()>;  // none at the end
using EachLine = std::function<Result<void>(std::string_view)>;

bool is_gzip(std::string_view bytes);
std::string gzip(std::string_view text);

// Passes over empty lines. An error of `each` gets the line's number.
Result<void> for_each_line(const NextBytes& next, const EachLine& each);

}  // namespace fabricscope::topology
