#include "cli/check_text.hpp"
#include "cli/commands.hpp"
#include "cli/input.hpp"
#include "cli/table.hpp"
#include "diagnose/checks/verdict_json.hpp"
#include "diagnose/checks/words.hpp"
#include "diagnose/snapshot/file.hpp"
#include "fabricscope/text.hpp"
#include "sys/process.hpp"

namespace fabricscope::cli {
namespace {

using namespace diagnose;

struct DecodeSnapshotFlags {
  Input file;
  bool json = false;
  bool verbose = false;
};

std::string history_text(const Recording& history) {
  std::optional<std::pair<WallTime, WallTime>> reach;
  size_t points = 0;
  for (const Curve& curve : history.series) {
    if (curve.points.empty()) continue;
    points += curve.points.size();
    if (!reach) reach = {curve.points.front().time, curve.points.back().time};
    reach = {std::min(reach->first, curve.points.front().time),
             std::max(reach->second, curve.points.back().time)};
  }
  if (!reach) return "none";
  return fmt::format("{} points over {}{}", points, duration_text(reach->second - reach->first),
                     history.truncated ? ", shortened to fit" : "");
}

std::string as_text(const SavedSnapshot& it, bool verbose) {
  std::string text;
  const auto line = [&](std::string_view name, const std::string& value) {
    if (!value.empty()) text += fmt::format("{:<9}{}\n", name, printable(value));
  };
  line("taken", fmt::format("{}, by {}", utc_text(it.head.taken), it.head.written_by));
  line("run id", it.head.run_id);
  line("sha256", it.sha256 + ", verified");
  line("note", it.head.note);
  for (const auto& [check, place, evidence] : it.head.triggers) {
    line("trigger", fmt::format("{}{}{}: {}", check, place == Place() ? "" : " on ", name_of(place),
                                evidence));
  }
  line("series", std::to_string(it.evidence.observations.size()));
  line("history", history_text(it.history));
  return text + "\n" + verdict_text(it.verdict, verbose, wants_colour());
}

Result<void> decode_snapshot(const DecodeSnapshotFlags& flags) {
  const SavedSnapshot it = TRY(read_snapshot(flags.file.path()));
  return sys::write_to_stdout(flags.json ? verdict_to_json(it.verdict, true) + "\n"
                                         : as_text(it, flags.verbose));
}

}  // namespace

Command decode_snapshot_command() {
  const auto flags = std::make_shared<DecodeSnapshotFlags>();
  const Flags own{
      flags->file.operand("FILE", "A snapshot"),
      json_flag(flags->json, "its verdict, as `check --json` gave it"),
      {"--verbose", &flags->verbose, "", "Also list what was not checked, and why"},
  };
  return {"decode snapshot", "Verify a snapshot, and show what it found", own,
          [flags] { return decode_snapshot(*flags); }};
}

}  // namespace fabricscope::cli
