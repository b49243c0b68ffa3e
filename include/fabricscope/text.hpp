// Reading text that came from outside, and making it safe to show.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace fabricscope {

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);

// The parts between separators, trimmed, without the empty ones.
std::vector<std::string_view> split(std::string_view text, char separator);

// The whole of `text` as a number, or nothing.
std::optional<uint64_t> parse_count(std::string_view text, int base = 10);
std::optional<double> parse_real(std::string_view text);

inline constexpr std::string_view kReplacementCharacter = "\xEF\xBF\xBD";

// How many bytes the first character takes, or 0 where it is not UTF-8.
size_t utf8_length(std::string_view text);

// Valid UTF-8 on one line with no control character: fit for a terminal, a log or JSON.
std::string printable(std::string_view text);

// The candidate that `word` is most likely a slip for, if any is near.
std::optional<std::string_view> nearest(std::string_view word,
                                        std::span<const std::string_view> candidates);

}  // namespace fabricscope
