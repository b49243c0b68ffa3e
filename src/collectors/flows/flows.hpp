// Who sends how much to whom, from probes on the verbs library of each process.
#pragma once

#include "fabricscope/collector.hpp"

namespace fabricscope::flows {

// "1%" is 0.01.
Result<double> parse_budget(std::string_view text);
Result<void> check_budget(std::string_view text);
Result<void> check_mechanism(std::string_view text);

inline constexpr Setting<std::string> kBudget{"flows.budget", "1%", {.check = check_budget}};
inline constexpr Setting<TextList> kCommands{
    "flows.commands", "", {.check = check_pattern, .needs_restart = true}};
inline constexpr Setting<uint64_t> kMaxPeers{"flows.max_peers", "64", {.most = "10000"}};
inline constexpr Setting<uint64_t> kMaxOwners{"flows.max_owners", "32", {.most = "1000"}};
inline constexpr Setting<uint64_t> kMaxQueuePairs{
    "flows.max_queue_pairs", "16384", {.least = "1", .most = "262144", .needs_restart = true}};
inline constexpr Setting<Duration> kLinger{"flows.linger", "2m", {.most = "1h"}};
inline constexpr Setting<Duration> kSurveyInterval{
    "flows.survey_interval", "30s", {.least = "10ms", .most = "1h"}};
inline constexpr Setting<std::string> kMechanism{
    "flows.mechanism", "auto", {.check = check_mechanism, .needs_restart = true}};

extern const CollectorType kType;

}  // namespace fabricscope::flows
