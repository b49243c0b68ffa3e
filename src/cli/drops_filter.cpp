#include "cli/drops_filter.hpp"

#include <algorithm>

#include "formats/drop_reasons.hpp"

namespace fabricscope::cli {
namespace {

bool passes(const TextList& patterns, const std::string& name) {
  return patterns.empty() || (!name.empty() && matches_any(patterns, name));
}

Flag owner_filter(const char* name, TextList& patterns, const char* help) {
  return {.name = name,
          .target = &patterns,
          .value = "GLOB,...",
          .help = help,
          .needs = "--prometheus"};
}

}  // namespace

Flags DropFilter::flags() {
  return {
      {"--switch", &switches, "GLOB,...", "Only what these switches or hosts dropped"},
      {"--reason", &reasons, "GLOB,...", "Only these reasons, such as no_buffer_space"},
      owner_filter("--pod", pods, "Only from or to these Pods: NAME or NAMESPACE/NAME"),
      owner_filter("--workload", workloads, "Only from or to these: [NAMESPACE/][KIND/]NAME"),
      owner_filter("--slurm-job", jobs, "Only from or to these jobs"),
      owner_filter("--node", nodes, "Only from or to these nodes"),
  };
}

Result<void> DropFilter::check() const {
  for (const TextList* patterns : {&switches, &reasons, &pods, &workloads, &jobs, &nodes}) {
    for (const std::string& pattern : *patterns) TRY(check_pattern(pattern));
  }
  for (const std::string& reason : reasons) {
    if (reason.find_first_of("*?[") == reason.npos) {
      TRY(check_choice(reason, drop_reason_names()).within("--reason"));
    }
  }
  return {};
}

bool DropFilter::wants(const std::string& switch_name, const std::string& reason) const {
  return passes(switches, switch_name) && passes(reasons, reason);
}

bool DropFilter::concerns(const diagnose::Loss& loss) const {
  const auto is_wanted = [&](const diagnose::Party& party) {
    const owners::Owner& owner = party.owner;
    const auto names = [&](const TextList& patterns, const std::string& name) {
      return passes(patterns, name) ||
             (!name.empty() && passes(patterns, owner.namespace_ + "/" + name));
    };
    const std::string without_kind = owner.workload.substr(owner.workload.find('/') + 1);
    return names(pods, owner.pod) &&
           (names(workloads, owner.workload) || names(workloads, without_kind)) &&
           passes(jobs, owner.slurm_job) && passes(nodes, party.node);
  };
  return is_wanted(diagnose::Party()) || std::ranges::any_of(loss.source.parties, is_wanted) ||
         std::ranges::any_of(loss.destination.parties, is_wanted);
}

bool DropFilter::may_concern(const diagnose::Loss& loss) const {
  return std::ranges::any_of(std::array{&loss.source, &loss.destination}, [&](const auto* end) {
    return end->attribution == diagnose::Attribution::shared && passes(nodes, end->parties[0].node);
  });
}

}  // namespace fabricscope::cli
