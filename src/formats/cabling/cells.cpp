#include "formats/cabling/cells.hpp"

#include <algorithm>

#include "fabricscope/text.hpp"

namespace fabricscope::cabling {

Result<Cells> CellReader::take() {
  Cells cells;
  cells.reserve(8);
  rest_ = separator_ == ' ' ? trim(line().text) : line().text;
  for (bool has_more = true; has_more;) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size()));
    const bool is_quoted = rest_.starts_with('"');
    if (is_quoted) cells.push_back(trim(TRY(take_quoted())));
    const size_t end = std::min(rest_.find(separator_), rest_.size());
    if (!is_quoted) cells.push_back(trim(rest_.substr(0, end)));
    has_more = end < rest_.size();
    rest_.remove_prefix(has_more ? end + 1 : end);
  }
  skip();
  return cells;
}

Result<std::string_view> CellReader::take_quoted() {
  const size_t first_line = line().number;
  rest_.remove_prefix(1);
  if (const size_t end = rest_.find('"');
      end != rest_.npos && !rest_.substr(end).starts_with("\"\"")) {
    return std::exchange(rest_, rest_.substr(end + 1)).substr(0, end);
  }
  std::string& cell = unquoted_.emplace_back();
  while (true) {
    const size_t quote = rest_.find('"');
    cell += rest_.substr(0, quote);
    if (quote == rest_.npos) {
      skip();
      if (is_done()) return fault(first_line, "a quote is not closed; is the file cut off?");
      cell += ' ';
      rest_ = line().text;
      continue;
    }
    rest_.remove_prefix(quote + 1);
    if (!rest_.starts_with('"')) return std::string_view(cell);
    cell += '"';
    rest_.remove_prefix(1);
  }
}

bool is_empty_cell(std::string_view cell) {
  constexpr std::string_view kNothing[] = {"na",  "n/a", "#n/a",   "null",  "nan",
                                           "tbd", "\\n", "\u2013", "\u2014"};
  return cell.find_first_not_of("-:+=? ") == cell.npos ||
         (cell.size() <= 4 && std::ranges::any_of(kNothing, [cell](std::string_view word) {
            return word.size() == cell.size() && starts_in_any_case(cell, word);
          }));
}

Result<void> refuse_workbook(std::string_view bytes) {
  // A zip archive, as .xlsx, .ods and .numbers are; and the compound file of .xls.
  if (!bytes.starts_with("PK\x03\x04") && !bytes.starts_with("\xD0\xCF\x11\xE0")) return {};
  return failure(Cause::malformed,
                 "is a workbook or an archive; save the sheet as CSV (in Excel: File, Save As, "
                 "CSV UTF-8) and name that file");
}

}  // namespace fabricscope::cabling
