// Which drops the flags of `drops` ask for.
#pragma once

#include "cli/flags.hpp"
#include "diagnose/victims.hpp"

namespace fabricscope::cli {

struct DropFilter {
  Flags flags();
  Result<void> check() const;

  bool wants(const std::string& switch_name, const std::string& reason) const;
  // By its owners. An ambiguous end passes if any that it may be does.
  bool concerns(const diagnose::Loss& loss) const;
  // Whether an end is a shared adapter, and one of its users could be what is asked for.
  bool may_concern(const diagnose::Loss& loss) const;

  TextList switches;
  TextList reasons;
  TextList pods;
  TextList workloads;
  TextList jobs;
  TextList nodes;
};

}  // namespace fabricscope::cli
