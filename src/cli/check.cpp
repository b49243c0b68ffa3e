#include <algorithm>

#include "cli/check_sheet.hpp"
#include "cli/check_text.hpp"
#include "cli/commands.hpp"
#include "cli/exit_code.hpp"
#include "cli/gather.hpp"
#include "cli/table.hpp"
#include "diagnose/checks/judge.hpp"
#include "diagnose/checks/table.hpp"
#include "diagnose/checks/verdict_json.hpp"
#include "diagnose/sheet/load.hpp"
#include "fabricscope/text.hpp"
#include "sys/process.hpp"

namespace fabricscope::cli {
namespace {

using diagnose::Finding;
using diagnose::Scope;
using diagnose::Severity;
using diagnose::Verdict;

constexpr std::string_view kFailOn = "--fail-on";

// The least that makes the command fail.
struct Bar {
  std::string_view name;
  Severity severity;
  bool node_only = false;

  bool is_met_by(const Finding& finding) const {
    return finding.severity >= severity && (!node_only || finding.scope == Scope::node);
  }
};

constexpr Bar kBars[] = {
    {"unknown", Severity::unknown},
    {"warning", Severity::warning},
    {"critical", Severity::critical},
    {"node-critical", Severity::critical, true},
};

struct CheckFlags {
  GatherFlags gather;
  SheetFlags sheet;
  std::string fail_on{kBars[0].name};
  bool daemon_verdict = false;
  bool json = false;
  bool brief = false;
  bool verbose = false;
  bool list = false;
};

const Bar& bar_named(std::string_view name) {
  const Bar* found = std::ranges::find(kBars, name, &Bar::name);
  return found != std::end(kBars) ? *found : kBars[0];
}

// An error is "could not tell", which --fail-on lets pass. A hook with a mistake in it must not
// drain a cluster, even if the mistake is in that very flag: so the words are searched as they were
// typed, and a level that is none is still taken for a wish to fail on less.
int exit_code_of_error(std::span<const std::string_view> words) {
  bool fails = true;
  for (size_t i = 0; i < words.size(); ++i) {
    const size_t equals = words[i].find('=');
    if (!nearest(words[i].substr(0, equals), std::span(&kFailOn, 1))) continue;
    const std::string_view next = i + 1 < words.size() ? words[i + 1] : "";
    const std::string_view level = equals == next.npos ? next : words[i].substr(equals + 1);
    fails = nearest(level, std::span(&kBars[0].name, 1)).has_value();
  }
  return fails ? could_not_tell(words) : 0;
}

Result<void> list_checks() {
  Table table({"CHECK", "GROUP", "SCOPE", "EXPLAINS"});
  for (const diagnose::Check& check : diagnose::all_checks()) {
    table.add({std::string(check.name), std::string(check.group), std::string(name_of(check.scope)),
               std::string(check.explains)});
  }
  return sys::write_to_stdout(table.render(wants_colour()));
}

Result<Verdict> examine(const CheckFlags& flags) {
  if (flags.daemon_verdict) return verdict_of_daemon(flags.gather);
  if (flags.sheet.is_of_fabric()) return check_fabric(flags.sheet, flags.gather);
  const Gathered gathered = TRY(gather(flags.gather));
  auto expected = diagnose::expectations_of(gathered.settings, gathered.evidence.node);
  if (!expected.sheet_problem.empty() && gives_sheet(flags.gather)) {
    return Error{Cause::malformed, expected.sheet_problem};
  }
  // A daemon keeps the memory up to date by itself.
  const auto learning = gathered.daemon.empty() ? diagnose::Learning::yes : diagnose::Learning::no;
  return diagnose::judge_and_remember(gathered.evidence, std::move(expected), learning);
}

Result<int> check(const CheckFlags& flags) {
  if (flags.json && flags.brief) return failure(Cause::malformed, "choose --json or --brief");
  if (flags.daemon_verdict && (flags.sheet.is_of_fabric() || !flags.sheet.first_sheet.empty())) {
    return failure(Cause::malformed, "choose --daemon-verdict or {}",
                   !flags.sheet.first_sheet.empty() ? "--write-sheet" : "a map");
  }
  if (flags.list) {
    TRY(list_checks());
    return 0;
  }
  if (!flags.sheet.first_sheet.empty()) {
    TRY(write_first_sheet(flags.sheet, flags.gather));
    return 0;
  }
  const Verdict verdict = TRY(examine(flags));
  const Bar& bar = bar_named(flags.fail_on);
  const auto failing = std::ranges::find_if(
      verdict.findings, [&](const Finding& finding) { return bar.is_met_by(finding); });
  const bool fails = failing != verdict.findings.end();

  TRY(sys::write_to_stdout(flags.json    ? diagnose::verdict_to_json(verdict, true) + "\n"
                           : flags.brief ? verdict_line(verdict, fails ? &*failing : nullptr)
                                         : verdict_text(verdict, flags.verbose, wants_colour())));
  return fails ? exit_code_of(failing->severity) : 0;
}

}  // namespace

Command check_command() {
  const auto flags = std::make_shared<CheckFlags>();
  Flag fail_on{std::string(kFailOn), &flags->fail_on, "LEVEL",
               "Exit with 0 below this: unknown (default), warning, critical, or node-critical for "
               "critical faults of the node itself"};
  for (const Bar& bar : kBars) fail_on.choices.push_back(bar.name);
  const Flags own{
      fail_on,
      {"--daemon-verdict", &flags->daemon_verdict, "",
       "Print what the daemon found, by its own settings, instead of judging its readings here"},
      json_flag(flags->json),
      {"--brief", &flags->brief, "", "Print one line, for a drain reason or a Node condition"},
      {"--verbose", &flags->verbose, "", "Also list what was not checked, and why"},
      {"--list", &flags->list, "", "List the checks and exit"},
  };
  return {"check",
          "Is this node fit for a job? Exits 0 ok, 1 warning, 2 critical, 3 could not tell",
          own + sheet_flags(flags->sheet, flags->gather.config) + gather_flags(flags->gather),
          [flags] { return check(*flags); }, exit_code_of_error};
}

}  // namespace fabricscope::cli
