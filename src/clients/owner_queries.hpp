// What all queries of the owners collector's series agree on.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

namespace fabricscope::prometheus_client {

// The labels that tell one job from another.
inline constexpr std::string_view kOwnerLabels =
    "namespace, workload, pod, slurm_job, user, unit, command";

// Of a query of fabric_owner_contexts and one of fabric_owner_queue_pairs. UCX shows no queue
// pairs, so an owner that has none uses each device that it has open.
inline std::string users_without_queue_pairs(std::string_view contexts,
                                             std::string_view queue_pairs) {
  return fmt::format("({} unless on (node, {}) {})", contexts, kOwnerLabels, queue_pairs);
}

}  // namespace fabricscope::prometheus_client
