#include "collectors/rdma/rdma.hpp"

#include <algorithm>

#include "collectors/adapters.hpp"
#include "collectors/paced.hpp"
#include "collectors/rdma/device_reader.hpp"
#include "collectors/rdma/metrics.hpp"
#include "sys/process.hpp"

namespace fabricscope::rdma {
namespace {

Choice choice_of(const Context& context) {
  const Settings& settings = context.settings;
  // Half of the process's limit is left for sockets and the other collectors.
  const uint64_t descriptors =
      std::min(settings.get(kKeptDescriptors), sys::descriptor_limit() / 2);
  return {{settings.get(kIncludeCounters), settings.get(kExcludeCounters)},
          !settings.get(kCompat).empty(),
          descriptors / std::max<size_t>(context.inventory.adapters.size(), 1)};
}

Duration virtual_period(const Settings& settings) {
  const bool follows = settings.is_set(kInterval) && !settings.is_set(kVfInterval);
  return follows ? Duration::zero() : settings.get(kVfInterval);
}

class AdapterCollector : public Collector {
 public:
  explicit AdapterCollector(AdapterGroup group) : group_(std::move(group)) {}

  Result<void> collect(const Context& context, Batch& batch) override {
    const auto devices = group_.devices(context.inventory);
    follow(devices, choice_of(context));
    spare_unowned(devices, context);
    refresh(context);
    const bool has_tenant = std::ranges::any_of(
        devices, [](const Device* device) { return device->tenant.has_value(); });
    if (has_tenant) {
      resolver_.follow(context);
    } else {
      resolver_ = {};  // lets go of the watch on Pods
    }

    const Device* physical = nullptr;
    bool any_read = readers_.empty();
    for (DeviceReader& reader : readers_) {
      const Device& device = reader.device();
      if (physical == nullptr || physical->adapter != device.adapter) {
        physical = context.inventory.physical(device.adapter);
      }
      const bool has_parent = device.is_virtual() && physical != nullptr;
      any_read |= reader.emit(has_parent ? physical->name : "", choice_, resolver_, batch);
    }
    resolver_.report(batch);
    emit_reads(group_.name(context.inventory), batch);
    if (!any_read) return failure(Cause::failed, "no device could be read");
    return {};
  }

 private:
  // A device is known by its inode, which a rename keeps and a driver's reload does not.
  void follow(const std::vector<const Device*>& devices, Choice choice) {
    std::vector<DeviceReader> known = std::exchange(readers_, {});
    std::ranges::reverse(known);  // so that in a steady pass each match is the last
    readers_.reserve(devices.size());
    for (const Device* device : devices) {
      const auto found = std::find_if(
          known.rbegin(), known.rend(),
          [&](const DeviceReader& reader) { return reader.device().inode == device->inode; });
      if (found == known.rend()) {
        readers_.emplace_back();
      } else {
        readers_.push_back(std::move(*found));
        known.erase(std::next(found).base());
      }
      readers_.back().follow(*device);
      if (choice != choice_) readers_.back().start_over();
    }
    choice_ = std::move(choice);
  }

  void spare_unowned(const std::vector<const Device*>& devices, const Context& context) {
    if (context.settings.get(kUnownedCounters)) {
      for (DeviceReader& reader : readers_) reader.set_state_only(false);
      return;
    }
    const auto& unowned = *unowned_.get(context.clock.now(), virtual_period(context.settings),
                                        [&] { return find_unowned(devices, context.inventory); });
    for (DeviceReader& reader : readers_) {
      reader.set_state_only(!reader.device().tenant && unowned.contains(reader.device().inode));
    }
  }

  void refresh(const Context& context) {
    Reading reading{context.clock.now(), context.settings.get(kInterval), choice_, reads_,
                    choice_.descriptors};
    for (DeviceReader& reader : readers_) {
      reading.spare_descriptors -= std::min(reading.spare_descriptors, reader.kept_descriptors());
    }
    // Physical functions first: they are read most often, so they should have the descriptors.
    for (DeviceReader& reader : readers_) {
      if (!reader.device().is_virtual()) reader.refresh(reading, 0s, 0);
    }
    const Duration period = virtual_period(context.settings);
    for (size_t i = 0; i < readers_.size(); ++i) {
      const double phase = static_cast<double>(i) / static_cast<double>(readers_.size());
      if (readers_[i].device().is_virtual()) readers_[i].refresh(reading, period, phase);
    }
  }

  void emit_reads(std::string_view source, Batch& batch) const {
    const Metric& reads = metric("fabric_rdma_reads_total");
    batch.add(reads, {source, "counters"}, reads_.counters);
    batch.add(reads, {source, "hw_counters"}, reads_.hw_counters);
    batch.add(reads, {source, "attributes"}, reads_.attributes);
  }

  AdapterGroup group_;
  Choice choice_;
  std::vector<DeviceReader> readers_;
  ReadCounts reads_;
  Paced<std::set<uint64_t>> unowned_;
  owners::Resolver resolver_;
};

// Answers even when there is no adapter, or every adapter hangs.
class DeviceCounter : public Collector {
 public:
  Result<void> collect(const Context& context, Batch& batch) override {
    const Inventory& inventory = context.inventory;
    batch.add(metric("fabric_rdma_devices"), {}, inventory.devices.size());
    if (inventory.tenant_problem) {
      batch.report(inventory.tenant_problem->within("other network namespaces"));
    }
    if (inventory.devices.empty()) {
      const Settings& settings = context.settings;
      const bool filtered =
          !settings.get(kIncludeDevices).empty() || !settings.get(kExcludeDevices).empty();
      batch.report(failure(Cause::unsupported, "no RDMA device in {}/class/infiniband{}",
                           inventory.sysfs, filtered ? " passes the filter" : ""));
    }
    return {};
  }
};

std::vector<Source> sources(const Context& context) {
  std::vector<Source> all = source_per_adapter<AdapterCollector>(context);
  all.push_back(one_source<DeviceCounter>(context).front());
  return all;
}

constexpr const Option* kOptions[] = {&kCompat,     &kIncludeCounters, &kExcludeCounters,
                                      &kVfInterval, &kUnownedCounters, &kKeptDescriptors};

}  // namespace

Result<void> check_compat(std::string_view name) {
  constexpr std::string_view kChoices[] = {"node_exporter"};
  return check_choice(name, kChoices);
}

constexpr CollectorType kType{
    .name = "rdma",
    .summary = "Every RDMA port's traffic, congestion and errors, under one name for all vendors.",
    .on_by_default = true,
    .metrics = kMetrics,
    .options = kOptions,
    .sources = sources,
};

}  // namespace fabricscope::rdma
