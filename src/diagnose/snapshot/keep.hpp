// One automatic snapshot's way onto the shelf.
#pragma once

#include "diagnose/snapshot/saver.hpp"

namespace fabricscope::diagnose {

struct Kept {
  Duration wait{};     // if not zero, nothing was done: another process saved too lately
  std::string path{};  // empty if the quota had room only for better ones
  uint64_t deleted = 0;
};

// Which of the files on the shelf hold a new one back for the interval.
enum class Heed { none, same_findings, all };

// It deletes only once the new one is safe, so a failure loses nothing.
Result<Kept> keep_snapshot(const Saver::Scene& scene, std::vector<Trigger> triggers, Heed heed);

}  // namespace fabricscope::diagnose
