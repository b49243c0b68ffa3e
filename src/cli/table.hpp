// Aligned columns for a person to read.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fabricscope::cli {

enum class Tone { plain, good, warning, bad, faint };

std::string painted(const std::string& text, Tone tone);

struct Cell {
  Cell(std::string content, Tone colour = Tone::plain) : text(std::move(content)), tone(colour) {}
  Cell(const char* content, Tone colour = Tone::plain) : text(content), tone(colour) {}

  std::string text;  // any bytes; shown printable, and as "-" if empty
  Tone tone;
};

class Table {
 public:
  // A heading that starts with '>' is that of a column aligned to the right.
  explicit Table(const std::vector<std::string_view>& headings);

  void add(std::vector<Cell> row);
  // Leaves out the columns that are empty in every row. With no row there is no table.
  std::string render(bool colour) const;

 private:
  std::vector<bool> to_the_right_;
  std::vector<std::vector<Cell>> rows_;
};

// Three digits and a prefix: 12.3M.
std::string amount(std::optional<double> value, double scale = 1);

// A name, and its text made printable and wrapped beside it; nothing if there is no text. A word
// that is too long for a line is left whole, so that it can be copied.
std::string field(std::string_view name, std::string_view text, size_t indent = 10);

// "1 finding", "2 findings".
std::string count_of(size_t count, std::string_view one, std::string_view ending = "s");

// How many lines --limit lets through, and the line that stands for the others.
size_t shown_of(size_t lines, size_t limit);
std::string rest_of(size_t lines, size_t limit);

// What goes before each text of --watch: on a terminal it replaces the last.
std::string_view next_screen();

// Whether standard output is a terminal whose user wants colour (no-color.org).
bool wants_colour();

}  // namespace fabricscope::cli
