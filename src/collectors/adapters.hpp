// For collectors that read sysfs, where one adapter can hang while the others answer.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "fabricscope/collector.hpp"
#include "inventory/inventory.hpp"

namespace fabricscope {

// The devices that one thread reads: a physical function with its virtual ones. Past
// kMostAdapters, the rest make one group, so that the number of threads is bounded.
class AdapterGroup {
 public:
  static constexpr size_t kMostAdapters = 64;

  explicit AdapterGroup(std::string id) : id_(std::move(id)) {}

  std::vector<const Device*> devices(const Inventory& inventory) const;
  // The `source` label: its physical function's device, where it has one.
  std::string name(const Inventory& inventory) const;

 private:
  std::string id_;
};

std::vector<Source> source_per_adapter(
    const Inventory& inventory,
    const std::function<std::unique_ptr<Collector>(AdapterGroup)>& open);

// The sources of a collector that is constructed from its AdapterGroup.
template <class T>
std::vector<Source> source_per_adapter(const Context& context) {
  return source_per_adapter(
      context.inventory, [](AdapterGroup group) { return std::make_unique<T>(std::move(group)); });
}

}  // namespace fabricscope
