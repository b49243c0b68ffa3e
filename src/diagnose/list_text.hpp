// Lists in a sentence, which name only their first few.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <string>

namespace fabricscope::diagnose {

// "a, b, c", or "a, b and 5 more"
std::string list_text(const auto& parts, size_t most, std::string_view separator = ", ") {
  const size_t named = std::min(parts.size(), most);
  const auto end = std::next(parts.begin(), static_cast<ptrdiff_t>(named));
  return fmt::format("{}{}", fmt::join(parts.begin(), end, separator),
                     parts.size() > named ? fmt::format(" and {} more", parts.size() - named) : "");
}

// "a, b and c", or "a, b and 5 more"
std::string some_of(const auto& names, size_t most = 4) {
  if (names.size() < 2 || names.size() > most) return list_text(names, most);
  const auto last = std::prev(names.end());
  return fmt::format("{} and {}", fmt::join(names.begin(), last, ", "), *last);
}

}  // namespace fabricscope::diagnose
