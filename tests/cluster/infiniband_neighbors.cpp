// One pass of the neighbors collector's InfiniBand half over the tree SYSFS. ibsim works by
// LD_PRELOAD, which does nothing to the static binary.
//
// usage: infiniband-neighbors SYSFS
#include "collectors/neighbors/infiniband.hpp"
#include "collectors/neighbors/samples.hpp"
#include "collectors/neighbors/settings.hpp"
#include "inventory/inventory.hpp"

namespace fabricscope::neighbors {
namespace {

Result<void> pass(const char* sysfs, Batch& batch) {
  Settings settings;
  TRY(settings.set(kSysfs, sysfs));
  TRY(settings.set(kInfiniband, "true"));
  const Inventory inventory = TRY(take_inventory(settings));
  const Clock clock;
  const Context context{settings, inventory, clock};

  const Machine machine = survey(context, batch);
  const std::vector<Membership> memberships = classify(machine, settings, {});
  Infiniband infiniband;
  for (size_t i = 0; i < machine.ports.size(); ++i) {
    const Port& port = machine.ports[i];
    add_port(machine.role, port, memberships[i], infiniband.hearing(port, context, batch), context,
             batch);
  }
  return {};
}

}  // namespace
}  // namespace fabricscope::neighbors

int main(int count, char** arguments) try {
  fabricscope::Batch batch;
  if (count != 2 || !fabricscope::neighbors::pass(arguments[1], batch)) return 2;
  for (const auto& sample : batch.samples()) {
    fmt::print("{}{{{}}} {}\n", sample.metric->name, batch.labels(sample), sample.value.real());
  }
  for (const auto& problem : batch.problems()) fmt::print("# {}\n", problem.message);
  return 0;
} catch (...) {
  return 1;
}
