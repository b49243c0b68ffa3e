#include "cli/check_sheet.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "cli/setting_flags.hpp"
#include "cli/table.hpp"
#include "diagnose/checks/judge.hpp"
#include "diagnose/sheet/fabric.hpp"
#include "diagnose/sheet/load.hpp"
#include "diagnose/sheet/write.hpp"
#include "fabricscope/text.hpp"
#include "sys/draft.hpp"
#include "sys/log.hpp"
#include "sys/process.hpp"
#include "topology/store.hpp"

namespace fabricscope::cli {
namespace {

namespace sheet = diagnose::sheet;

constexpr size_t kMostGaps = 20;

Result<cabling::Cabling> read_fabric(const SheetFlags& given, const Settings& settings) {
  if (!given.map.empty() && !given.config_map.empty()) {
    return failure(Cause::malformed, "choose --map or --config-map");
  }
  const topology::Store store{given.map, given.config_map, settings};
  TRY(store.check());
  cabling::Cabling fabric = TRY(store.read()).cabling;
  if (!fabric.host_links.empty()) return fabric;
  return failure(Cause::malformed,
                 "the map has no cables; a ConfigMap holds a large one without them, so discover "
                 "it into a file and use --map");
}

Result<sheet::FirstSheet> sheet_of_node(const GatherFlags& flags) {
  const Gathered gathered = TRY(gather(flags));
  sheet::FirstSheet first = sheet::sheet_of(gathered.evidence);
  if (first.cables == 0)
    return failure(Cause::failed, "no port is up, so there is no sheet to write");
  const auto findings = diagnose::judge(gathered.evidence, {gathered.settings}).findings;
  if (!findings.empty() && findings[0].severity > diagnose::Severity::unknown) {
    first.gaps.insert(
        first.gaps.begin(),
        fmt::format("`fabricscope check` finds {} here, and the sheet takes the node as it is",
                    findings[0].check));
  }
  return first;
}

Error sheet_is_taken(const std::string& path) {
  return failure(Cause::malformed,
                 "{}: exists, and is left alone; name a new file, or - "
                 "for standard output",
                 printable(path));
}

Result<void> save(const std::string& path, std::string_view csv) {
  sys::Draft draft = TRY(sys::Draft::begin(path));
  TRY(draft.write(csv));
  return draft.publish();
}

}  // namespace

Flags sheet_flags(SheetFlags& given, ConfigSources& config) {
  // An unset variable in a hook must not turn the comparison off.
  const auto path = [](auto take) {
    return Flag::Each([take](const std::string& text) -> Result<void> {
      if (trim(text).empty()) return failure(Cause::malformed, "needs a file's name");
      take(text);
      return {};
    });
  };
  const Flags own{
      {"--expect", path([&config](const std::string& file) {
         config.overrides.push_back({"--expect", std::string(diagnose::kExpect.key), file});
       }),
       "FILE", "The cabling sheet to compare with, in CSV or YAML"},
      {"--write-sheet", path([&given](const std::string& file) { given.first_sheet = file; }),
       "FILE", "Write a first sheet to a new file, or - for standard output, and exit"},
      {"--map", path([&given](const std::string& file) { given.map = file; }), "FILE",
       "Do either for the whole fabric, from the map of `topology discover`"},
      {"--config-map", &given.config_map, "NAMESPACE/NAME", "The same, from a ConfigMap"},
  };
  return own + kubernetes_flags(config);
}

bool gives_sheet(const GatherFlags& gather) {
  return std::ranges::count(gather.config.overrides, "--expect", &Override::flag) > 0;
}

Result<diagnose::Verdict> check_fabric(const SheetFlags& given, const GatherFlags& gather) {
  const Settings settings = TRY(settings_of(gather.config));
  const std::string path = settings.get(diagnose::kExpect);
  if (path.empty()) return failure(Cause::malformed, "a map needs --expect or --write-sheet");
  const cabling::Cabling fabric = TRY(read_fabric(given, settings));
  sheet::Sheet rows =
      TRY(sheet::read_whole(TRY(diagnose::read_sheet_file(path))).within(printable(path)));
  return sheet::judge_fabric(std::move(rows), fabric).within(printable(path));
}

Result<void> write_first_sheet(const SheetFlags& given, const GatherFlags& gather) {
  const std::string& path = given.first_sheet;
  const std::string extension = lower_case(path.substr(std::min(path.rfind('.'), path.size())));
  if (std::ranges::count(std::array{".xlsx", ".xls", ".ods", ".yaml", ".yml", ".json"}, extension) >
      0) {
    return failure(Cause::malformed, "{}: the sheet is written as CSV; end its name in .csv",
                   printable(path));
  }
  if (gives_sheet(gather)) {
    return failure(Cause::malformed, "choose --expect or --write-sheet");
  }
  if (struct stat old{}; path != "-" && lstat(path.c_str(), &old) == 0) return sheet_is_taken(path);

  sheet::FirstSheet first =
      given.is_of_fabric()
          ? sheet::sheet_of(TRY(read_fabric(given, TRY(settings_of(gather.config)))))
          : TRY(sheet_of_node(gather));
  if (first.gaps.size() > kMostGaps) {
    first.gaps[kMostGaps - 1] = fmt::format("and {} more", first.gaps.size() - kMostGaps + 1);
    first.gaps.resize(kMostGaps);
  }
  for (const std::string& gap : first.gaps) sys::log(sys::Severity::warning, printable(gap));
  if (path == "-") return sys::write_to_stdout(first.csv);
  if (const Result<void> saved = save(path, first.csv); !saved) {
    return saved.error().code == EEXIST ? sheet_is_taken(path)
                                        : saved.error().within(printable(path));
  }
  return sys::write_to_stdout(
      fmt::format("{}: {}\n", printable(path), count_of(first.cables, "cable")));
}

}  // namespace fabricscope::cli
