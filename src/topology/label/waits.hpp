// When the API server is asked again. Chance keeps Pods that started together out of step.
#pragma once

#include <random>

#include "clients/kubernetes_node.hpp"
#include "sys/log.hpp"

namespace fabricscope::topology::label {

// From 0 to 1.
inline double chance() {
  std::random_device random;
  return std::uniform_real_distribution()(random);
}

inline Duration wait_after_success(Duration resync) {
  return std::chrono::round<Duration>(resync * (1 + chance()) / 2);
}

// It also logs what failed.
inline Duration wait_after_failure(const Error& error, const kubernetes::Refusal& refusal,
                                   int failures, Duration resync) {
  const Duration wait = kubernetes::retry_wait(refusal, failures, resync, chance());
  sys::log(sys::Severity::warning,
           fmt::format("{}; trying again in {:.2f}s", error.message, seconds(wait)));
  return wait;
}

}  // namespace fabricscope::topology::label
