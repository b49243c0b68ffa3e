// The cabling sheet, read whole and for one node.
#pragma once

#include "diagnose/sheet/sheet.hpp"
#include "properties.hpp"

namespace fabricscope::fuzz {

inline void check_rows(const std::vector<diagnose::sheet::Row>& rows, size_t file_bytes) {
  for (const diagnose::sheet::Row& row : rows) {
    demand(row.line >= 1 && row.line <= file_bytes, "a row has its line");
    for (const std::string_view text :
         {row.near.machine, row.near.port, row.near.id, row.far.machine, row.far.port, row.far.id,
          row.device, row.pci_address, row.speed, row.module, row.firmware, row.label}) {
      demand(is_utf8(text), "cells are UTF-8");
    }
  }
}

// Each reads a copy that is gone before its rows are looked at, since a sheet must own its texts.
inline bool check_sheet(std::string_view file) {
  using namespace diagnose::sheet;
  const Result<Sheet> own = read_for_node(std::string(file), "gpu01");
  if (is_taken(own)) {
    check_rows(own->rows, file.size());
    check_rows(own->others, file.size());
  }
  Result<Sheet> whole = read_whole(std::string(file));
  if (!is_taken(whole)) return false;
  check_rows(whole->rows, file.size());
  const size_t listed = whole->rows.size();
  if (is_taken(settle(whole->rows))) {
    demand(whole->rows.size() <= listed && whole->rows.empty() == (listed == 0),
           "settling only joins rows");
  }
  return true;
}

}  // namespace fabricscope::fuzz
