#include "collectors/catalog.hpp"

#include <algorithm>

#include "collectors/devlink/devlink.hpp"
#include "collectors/drops/drops.hpp"
#include "collectors/flows/flows.hpp"
#include "collectors/gpu/gpu.hpp"
#include "collectors/link/link.hpp"
#include "collectors/mlxlink/mlxlink.hpp"
#include "collectors/neighbors/neighbors.hpp"
#include "collectors/optics/optics.hpp"
#include "collectors/owners/owners.hpp"
#include "collectors/pci/pci.hpp"
#include "collectors/probe/probe.hpp"
#include "collectors/rdma/rdma.hpp"
#include "collectors/sflow/sflow.hpp"

namespace fabricscope {
namespace {

constexpr const CollectorType* kCatalog[] = {
    &rdma::kType,    &pci::kType,    &link::kType,  &optics::kType,    &devlink::kType,
    &mlxlink::kType, &owners::kType, &flows::kType, &neighbors::kType, &sflow::kType,
    &drops::kType,   &probe::kType,  &gpu::kType,
};

// One that is not here needs none. docs/security.md says what each is for.
constexpr std::pair<const CollectorType*, sys::Capabilities> kCollectorCapabilities[] = {
    {&pci::kType, sys::capabilities(CAP_SYS_ADMIN)},
    {&optics::kType, sys::capabilities(CAP_NET_ADMIN)},
    {&mlxlink::kType, sys::capabilities(CAP_SYS_ADMIN)},
    {&flows::kType, sys::capabilities(CAP_BPF, CAP_PERFMON, CAP_SYS_PTRACE, CAP_DAC_READ_SEARCH,
                                      CAP_CHECKPOINT_RESTORE, CAP_SYS_ADMIN)},
    {&neighbors::kType, sys::capabilities(CAP_NET_RAW, CAP_DAC_OVERRIDE)},
    {&sflow::kType, sys::capabilities(CAP_NET_ADMIN)},
    {&drops::kType, sys::capabilities(CAP_NET_ADMIN, CAP_SYS_ADMIN)},
    {&probe::kType, sys::capabilities(CAP_IPC_LOCK)},
    {&gpu::kType, sys::capabilities(CAP_SYSLOG)},
};

}  // namespace

std::span<const CollectorType* const> catalog() {
  return kCatalog;
}

Result<void> check_collector_name(std::string_view name) {
  std::vector<std::string_view> names;
  for (const CollectorType* type : kCatalog) names.push_back(type->name);
  names.emplace_back("checks");  // the daemon's own, which reads what these have read
  if (name.starts_with('-')) return check_choice(name.substr(1), names);
  names.emplace_back("default");
  return check_choice(name, names);
}

bool is_on(const CollectorType& type, const Settings& settings) {
  const TextList chosen = settings.get(kCollectors);
  const auto has = [&](std::string_view word) { return std::ranges::count(chosen, word) > 0; };
  const bool only_removes = !chosen.empty() && std::ranges::all_of(chosen, [](const auto& word) {
    return word.starts_with('-');
  });
  if (has(fmt::format("-{}", type.name))) return false;
  if (&type == &sflow::kType && !settings.get(sflow::kListen).empty()) return true;
  if (&type == &probe::kType && probe::is_asked_for(settings)) return true;
  return has(type.name) || (type.on_by_default && (has("default") || only_removes));
}

sys::Capabilities capabilities_of(const CollectorType& type) {
  for (const auto& [listed, wanted] : kCollectorCapabilities) {
    if (listed == &type) return wanted;
  }
  return 0;
}

}  // namespace fabricscope
