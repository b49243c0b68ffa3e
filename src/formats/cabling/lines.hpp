// A text file as editors, spreadsheets and Windows save it.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "fabricscope/result.hpp"

namespace fabricscope::cabling {

// UTF-8 with LF, from that or UTF-16 or Windows-1252 and any line ending. Byte-order marks, control
// characters and colours go. Markdown's fences and lines that start with "//" become comments.
std::string plain_text(std::string_view bytes);

struct Line {
  size_t number;
  std::string_view text;  // without its end
  bool is_ended;          // only the last may not be

  bool is_blank_or_comment() const;
};

using Lines = std::span<const Line>;

std::vector<Line> lines_of(std::string_view text);

bool starts_in_any_case(std::string_view text, std::string_view lower_start);

// In quotes and of bounded length, for an error.
std::string shown(std::string_view text);

template <class... Args>
Error fault(size_t line, fmt::format_string<Args...> format, Args&&... args) {
  return failure(Cause::malformed, format, std::forward<Args>(args)...)
      .within(fmt::format("line {}", line));
}

}  // namespace fabricscope::cabling
