// The JSON that `drops` reads from daemons, and what it adds to it.
#pragma once

#include "cli/drops_text.hpp"
#include "cli/json.hpp"
#include "clients/daemon.hpp"

namespace fabricscope::cli {

// Of a record of /api/v1/drops. Like the next two, it throws if that has another shape.
diagnose::Loss loss_in(const Json& record);

DropSummary summary_in(const Json& record, const diagnose::Loss& loss);

// A collector that is full forgets its oldest records, and so in a storm the sums fall short.
std::vector<Error> shortfalls_in(const Json& records, double since, double now);

// Who held queue pairs at the daemon that Prometheus calls `instance`, which is reached `like`
// ours.
Result<std::vector<diagnose::Tenure>> ask_tenures(const daemon_client::Address& like,
                                                  const std::string& instance,
                                                  const std::string& query);

Json json_of_end(const diagnose::End& end);

}  // namespace fabricscope::cli
