#pragma once

#include <sys/resource.h>

#include <cerrno>
#include <tuple>

#include "fabricscope/result.hpp"

namespace fabricscope::test {

// What `work` returns while the process can open nothing.
auto without_descriptors(const auto& work) {
  // UBSan opens a pipe when it first meets a type, such as that of errno's messages.
  std::ignore = system_failure(EMFILE);
  rlimit usual{};
  getrlimit(RLIMIT_NOFILE, &usual);
  const rlimit none{0, usual.rlim_max};
  setrlimit(RLIMIT_NOFILE, &none);
  auto outcome = work();
  setrlimit(RLIMIT_NOFILE, &usual);
  return outcome;
}

}  // namespace fabricscope::test
