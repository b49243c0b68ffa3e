// A sheet's rows as they are written, whether a table or YAML holds them.
#pragma once

#include <array>
#include <functional>

#include "formats/cabling/cells.hpp"

namespace fabricscope::diagnose::sheet {

enum Column : uint8_t {
  kNode,
  kPort,
  kDevice,
  kPciAddress,
  kSwitch,
  kSwitchId,
  kSwitchPort,
  kPeer,  // a switch at the other end of a row that has no node
  kPeerId,
  kPeerPort,
  kNetwork,
  kSpeed,
  kModule,
  kModuleSerial,
  kModuleFirmware,
  kFirmware,
  kLabel,
  kColumnCount,
};

using Columns = std::vector<std::optional<Column>>;

// What each heading, or each key of a map, stands for.
Columns columns_of(const cabling::Cells& headings);
// For a first row that is a cable already.
std::optional<Columns> columns_without_headings(const cabling::Cells& cells);

// Its text lasts only for the call that is given it.
struct Record {
  size_t line = 0;
  std::array<std::string_view, kColumnCount> cells;
};

using RecordTaker = std::function<Result<void>(const Record&)>;
using Ignored = std::vector<std::string>;

struct Header {
  size_t index = 0;  // of its line
  char separator = ',';
  Columns columns;
  std::vector<std::string> headings;  // none if the first row is a cable
};

std::optional<Header> find_header(cabling::Lines lines);
Result<Ignored> read_table(cabling::Lines lines, const Header& header, const RecordTaker& take);

Result<Ignored> read_yaml(const std::string& text, const RecordTaker& take);

}  // namespace fabricscope::diagnose::sheet
