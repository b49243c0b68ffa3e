#include "collectors/adapters.hpp"

#include <algorithm>

namespace fabricscope {
namespace {

// No device can have this name.
constexpr std::string_view kRest = "/rest";

bool has_own_thread(const Inventory& inventory, const std::string& adapter) {
  const auto at = std::ranges::lower_bound(inventory.adapters, adapter);
  return static_cast<size_t>(at - inventory.adapters.begin()) < AdapterGroup::kMostAdapters;
}

}  // namespace

std::vector<const Device*> AdapterGroup::devices(const Inventory& inventory) const {
  std::vector<const Device*> members;
  for (const Device& device : inventory.devices) {
    if (id_ == kRest ? !has_own_thread(inventory, device.adapter)
                     : device.adapter == id_ && has_own_thread(inventory, id_)) {
      members.push_back(&device);
    }
  }
  return members;
}

std::string AdapterGroup::name(const Inventory& inventory) const {
  if (id_ == kRest) return "other";
  const Device* physical = inventory.physical(id_);
  return physical != nullptr ? physical->name : id_;
}

std::vector<Source> source_per_adapter(
    const Inventory& inventory,
    const std::function<std::unique_ptr<Collector>(AdapterGroup)>& open) {
  std::vector<Source> sources;
  for (const std::string& adapter : inventory.adapters) {
    const std::string id = has_own_thread(inventory, adapter) ? adapter : std::string(kRest);
    const AdapterGroup group(id);
    sources.push_back({id, group.name(inventory), [open, group] { return open(group); }});
    if (id == kRest) break;
  }
  return sources;
}

}  // namespace fabricscope
