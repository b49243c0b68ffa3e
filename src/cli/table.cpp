#include "cli/table.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "fabricscope/text.hpp"
#include "sys/process.hpp"

namespace fabricscope::cli {
namespace {

size_t characters_in(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace

std::string painted(const std::string& text, Tone tone) {
  switch (tone) {
    case Tone::good: return "\x1B[32m" + text + "\x1B[0m";
    case Tone::warning: return "\x1B[33m" + text + "\x1B[0m";
    case Tone::bad: return "\x1B[31m" + text + "\x1B[0m";
    case Tone::faint: return "\x1B[2m" + text + "\x1B[0m";
    case Tone::plain: break;
  }
  return text;
}

Table::Table(const std::vector<std::string_view>& headings) : rows_(1) {
  for (std::string_view heading : headings) {
    to_the_right_.push_back(heading.starts_with('>'));
    rows_[0].emplace_back(std::string(heading.substr(to_the_right_.back() ? 1 : 0)), Tone::faint);
  }
}

void Table::add(std::vector<Cell> row) {
  row.resize(to_the_right_.size(), "");
  for (Cell& cell : row) cell.text = printable(cell.text);
  rows_.push_back(std::move(row));
}

std::string Table::render(bool colour) const {
  if (rows_.size() == 1) return "";
  std::vector<std::string> lines(rows_.size());
  for (size_t column = 0; column < to_the_right_.size(); ++column) {
    const auto width_in = [&](const auto& row) { return characters_in(row[column].text); };
    if (std::none_of(rows_.begin() + 1, rows_.end(), width_in)) continue;
    const size_t width = width_in(*std::ranges::max_element(rows_, {}, width_in));
    for (size_t row = 0; row < rows_.size(); ++row) {
      const Cell& cell = rows_[row][column];
      const std::string text = cell.text.empty() && row > 0 ? "-" : cell.text;
      const std::string shown = colour ? painted(text, cell.tone) : text;
      const std::string padding(width - characters_in(text), ' ');
      lines[row] += (to_the_right_[column] ? padding + shown : shown + padding) + "  ";
    }
  }
  std::string text;
  for (const std::string& line : lines)
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  return text;
}

std::string amount(std::optional<double> value, double scale) {
  if (!value) return "";
  double scaled = *value * scale;
  for (const char* prefix : {"", "k", "M", "G"}) {
    if (scaled < 999.5) return fmt::format("{:.3g}{}", scaled, prefix);
    scaled /= 1000;
  }
  return fmt::format("{:.3g}T", scaled);
}

std::string field(std::string_view name, std::string_view text, size_t indent) {
  constexpr size_t kColumns = 100;
  if (text.empty()) return "";
  const std::string safe = printable(text);
  std::string lines = fmt::format("  {:<{}}", name, indent - 2);
  size_t used = indent;
  for (const std::string_view word : split(safe, ' ')) {
    if (used > indent) {
      const bool fits = used + 1 + word.size() <= kColumns;
      lines += fits ? " " : "\n" + std::string(indent, ' ');
      used = fits ? used + 1 : indent;
    }
    lines += word;
    used += word.size();
  }
  return lines + "\n";
}

std::string count_of(size_t count, std::string_view one, std::string_view ending) {
  return fmt::format("{} {}{}", count, one, count == 1 ? "" : ending);
}

size_t shown_of(size_t lines, size_t limit) {
  return limit == 0 ? lines : std::min(limit, lines);
}

std::string rest_of(size_t lines, size_t limit) {
  const size_t rest = lines - shown_of(lines, limit);
  return rest == 0 ? "" : fmt::format("and {} more; --limit 0 shows all\n", rest);
}

std::string_view next_screen() {
  return isatty(STDOUT_FILENO) == 1 ? "\x1B[H\x1B[2J" : "\n";
}

bool wants_colour() {
  return isatty(STDOUT_FILENO) == 1 && sys::environment("NO_COLOR").empty() &&
         sys::environment("TERM") != "dumb";
}

}  // namespace fabricscope::cli
