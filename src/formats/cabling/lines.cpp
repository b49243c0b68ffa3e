#include "formats/cabling/lines.hpp"

#include <algorithm>

#include "fabricscope/text.hpp"

namespace fabricscope::cabling {
namespace {

constexpr size_t kMaxShownBytes = 80;

// Bytes 0x80 to 0x9F of Windows-1252. The rest of it is Latin-1.
constexpr std::u16string_view kWindowsLetters =
    u"€\uFFFD‚ƒ„…†‡ˆ‰Š‹Œ\uFFFDŽ\uFFFD\uFFFD‘’“”•–—˜™š›œ\uFFFDžŸ";
static_assert(kWindowsLetters.size() == 32);

void append_utf8(uint32_t point, std::string& text) {
  const int more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  text += static_cast<char>((more == 0 ? 0 : 0xFF80 >> more) | point >> (6 * more));
  for (int i = more - 1; i >= 0; --i) text += static_cast<char>(0x80 | (point >> (6 * i) & 0x3F));
}

std::string from_utf16(std::string_view bytes, bool is_little_endian) {
  std::string text;
  uint32_t high = 0;
  for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
    const uint8_t first = bytes[at];
    const uint8_t second = bytes[at + 1];
    const uint32_t unit = is_little_endian ? second << 8 | first : first << 8 | second;
    if (unit >> 10 == 0x36) {
      high = unit & 0x3FF;
    } else {
      append_utf8(unit >> 10 == 0x37 ? 0x10000 + (high << 10 | (unit & 0x3FF)) : unit, text);
    }
  }
  return text;
}

std::string from_bytes(std::string_view bytes) {
  std::string text;
  text.reserve(bytes.size());
  while (true) {
    const auto* const special = std::find_if(bytes.begin(), bytes.end(), [](uint8_t byte) {
      return byte > '~' || (byte < ' ' && byte != '\n' && byte != '\t');
    });
    text.append(bytes.begin(), special);
    bytes = {special, bytes.end()};
    if (bytes.empty()) return text;

    const std::string_view letter = bytes.substr(0, std::max<size_t>(utf8_length(bytes), 1));
    bytes.remove_prefix(letter.size());
    if (letter == "\r") {
      if (!bytes.starts_with('\n') && !bytes.starts_with("\r\n")) text += '\n';
    } else if (letter == "\x1B" && bytes.starts_with('[')) {
      // A terminal's control sequence runs up to a letter.
      bytes.remove_prefix(std::min(bytes.find_first_not_of("0123456789;?", 1), bytes.size() - 1) +
                          1);
    } else if (letter == "\u00A0" || letter == "\u202F" || letter == "\xA0") {
      text += ' ';
    } else if (letter.size() > 1) {
      if (letter != "\uFEFF" && letter != "\u200B") text += letter;
    } else if (const auto byte = static_cast<uint8_t>(letter[0]); byte >= 0x80) {
      append_utf8(byte < 0xA0 ? kWindowsLetters[byte - 0x80] : byte, text);
    }
  }
}

std::string decoded(std::string_view bytes) {
  const bool is_long = bytes.size() >= 4;
  if (bytes.starts_with("\xFF\xFE") || (is_long && bytes[1] == 0 && bytes[3] == 0)) {
    return from_bytes(from_utf16(bytes, true));
  }
  if (bytes.starts_with("\xFE\xFF") || (is_long && bytes[0] == 0 && bytes[2] == 0)) {
    return from_bytes(from_utf16(bytes, false));
  }
  return from_bytes(bytes);
}

}  // namespace

std::string plain_text(std::string_view bytes) {
  std::string text = decoded(bytes);
  for (size_t start = 0; start < text.size();
       start = std::min(text.find('\n', start), text.size()) + 1) {
    const std::string_view line = std::string_view(text).substr(start);
    if (line.starts_with("```") || line.starts_with("//")) text[start] = '#';
  }
  return text;
}

bool Line::is_blank_or_comment() const {
  const std::string_view content = trim(text);
  return content.empty() || content.starts_with('#');
}

std::vector<Line> lines_of(std::string_view text) {
  std::vector<Line> lines;
  while (!text.empty()) {
    const size_t end = std::min(text.find('\n'), text.size());
    lines.push_back({lines.size() + 1, text.substr(0, end), end < text.size()});
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return lines;
}

bool starts_in_any_case(std::string_view text, std::string_view lower_start) {
  return std::ranges::equal(text.substr(0, lower_start.size()), lower_start, [](char a, char b) {
    return a == b || (a >= 'A' && a <= 'Z' && a - 'A' + 'a' == b);
  });
}

std::string shown(std::string_view text) {
  return fmt::format(R"("{}{}")", printable(text.substr(0, kMaxShownBytes)),
                     text.size() > kMaxShownBytes ? "..." : "");
}

}  // namespace fabricscope::cabling
