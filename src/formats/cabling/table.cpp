// Links in CSV, or in any table that a spreadsheet, a wiki or `column -t` makes.
#include <algorithm>

#include "fabricscope/text.hpp"
#include "formats/cabling/cells.hpp"
#include "formats/cabling/hostlist.hpp"
#include "formats/cabling/readers.hpp"
#include "formats/cabling/rows.hpp"

namespace fabricscope::cabling {
namespace {

struct Header : Layout {
  size_t index;  // of its line
  char separator;
  bool is_a_link = false;  // the table has no headings
};

std::optional<Header> header_in(Lines lines, size_t index, bool is_a_link = false) {
  const std::string_view text = lines[index].text;
  if (text.size() > kMaxHeaderBytes || text.find_first_of("{=") != text.npos) return std::nullopt;
  for (const char separator : kSeparators) {
    CellReader reader(lines.subspan(index, 1), separator);
    const auto cells = reader.take();
    if (!cells) continue;
    const auto layout = is_a_link ? layout_without_headings(*cells) : layout_of(*cells);
    if (!layout || !layout->has_both_ends()) continue;
    // Between spaces, these words may as well be a title's.
    if (separator != ' ' || std::ranges::count(layout->fields, std::optional<Field>()) == 0) {
      return Header{*layout, index, separator, is_a_link};
    }
  }
  return std::nullopt;
}

std::optional<Header> find_headings(Lines lines, bool may_be_comment) {
  for (size_t index = 0; index < std::min(lines.size(), kMostLinesOfTitle); ++index) {
    if (!may_be_comment && lines[index].is_blank_or_comment()) continue;
    if (auto header = header_in(lines, index)) return header;
  }
  return std::nullopt;
}

// Headings in a comment, or none at all, count only where the file is nothing else.
std::optional<Header> find_header(Lines lines) {
  auto header = find_headings(lines, false);
  if (header && !header->has_bare_ends) return header;
  if (!header) header = find_headings(lines, true);
  const auto first = std::ranges::find_if_not(lines, &Line::is_blank_or_comment);
  if (!header && first != lines.end()) header = header_in(lines, first - lines.begin(), true);
  if (!header || is_document(lines) || is_slurm(lines) || is_ibnetdiscover(lines)) return {};
  return header;
}

}  // namespace

bool is_table(Lines lines) {
  return find_header(lines).has_value();
}

Result<Cabling> read_table(Lines lines) {
  const auto found = find_header(lines);
  if (!found) return failure(Cause::malformed, "has no headings");
  const Header& header = *found;
  CellReader reader(lines.subspan(header.index), header.separator);
  const Cells headings = header.is_a_link ? Cells(header.fields.size()) : TRY(reader.take());
  TRY(check_unambiguous(header.fields, headings, lines[header.index].number));

  std::vector<Row> rows;
  rows.reserve(std::min(lines.size(), kMostLinks));
  while (!reader.is_done()) {
    const Line line = reader.line();
    if (line.is_blank_or_comment()) {
      reader.skip();
      continue;
    }
    const Cells cells = TRY(reader.take());
    if (cells == headings || std::ranges::all_of(cells, is_empty_cell)) continue;
    if (cells.size() < headings.size() && (!line.is_ended || header.separator == ' ')) {
      return fault(line.number, "has {} of {} cells; is the file cut off?", cells.size(),
                   headings.size());
    }
    Row& row = rows.emplace_back(Row{line.number});
    for (size_t column = 0; column < cells.size(); ++column) {
      if (cells[column].starts_with('#') && column >= headings.size()) break;
      if (is_empty_cell(cells[column])) continue;
      if (column >= headings.size()) {
        return fault(line.number, "has more cells than there are headings; quote a list of hosts");
      }
      if (const auto field = header.fields[column]) {
        row.fields[*field] = trim(cells[column].substr(0, cells[column].find(" #")));
      }
    }
    if (header.has_bare_ends) TRY(tell_ends_apart(row));
  }
  if (rows.empty()) return fault(lines[header.index].number, "no link follows the headings");
  return cabling_of(rows);
}

}  // namespace fabricscope::cabling
