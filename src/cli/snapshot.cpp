#include <sys/stat.h>

#include <csignal>

#include "cli/commands.hpp"
#include "cli/gather.hpp"
#include "cli/json.hpp"
#include "cli/table.hpp"
#include "diagnose/checks/judge.hpp"
#include "diagnose/sheet/load.hpp"
#include "diagnose/snapshot/file.hpp"
#include "fabricscope/text.hpp"
#include "sys/directory.hpp"
#include "sys/draft.hpp"
#include "sys/process.hpp"

namespace fabricscope::cli {
namespace {

using namespace diagnose;

struct SnapshotFlags {
  GatherFlags gather;
  std::string output = ".";
  std::string note;
  bool force = false;
  bool json = false;

  bool to_stdout() const { return output == "-"; }
};

bool is_folder(const std::string& path) {
  return bool(sys::Directory::open(path));
}

Error is_taken(const std::string& path) {
  return failure(Cause::malformed, "{}: exists, and is left alone; --force replaces it", path);
}

// Before the window is waited out, and while the fault may still be there to try again.
Result<void> check_flags(const SnapshotFlags& flags) {
  if (flags.note.size() > kMostNoteBytes) {
    return failure(Cause::malformed, "--note: is over {} bytes", kMostNoteBytes);
  }
  if (flags.output.empty()) return failure(Cause::malformed, "--output: is empty");
  if (flags.to_stdout()) return {};
  const bool in_folder = is_folder(flags.output);
  if (struct stat old{}; !in_folder && lstat(flags.output.c_str(), &old) == 0) {
    if (stat(flags.output.c_str(), &old) == 0 && !S_ISREG(old.st_mode)) {
      return failure(Cause::malformed, "{}: is not a plain file; --output - is standard output",
                     flags.output);
    }
    if (!flags.force) return is_taken(flags.output);
  }
  const auto trial = sys::Draft::begin(in_folder ? flags.output + "/snapshot" : flags.output);
  if (trial) return {};
  return failure(trial.error().cause, "cannot write to {}: {}; --output names another place",
                 in_folder ? sys::resolve(flags.output).value_or(flags.output) : flags.output,
                 trial.error().message);
}

Result<std::string> write_to(const ByteSink& sink, SavedSnapshot& it) {
  std::optional<Recording> history = std::move(it.history);
  const auto all_at_once = [&] { return std::exchange(history, std::nullopt); };
  return write_snapshot(it.head, it.verdict, it.evidence, all_at_once, sink);
}

Result<void> save(SavedSnapshot& it, const std::string& path, bool force) {
  sys::Draft draft = TRY(sys::Draft::begin(force ? sys::resolve(path).value_or(path) : path));
  it.sha256 = TRY(write_to([&](std::string_view bytes) { return draft.write(bytes); }, it));
  return force ? draft.replace() : draft.publish();
}

std::string receipt(const SavedSnapshot& it, const std::string& path, bool json) {
  const std::string_view status = name_of(it.verdict.status);
  if (json) {
    return printed({{"path", path},
                    {"run_id", it.head.run_id},
                    {"sha256", it.sha256},
                    {"node", it.head.node},
                    {"timestamp_seconds", it.head.timestamp_seconds()},
                    {"status", status}});
  }
  return fmt::format("saved   {}\nrun id  {}\nsha256  {}\nstatus  {}, {}\n", printable(path),
                     it.head.run_id, it.sha256, status,
                     count_of(it.verdict.findings.size(), "finding"));
}

Result<void> snapshot(const SnapshotFlags& flags) {
  std::signal(SIGXFSZ, SIG_IGN);  // or `ulimit -f` would leave a draft behind
  TRY(check_flags(flags));
  Gathered gathered = TRY(gather(flags.gather, WithHistory::yes));
  auto expected = diagnose::expectations_of(gathered.settings, gathered.evidence.node);
  SavedSnapshot it{SnapshotHead::of(gathered.evidence, !gathered.daemon.empty()),
                   judge_and_remember(gathered.evidence, std::move(expected), Learning::no),
                   std::move(gathered.evidence), std::move(gathered.history)};
  it.head.note = flags.note;
  if (flags.to_stdout()) {
    TRY(write_to(sys::write_to_stdout, it));
    return {};
  }

  std::string path = flags.output;
  if (is_folder(path)) {
    path = (path == "." ? "" : path.ends_with('/') ? path : path + "/") + it.head.file_name();
  }
  if (const Result<void> saved = save(it, path, flags.force); !saved) {
    return saved.error().code == EEXIST ? is_taken(path) : saved.error().within(path);
  }
  return sys::write_to_stdout(receipt(it, path, flags.json));
}

}  // namespace

Command snapshot_command() {
  const auto flags = std::make_shared<SnapshotFlags>();
  const Flags own{
      {"--output", &flags->output, "PATH",
       "A file, a folder, or - for standard output (default: a new file here)"},
      {"--force", &flags->force, "", "Replace that file if it exists"},
      {"--note", &flags->note, "TEXT", "A remark to keep with it"},
      json_flag(flags->json, "what was saved"),
  };
  return {"snapshot", "Save the evidence, before anyone touches a cable",
          own + gather_flags(flags->gather), [flags] { return snapshot(*flags); }};
}

}  // namespace fabricscope::cli
