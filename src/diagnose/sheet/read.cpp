// From a sheet's records to its rows: whose they are, and whether they make sense.
#include <algorithm>
#include <unordered_set>

#include "diagnose/sheet/records.hpp"
#include "diagnose/sheet/sheet.hpp"
#include "diagnose/sheet/values.hpp"
#include "fabricscope/text.hpp"
#include "formats/cabling/hostlist.hpp"
#include "formats/cabling/identity.hpp"
#include "formats/cabling/layout.hpp"
#include "formats/cabling/readers.hpp"

namespace fabricscope::diagnose::sheet {
namespace {

using cabling::fault;
using cabling::is_same_machine;
using cabling::shown;

constexpr size_t kMostOthers = 4096;

using RowTaker = std::function<Result<void>(Row&)>;

bool is_guarded(std::string_view cell) {
  return cell.starts_with('\'') || cell.starts_with("=\"");
}

bool is_unused(std::string_view cell) {
  constexpr std::string_view kWords = " unused spare notconnected notcabled uncabled notused nc ";
  return !cell.empty() && cell.find_first_of("0123456789") == cell.npos &&
         kWords.find(fmt::format(" {} ", cabling::letters_of(cell))) != kWords.npos;
}

// Both may be in one cell: "leaf1:swp1", "leaf1 Eth1/1".
End end_of(std::string_view machine, std::string_view port, std::string_view id) {
  const size_t colon = machine.find(':');
  const size_t gap = colon != machine.npos ? colon : machine.rfind(' ');
  if (!port.empty() || gap == machine.npos || is_guarded(machine) ||
      std::ranges::count(machine, ':') > 2 ||
      machine.find_first_of("0123456789", gap) == machine.npos ||
      (colon == machine.npos && machine.find_first_of("0123456789") > gap) ||
      machine.find(',') != machine.npos) {
    return {machine, port, id};
  }
  return {trim(machine.substr(0, gap)), trim(machine.substr(gap + 1)), id};
}

// Nothing for a switch's spare port, a port that is marked as unused, or a name over some rows.
std::optional<Row> row_of(const Record& record) {
  const auto& cells = record.cells;
  const bool is_trunk = cells[kNode].empty() && !cells[kPeer].empty() && cells[kPort].empty();
  const End middle = end_of(cells[kSwitch], cells[kSwitchPort], cells[kSwitchId]);
  Row row{.line = record.line,
          .near = is_trunk ? middle : end_of(cells[kNode], cells[kPort], {}),
          .far = is_trunk ? end_of(cells[kPeer], cells[kPeerPort], cells[kPeerId]) : middle,
          .device = cells[kDevice],
          .pci_address = cells[kPciAddress],
          .speed = cabling::starts_in_any_case(cells[kSpeed], "auto") ? "" : cells[kSpeed],
          .module = cells[kModule],
          .module_serial = cells[kModuleSerial],
          .module_firmware = cells[kModuleFirmware],
          .firmware = cells[kFirmware],
          .label = cells[kLabel],
          .is_management = !cells[kNetwork].empty() && sounds_like_management(cells[kNetwork])};
  // "Device" may head a column of machines or of adapters.
  if (row.device.empty() && parse_count(row.near.port) &&
      sounds_like_rdma_device(row.near.machine)) {
    row.device = std::exchange(row.near.machine, {});
  }
  if (row.near.machine == "*") row.near.machine = {};
  if (is_unused(row.far.machine) || is_unused(row.near.machine)) return std::nullopt;
  if (row.port().empty() && (!row.near.is_named() || !row.far.is_named())) return std::nullopt;
  return row;
}

class Reader {
 public:
  explicit Reader(std::string_view bytes)
      : text_(cabling::plain_text(bytes)), lines_(cabling::lines_of(text_)) {}

  // Calls `take` for each row, and where that has a list of hosts, for each of them.
  Result<void> for_each_row(const RowTaker& take) {
    const auto first = std::ranges::find_if_not(lines_, &cabling::Line::is_blank_or_comment);
    if (first == lines_.end()) return failure(Cause::malformed, "is empty");
    size_t count = 0;
    const RecordTaker take_record = [&](const Record& record) -> Result<void> {
      std::optional<Row> row = row_of(record);
      if (!row) return {};
      const std::string_view hosts = row->near.machine;
      ++count;
      if (hosts.find_first_of(",[") == hosts.npos || is_guarded(hosts)) return take(*row);
      const auto names = cabling::expand_hostlist(hosts);
      if (!names) return fault(row->line, "{}", names.error().message);
      count += names->size();
      if (count > cabling::kMostLinks) {
        return fault(row->line, "there are over {} cables", cabling::kMostLinks);
      }
      for (const std::string& name : *names) {
        Row one = *row;
        one.near.machine = name;
        TRY(take(one));
      }
      return {};
    };
    if (!header_) header_ = find_header(lines_);
    if (!header_ && !cabling::is_document(lines_)) {
      return fault(first->number,
                   "{} begins neither YAML nor a table with headings such as host, port, switch "
                   "and switch_port",
                   shown(first->text));
    }
    sheet.ignored =
        TRY(header_ ? read_table(lines_, *header_, take_record) : read_yaml(text_, take_record));
    if (count > 0) return {};
    return fault(header_ ? lines_[header_->index].number : first->number,
                 "no cable follows; a row needs a port, or a host and a switch");
  }

  // The row with texts that last.
  Row kept(Row row) const {
    for (std::string_view* cell :
         {&row.near.machine, &row.near.port, &row.near.id, &row.far.machine, &row.far.port,
          &row.far.id, &row.device, &row.pci_address, &row.speed, &row.module, &row.module_serial,
          &row.module_firmware, &row.firmware, &row.label}) {
      if (cell->empty()) continue;
      const std::string text = unguarded(*cell);
      auto* const place = static_cast<char*>(sheet.texts->allocate(text.size() + 1, 1));
      size_t size = std::min(text.size(), cabling::kMaxNameBytes + 1);
      while (size < text.size() && utf8_length(std::string_view(text).substr(size)) == 0) ++size;
      *cell = {place, text.copy(place, size)};
    }
    return row;
  }

  Result<void> add(const Row& written) {
    for (const std::string_view port : {written.near.port, written.far.port}) {
      if (is_guarded(port) || !is_date(port)) continue;
      return fault(written.line,
                   "the port {} is a date, which a spreadsheet makes of 1/1; format "
                   "the column as text and type it again",
                   shown(port));
    }
    for (const std::string_view cell : {written.module_serial, written.module, written.far.id}) {
      if (is_guarded(cell) || !is_rounded_number(cell)) continue;
      return fault(written.line,
                   "{} is a number that a spreadsheet has rounded; format the column "
                   "as text and type it again",
                   shown(cell));
    }
    const Row row = kept(written);
    if (!row.speed.empty() && row.speed != good_speed_ && !gigabits_of(row.speed)) {
      return fault(row.line, "the speed {} is not one such as 400G, 400 Gb/s or NDR",
                   shown(row.speed));
    }
    good_speed_ = row.speed;
    if (!row.far.port.empty() && !row.far.is_named()) {
      return fault(row.line, "has the switch's port {} but no switch", shown(row.far.port));
    }
    sheet.rows.push_back(row);
    return {};
  }

  Sheet sheet;

 private:
  std::string text_;
  std::vector<cabling::Line> lines_;
  std::optional<Header> header_;
  std::string_view good_speed_;
};

// gpu7 for gpu007 or gpu-7.
std::string rough_name(std::string_view name) {
  std::string rough;
  for (const char letter : cabling::letters_of(cabling::short_name(name))) {
    if (letter != '0' || (!rough.empty() && std::isdigit(rough.back()) != 0)) rough += letter;
  }
  return rough;
}

// A short name may fit gpu1.east and gpu1.west.
Result<void> check_one_node(const std::vector<Row>& rows) {
  const Row* first = nullptr;
  for (const Row& row : rows) {
    if (cabling::short_name(row.near.machine) == cabling::full_name(row.near.machine)) continue;
    if (first == nullptr) first = &row;
    if (is_same_machine(first->near.machine, row.near.machine)) continue;
    return fault(row.line,
                 "this node may be {}, or {} of line {}; give its full name with --node-name",
                 shown(row.near.machine), shown(first->near.machine), first->line);
  }
  return {};
}

Result<void> add_others(Reader& reader, const std::function<bool(const End&)>& is_node) {
  std::unordered_set<std::string> switches;
  for (const Row& row : reader.sheet.rows) {
    if (row.far.is_named()) switches.insert(key_of({row.far.machine, {}, row.far.id}));
  }
  const auto is_shared = [&](const End& end) {
    return switches.contains(key_of({end.machine, {}, unguarded(end.id)}));
  };
  return reader.for_each_row([&](Row& row) {
    if (!row.near.is_named() || is_node(row.near) || is_node(row.far)) return Result<void>();
    if (is_shared(row.near)) {
      std::swap(row.near, row.far);
    } else if (!is_shared(row.far)) {
      return Result<void>();
    }
    if (reader.sheet.others.size() < kMostOthers) reader.sheet.others.push_back(reader.kept(row));
    return Result<void>();
  });
}

}  // namespace

Result<Sheet> read_for_node(std::string_view bytes, std::string_view node) {
  TRY(cabling::refuse_workbook(bytes));
  Reader reader(bytes);
  const std::string brief = cabling::short_name(node);
  const auto is_node = [&](const End& end) {
    if (is_guarded(end.machine)) return is_same_machine(unguarded(end.machine), node);
    return cabling::starts_in_any_case(end.machine, brief) && is_same_machine(end.machine, node);
  };
  bool has_others = false;
  TRY(reader.for_each_row([&](Row& row) {
    if (!is_node(row.near) && is_node(row.far)) std::swap(row.near, row.far);
    if (!row.near.is_named() || is_node(row.near)) return reader.add(row);
    has_others = true;
    return Result<void>();
  }));
  Sheet& sheet = reader.sheet;
  TRY(check_one_node(sheet.rows));
  for (Row& row : sheet.rows) row.near.machine = {};
  TRY(settle(sheet.rows));
  if (sheet.rows.empty()) {
    TRY(reader.for_each_row([&, rough = rough_name(node)](const Row& row) {
      if (rough_name(row.near.machine) == rough) sheet.like_node = row.near.machine;
      return Result<void>();
    }));
  } else if (has_others) {
    TRY(add_others(reader, is_node));
    for (const Row& other : sheet.others) {
      for (const Row& own : sheet.rows) {
        if (own.far.port.empty() || !cabling::is_same_port(own.far.port, other.far.port)) continue;
        std::vector both{own, other};
        TRY(settle(both));
      }
    }
  }
  return std::move(sheet);
}

Result<Sheet> read_whole(std::string_view bytes) {
  TRY(cabling::refuse_workbook(bytes));
  Reader reader(bytes);
  TRY(reader.for_each_row([&reader](const Row& row) { return reader.add(row); }));
  return std::move(reader.sheet);
}

}  // namespace fabricscope::diagnose::sheet
