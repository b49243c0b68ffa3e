#include "cli/commands.hpp"
#include "cli/exit_code.hpp"
#include "cli/servers.hpp"
#include "cli/table.hpp"
#include "cli/why_report.hpp"
#include "fabricscope/text.hpp"
#include "sys/directory.hpp"
#include "sys/process.hpp"

namespace fabricscope::cli {
namespace {

namespace why = diagnose::why;

constexpr size_t kMaxNameMapBytes = 1 << 20;

struct WhyFlags {
  prometheus_client::Server prometheus;
  std::vector<why::Subject> subjects;
  std::string at;
  std::string since;
  std::string name_map;
  bool json = false;
};

Result<int> answer(const WhyFlags& flags) {
  if (flags.subjects.size() != 1) {
    return failure(Cause::malformed, "give one of --workload, --pod, --slurm-job and --node");
  }
  const std::string names =
      flags.name_map.empty() ? "" : TRY(sys::read_file(flags.name_map, kMaxNameMapBytes));
  const why::Question question{flags.subjects[0], flags.at, flags.since,
                               TRY(why::sources_with(names).within(flags.name_map))};
  const why::Report report = TRY(why::explain(flags.prometheus, question));
  TRY(sys::write_to_stdout(flags.json ? why_json(report) : why_text(report, wants_colour())));
  using diagnose::Severity;
  if (!report.causes.empty()) return exit_code_of(Severity::warning);
  return exit_code_of(report.is_clean ? Severity::ok : Severity::unknown);
}

Flag::Each subject_of(WhyFlags& flags, why::Subject::Kind kind) {
  return [&flags, kind](const std::string& typed) -> Result<void> {
    const std::string name(trim(typed));
    if (name.empty() || name.ends_with('/') || printable(name) != name) {
      return failure(Cause::malformed, R"("{}" is not a name)", printable(name));
    }
    flags.subjects.push_back({kind, name});
    return {};
  };
}

}  // namespace

Command why_command() {
  using enum why::Subject::Kind;
  const auto flags = std::make_shared<WhyFlags>();
  const Flags own{
      {"--workload", subject_of(*flags, workload), "[NAMESPACE/]NAME",
       "A workload; NAME may be KIND/NAME"},
      {"--pod", subject_of(*flags, pod), "[NAMESPACE/]NAME",
       "A Pod, with the rest of its workload"},
      {"--slurm-job", subject_of(*flags, slurm_job), "ID", "A Slurm job"},
      {"--node", subject_of(*flags, node), "NAME", "A node, whoever uses it"},
      {"--at", &flags->at, "TIME", "The end of the period (default: now)"},
      {"--since", &flags->since, "DURATION|TIME", "Its start (default: 10m before its end)"},
      {"--name-map", &flags->name_map, "FILE", "Your names for step times, GPU and switch series"},
      json_flag(flags->json),
  };
  Flags server = prometheus_flags(flags->prometheus, "The Prometheus that scrapes the daemons");
  server.front().required = true;
  return {"why", "Say why a job is slow: which link, switch or GPU, or whose traffic", own + server,
          [flags] { return answer(*flags); }, could_not_tell};
}

}  // namespace fabricscope::cli
