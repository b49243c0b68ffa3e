// A sheet as a table, with all that people put above, below and between its rows.
#include <algorithm>

#include "diagnose/sheet/records.hpp"
#include "fabricscope/text.hpp"
#include "formats/cabling/readers.hpp"

namespace fabricscope::diagnose::sheet {
namespace {

using cabling::CellReader;
using cabling::Cells;
using cabling::fault;
using cabling::is_empty_cell;
using cabling::Line;
using cabling::Lines;
using cabling::shown;

bool has(const Columns& columns, Column column) {
  return std::ranges::count(columns, column) > 0;
}

size_t count_known(const Columns& columns) {
  return columns.size() - std::ranges::count(columns, std::optional<Column>());
}

// A heading in a quoted cell may be wrapped over a few lines.
std::vector<std::string> texts_at(Lines lines, size_t index, char separator) {
  CellReader reader(lines.subspan(index, std::min<size_t>(lines.size() - index, 16)), separator);
  const Cells cells = reader.take().value_or({});
  return {cells.begin(), cells.end()};
}

Columns columns_named(const std::vector<std::string>& headings) {
  return columns_of({headings.begin(), headings.end()});
}

// "Device, Port, Device, Port" below the merged cells "Source" and "Destination".
void add_groups(const std::vector<std::string>& groups, std::vector<std::string>& headings) {
  const std::vector<std::string> bare = headings;
  std::string group;
  for (size_t at = 0; at < bare.size(); ++at) {
    if (at < groups.size() && !groups[at].empty()) group = groups[at];
    if (std::ranges::count(bare, bare[at]) > 1) headings[at] = group + ' ' + bare[at];
  }
}

std::optional<Header> header_at(Lines lines, size_t index, char separator) {
  Header header{index, separator, {}, texts_at(lines, index, separator)};
  header.columns = columns_named(header.headings);
  if (index > 0 && count_known(header.columns) > 1) {
    std::vector<std::string> grouped = header.headings;
    add_groups(texts_at(lines, index - 1, separator), grouped);
    const Columns columns = columns_named(grouped);
    if (has(columns, kSwitch) && !has(header.columns, kSwitch)) {
      header = {index, separator, columns, grouped};
    }
  }
  const Columns& columns = header.columns;
  const bool is_all_known = count_known(columns) == columns.size();
  // Between spaces or alone, these words may as well be a title's, or YAML's.
  if ((separator == ' ' || count_known(columns) == 1) &&
      (!is_all_known || lines[index].text.find(':') != std::string_view::npos)) {
    return std::nullopt;
  }
  const bool names_a_port =
      has(columns, kPort) || has(columns, kDevice) || has(columns, kPciAddress);
  const bool names_a_link = has(columns, kSwitch) && (has(columns, kNode) || has(columns, kPeer));
  return names_a_port || names_a_link ? std::optional(header) : std::nullopt;
}

// Excel's first line may name it.
std::string separators_of(Lines lines) {
  std::string_view first = lines.front().text;
  if (first.starts_with('"')) first.remove_prefix(1);
  const bool is_named = first.size() > 4 && cabling::starts_in_any_case(first, "sep=");
  return std::string(is_named ? first.substr(4, 1) : "") + std::string(cabling::kSeparators);
}

// Where the first column counts or labels the cables, "#12" begins a row.
bool is_comment(std::string_view start, const Header& header) {
  if (!start.starts_with('#')) return false;
  const bool may_be_number = header.columns[0].value_or(kLabel) == kLabel;
  return !may_be_number || start.find_first_of("0123456789") != 1;
}

// A title over some rows, a total or a signature, as against a row with little in it.
bool is_remark(const Record& record) {
  const auto& cells = record.cells;
  if (!cells[kSwitch].empty() && !cells[kSwitchPort].empty()) return false;
  const auto begins_a_total = [](std::string_view cell) {
    return cabling::starts_in_any_case(cell, "total") || cabling::starts_in_any_case(cell, "sum:");
  };
  const auto is_prose = [](std::string_view cell) { return cell.find(' ') != cell.npos; };
  const auto filled = cells.size() - std::ranges::count(cells, std::string_view());
  return filled == 0 || std::ranges::any_of(cells, begins_a_total) ||
         (filled == 1 && std::ranges::any_of(cells, is_prose));
}

// A spreadsheet saves a merged cell in its first row alone.
Result<void> fill_merged(Record& record, Record& above, const Columns& columns) {
  auto& cells = record.cells;
  const bool has_port =
      !cells[kPort].empty() || !cells[kDevice].empty() || !cells[kPciAddress].empty();
  for (const auto& [machine, is_needed] :
       {std::pair(kNode, has_port),
        std::pair(kSwitch, !cells[kSwitchPort].empty() && cells[kSwitchId].empty())}) {
    if (!cells[machine].empty()) above.cells[machine] = cells[machine];
    if (!is_needed || !has(columns, machine)) continue;
    cells[machine] = above.cells[machine];
    if (cells[machine].empty()) {
      return fault(record.line, "has a port but no {}", machine == kNode ? "host" : "switch");
    }
  }
  return {};
}

Result<Record> record_of(const Cells& cells, const Header& header, const Line& line) {
  const size_t width = header.columns.size();
  Record record{line.number};
  for (size_t at = 0; at < cells.size(); ++at) {
    std::string_view cell = cells[at];
    if (at >= width && cell.starts_with('#')) break;
    if (at + 1 == std::min(cells.size(), width) && !cell.starts_with('\'')) {
      cell = trim(cell.substr(0, cell.find(" # ")));
    }
    if (is_empty_cell(cell)) continue;
    if (at >= width) {
      return fault(line.number, "has {} cells under {} headings; quote a cell that holds {}",
                   cells.size(), width, shown({&header.separator, 1}));
    }
    if (header.columns[at]) record.cells[*header.columns[at]] = cell;
  }
  return record;
}

}  // namespace

std::optional<Header> find_header(Lines lines) {
  const std::string separators = separators_of(lines);
  const bool may_be_yaml = cabling::is_document(lines);
  std::optional<Header> best;
  for (size_t index = 0; index < std::min(lines.size(), cabling::kMostLinesOfTitle); ++index) {
    const std::string_view text = lines[index].text;
    if (text.size() > cabling::kMaxHeaderBytes || text.find('{') != text.npos ||
        text.find("\":") != text.npos || (may_be_yaml && trim(text).starts_with("# "))) {
      continue;
    }
    for (const char separator : separators) {
      if (separator != ',' && text.find(separator) == text.npos) continue;
      // "Source Device,Source Port" has more words than it has headings.
      if (separator == ' ' && best && best->index == index) continue;
      auto header = header_at(lines, index, separator);
      if (header && (!best || count_known(header->columns) > count_known(best->columns))) {
        best = std::move(header);
      }
    }
    if (best && count_known(best->columns) > 3 && !lines[index].is_blank_or_comment()) break;
  }
  if (best || may_be_yaml) return best;
  const size_t first = std::ranges::find_if_not(lines, &Line::is_blank_or_comment) - lines.begin();
  for (const char separator : separators) {
    const std::vector<std::string> texts = texts_at(lines, first, separator);
    if (auto columns = columns_without_headings({texts.begin(), texts.end()})) {
      return Header{first, separator, std::move(*columns), {}};
    }
  }
  return std::nullopt;
}

Result<Ignored> read_table(Lines lines, const Header& header, const RecordTaker& take) {
  TRY(cabling::check_unambiguous(header.columns, header.headings, lines[header.index].number));
  CellReader reader(lines.subspan(header.index), header.separator);
  const Cells headings = header.headings.empty() ? Cells() : TRY(reader.take());
  Record above;
  while (!reader.is_done()) {
    const Line line = reader.line();
    if (is_comment(trim(line.text), header)) {
      reader.skip();
      continue;
    }
    const Cells cells = TRY(reader.take());
    if (cells == headings || is_comment(cells[0], header)) continue;
    Record record = TRY(record_of(cells, header, line));
    if (is_remark(record)) continue;
    if (cells.size() < header.columns.size() && (!line.is_ended || header.separator == ' ')) {
      return fault(line.number, "has {} of {} cells; is the file cut off?", cells.size(),
                   header.columns.size());
    }
    TRY(fill_merged(record, above, header.columns));
    TRY(take(record));
  }
  Ignored ignored;
  for (size_t at = 0; at < header.headings.size(); ++at) {
    if (!header.columns[at] && !header.headings[at].empty()) ignored.push_back(header.headings[at]);
  }
  return ignored;
}

}  // namespace fabricscope::diagnose::sheet
