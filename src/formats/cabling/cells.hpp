// The cells of CSV, or of any table that a spreadsheet, a wiki or `column -t` makes.
#pragma once

#include <algorithm>
#include <deque>

#include "formats/cabling/lines.hpp"

namespace fabricscope::cabling {

inline constexpr std::string_view kSeparators = ",;\t| ";
inline constexpr size_t kMostLinesOfTitle = 100;
inline constexpr size_t kMaxHeaderBytes = 16384;

// Trimmed. They last as long as the text and their reader.
using Cells = std::vector<std::string_view>;

class CellReader {
 public:
  CellReader(Lines lines, char separator) : lines_(lines), separator_(separator) {}

  bool is_done() const { return lines_.empty(); }
  const Line& line() const { return lines_.front(); }
  void skip() { lines_ = lines_.subspan(1); }

  // The next record, which a quoted cell may take over several lines.
  Result<Cells> take();

 private:
  Result<std::string_view> take_quoted();

  Lines lines_;
  char separator_;
  std::string_view rest_;
  std::deque<std::string> unquoted_;
};

// Nothing, a rule, or what people and programs write for nothing.
bool is_empty_cell(std::string_view cell);

// Says what to do with a spreadsheet's own file.
Result<void> refuse_workbook(std::string_view bytes);

// `meanings` has an optional for each of the headings, or more.
Result<void> check_unambiguous(const auto& meanings, const auto& headings, size_t line) {
  for (size_t at = 0; at < headings.size(); ++at) {
    const size_t first = std::ranges::find(meanings, meanings[at]) - meanings.begin();
    if (!meanings[at] || first == at) continue;
    return fault(line, "the headings {} and {} mean the same; rename one", shown(headings[first]),
                 shown(headings[at]));
  }
  return {};
}

}  // namespace fabricscope::cabling
