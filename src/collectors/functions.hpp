// For collectors whose subject is a physical PCI function, however many RDMA devices it has.
#pragma once

#include <algorithm>
#include <map>

#include "collectors/adapters.hpp"

namespace fabricscope {

// The first device of each physical function in the group.
inline std::vector<const Device*> functions_of(const AdapterGroup& group,
                                               const Inventory& inventory) {
  std::vector<const Device*> devices = group.devices(inventory);
  std::erase_if(devices, [&](const Device* device) {
    return device->function != Function::physical || inventory.physical(device->adapter) != device;
  });
  return devices;
}

// Keeps a Reader for each function, and calls its collect(context, device, batch).
template <class Reader>
class PerFunction : public Collector {
 public:
  explicit PerFunction(AdapterGroup group) : group_(std::move(group)) {}

  Result<void> collect(const Context& context, Batch& batch) override {
    const std::vector<const Device*> devices = functions_of(group_, context.inventory);
    std::erase_if(readers_, [&](const auto& reader) {
      return std::ranges::count(devices, reader.first, &Device::adapter) == 0;
    });
    for (const Device* device : devices) {
      Result<void> outcome = readers_[device->adapter].collect(context, *device, batch);
      if (devices.size() == 1) return outcome;
      if (!outcome) batch.report(outcome.error().within(device->name));
    }
    return {};
  }

 private:
  AdapterGroup group_;
  std::map<std::string, Reader> readers_;
};

template <class Reader>
std::vector<Source> source_per_function(const Context& context) {
  std::vector<Source> sources = source_per_adapter<PerFunction<Reader>>(context);
  std::erase_if(sources, [&](const Source& source) {
    return functions_of(AdapterGroup(source.id), context.inventory).empty();
  });
  return sources;
}

}  // namespace fabricscope
