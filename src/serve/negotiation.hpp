// What a client's Accept and Accept-Encoding headers ask for, and giving it.
#pragma once

#include <string>
#include <string_view>

#include "serve/exposition.hpp"

namespace fabricscope::serve {

Format preferred_format(std::string_view accept);
bool accepts_gzip(std::string_view accept_encoding);

std::string gzip(std::string_view text);

}  // namespace fabricscope::serve
