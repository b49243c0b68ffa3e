#include "diagnose/checks/judge.hpp"
#include "diagnose/snapshot/diff.hpp"
#include "snapshot_properties.hpp"

namespace fabricscope::fuzz {
namespace {

// Labels and values are parsed once more by those that make sense of them.
bool check_two_snapshots(std::string_view bodies) {
  const auto first = read_sealed(halves_of(bodies).first);
  const auto second = read_sealed(halves_of(bodies).second);
  if (!first || !second) return false;
  for (const diagnose::Change& change : difference_of(*first, *second).changes) {
    demand(!change.text.empty(), "a change is put in words");
  }
  const diagnose::Verdict verdict = judge(second->evidence, diagnose::Expectations());
  demand(std::ranges::is_sorted(verdict.findings, std::greater(), &diagnose::Finding::severity),
         "the gravest finding comes first");
  return true;
}

// As `check` has it from a daemon, without the bounds that a snapshot sets.
bool check_evidence(std::string_view reply) {
  return check_rewriting(diagnose::evidence_from_json(reply), diagnose::evidence_from_json,
                         [](const diagnose::Evidence& evidence) { return to_json(evidence); });
}

}  // namespace
}  // namespace fabricscope::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace fabricscope::fuzz;
  return run_one_of({{'d', check_two_snapshots},
                     {'e', check_evidence},
                     {'p', check_known_ports},
                     {'s', check_snapshot}},
                    {data, size});
}
