// What `check` does with a cabling sheet beyond one node's rules: a whole fabric, and a first
// sheet.
#pragma once

#include "cli/gather.hpp"
#include "diagnose/checks/finding.hpp"

namespace fabricscope::cli {

struct SheetFlags {
  std::string map;
  std::string config_map;
  std::string first_sheet;

  bool is_of_fabric() const { return !map.empty() || !config_map.empty(); }
};

// --expect, --write-sheet, --map, and --config-map with the way to its cluster.
Flags sheet_flags(SheetFlags& given, ConfigSources& config);

// Whether --expect names the sheet, and not the configuration.
bool gives_sheet(const GatherFlags& gather);

Result<diagnose::Verdict> check_fabric(const SheetFlags& given, const GatherFlags& gather);

Result<void> write_first_sheet(const SheetFlags& given, const GatherFlags& gather);

}  // namespace fabricscope::cli
