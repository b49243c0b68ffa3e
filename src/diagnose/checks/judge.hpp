// From evidence to a verdict.
#pragma once

#include "diagnose/checks/expectations.hpp"
#include "diagnose/checks/view.hpp"

namespace fabricscope::diagnose {

// A pure function.
Verdict judge(const Evidence& evidence, const Expectations& expected);
Verdict judge(const NodeView& node, Expectations expected);

enum class Learning : bool { no, yes };

// The same for `check` and the daemon: it expects the ports that state_dir remembers, and adds
// those that are up now. Evidence from another machine leaves that memory alone.
Verdict judge_and_remember(const Evidence& evidence, Expectations expected,
                           Learning learning = Learning::yes);

}  // namespace fabricscope::diagnose
