// The daemon's resolver without an RDMA device, which the host of an API server need not have.
// It takes KEY=VALUE settings. For each PID on its input it prints namespace, Pod, workload,
// problem.
#include <cstdio>
#include <iostream>

#include "inventory/inventory.hpp"
#include "owners/resolver.hpp"

using namespace fabricscope;

int main(int count, char** words) try {
  constexpr const Option* kOptions[] = {&kNodeName,
                                        &owners::kWorkloads,
                                        &owners::kProcfs,
                                        &owners::kPodLogs,
                                        &owners::kContainerLogs,
                                        &kubernetes::kServer,
                                        &kubernetes::kCredentials};
  Settings settings;
  for (const std::string_view word : std::span(words, count).subspan(1)) {
    const size_t equals = word.find('=');
    for (const Option* option : kOptions) {
      if (option->key != word.substr(0, equals)) continue;
      if (!settings.set(*option, word.substr(equals + 1))) return 2;
    }
  }

  const Inventory inventory;
  const Clock clock;
  owners::Resolver resolver;
  for (uint32_t pid = 0; std::cin >> pid;) {
    resolver.follow({settings, inventory, clock});
    const owners::Owner owner = resolver.owner_of(*resolver.origin_of(pid));
    Batch batch;
    resolver.report_watch(batch);
    fmt::print("{}\t{}\t{}\t{}\n", owner.namespace_, owner.pod, owner.workload,
               batch.problems().empty() ? "" : batch.problems()[0].message);
    std::fflush(stdout);
  }
  return 0;
} catch (...) {
  return 1;
}
