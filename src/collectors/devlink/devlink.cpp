#include "collectors/devlink/devlink.hpp"

#include <algorithm>
#include <set>

#include "collectors/devlink/client.hpp"
#include "collectors/devlink/metrics.hpp"
#include "collectors/functions.hpp"
#include "collectors/paced.hpp"
#include "fabricscope/read_at.hpp"
#include "fabricscope/text.hpp"
#include "inventory/netdevs.hpp"

namespace fabricscope::devlink {
namespace {

// mlx5 keeps its tx and rx reporters in a second instance, on a child of the PCI function.
constexpr std::string_view kChildrenWithReporters[] = {"mlx5_core.eth."};

std::vector<std::string> child_handles(const Inventory& inventory, std::string_view handle) {
  std::vector<std::string> handles;
  if (!handle.starts_with("pci/")) return handles;
  const auto function = sys::Directory::open(
      fmt::format("{}/bus/pci/devices/{}", inventory.sysfs, handle.substr(handle.find('/') + 1)));
  if (!function) return handles;
  for (const auto& entry : function->list().value_or({})) {
    for (const std::string_view prefix : kChildrenWithReporters) {
      if (entry.name.starts_with(prefix)) handles.push_back("auxiliary/" + entry.name);
    }
  }
  return handles;
}

// The RDMA device on the function that `handle` names, if there is one.
std::string_view device_name(const Inventory& inventory, std::string_view handle) {
  const auto found = std::ranges::find_if(inventory.devices, [&](const Device& device) {
    return device.function != Function::subfunction && handle == "pci/" + device.pci_address;
  });
  return found == inventory.devices.end() ? std::string_view() : found->name;
}

// The labels that every series starts with.
struct Instance {
  std::string_view device;
  std::string_view handle;
};

void add_reporters(Instance instance, const Reporters& reporters, Batch& batch) {
  for (const auto& [name, health] : reporters) {
    const Batch::Labels labels = {instance.device, instance.handle, name};
    batch.add(metric("fabric_devlink_reporter_healthy"), labels, health.healthy);
    batch.add(metric("fabric_devlink_reporter_errors_total"), labels, health.errors);
    batch.add(metric("fabric_devlink_reporter_recoveries_total"), labels, health.recoveries);
  }
}

void add_info(Instance instance, const Info& info, Batch& batch) {
  const auto [device, handle] = instance;
  batch.add(metric("fabric_devlink_info"), {device, handle, info.driver, info.serial}, 1);
  std::optional<bool> pending;
  for (const auto& [component, versions] : info.firmware) {
    batch.add(metric("fabric_devlink_firmware_info"),
              {device, handle, component, versions.running, versions.stored}, 1);
    if (!versions.running.empty() && !versions.stored.empty()) {
      pending = pending.value_or(false) || versions.running != versions.stored;
    }
  }
  batch.add(metric("fabric_devlink_firmware_pending"), {device, handle}, pending);
}

bool has_counted(const Trap& trap) {
  return trap.packets > 0U || trap.dropped > 0U;
}

// A trap that only drops, with no counter in the device, would read 0 whatever it dropped.
bool is_blind(const Trap& trap) {
  return !trap.delivers && !trap.dropped && !has_counted(trap);
}

Result<std::vector<Trap>> traps_by_interest(Client& client, std::string_view handle) {
  std::vector<Trap> traps = TRY(client.traps(handle));
  std::erase_if(traps, is_blind);
  std::ranges::sort(traps, {}, [](const Trap& trap) {
    return std::pair(!has_counted(trap), std::string_view(trap.name));
  });
  return traps;
}

void add_traps(Instance instance, std::span<const Trap> traps, size_t most, Batch& batch) {
  if (traps.size() > most && has_counted(traps[most])) {
    batch.report(failure(Cause::limit,
                         "{}: more than {} traps have counted packets; raise devlink.max_traps",
                         instance.handle, most));
  }
  for (const Trap& trap : traps.first(std::min(most, traps.size()))) {
    const Batch::Labels labels = {instance.device, instance.handle, trap.name, trap.type};
    batch.add(metric("fabric_devlink_trap_packets_total"), labels, trap.packets);
    batch.add(metric("fabric_devlink_trap_bytes_total"), labels, trap.bytes);
    batch.add(metric("fabric_devlink_trap_dropped_packets_total"), labels, trap.dropped);
  }
}

Error explain(const Error& error, std::string_view handle, const Settings& settings) {
  if (error.code != ENODEV) return error.within(handle);
  if (std::ranges::count(settings.get(kInclude), handle) > 0) {
    return failure(Cause::missing, "{}: no such instance; `devlink dev` lists them", handle);
  }
  return failure(Cause::unsupported, "{}: its driver has no devlink instance here", handle);
}

class Reader {
 public:
  Result<void> collect(const Context& context, const Device& device, Batch& batch) {
    return collect(context, Instance{device.name, "pci/" + device.pci_address}, batch);
  }

  Result<void> collect(const Context& context, Instance instance, Batch& batch) {
    TRY(require_live_netdevs(context.inventory));
    TRY(connect(context));

    // This asks no driver, so it is asked on every pass, and tells when the instance has gone.
    const auto reporters = client_->reporters(instance.handle);
    if (!reporters) {
      info_ = {};
      traps_ = {};
      return explain(reporters.error(), instance.handle, context.settings);
    }
    add_reporters(instance, *reporters, batch);
    collect_children(context, instance, batch);
    const auto report = [&](const Result<void>& outcome, std::string_view subject) {
      if (!outcome) batch.report(outcome.error().within(subject).within(instance.handle));
    };
    report(collect_firmware(context, instance, batch), "firmware versions");
    report(collect_traps(context, instance, batch), "traps");
    return {};
  }

 private:
  // A kernel that lacks devlink runs modprobe each time that it is asked for it.
  Result<void> connect(const Context& context) {
    if (client_) return {};
    if (opening_.due(context.clock.now())) {
      auto client = Client::open();
      if (client) {
        client_ = *std::move(client);
        return {};
      }
      opening_.failed(client.error(), context.clock.now(), context.settings.get(kInterval));
    }
    return *opening_.error();
  }

  void collect_children(const Context& context, Instance parent, Batch& batch) {
    for (const std::string& child : child_handles(context.inventory, parent.handle)) {
      if (const auto reporters = client_->reporters(child)) {
        add_reporters({parent.device, child}, *reporters, batch);
      } else if (reporters.error().code != ENODEV) {
        batch.report(reporters.error().within(child));
      }
    }
  }

  Result<void> collect_firmware(const Context& context, Instance instance, Batch& batch) {
    const auto& info = info_.get(context.clock.now(), context.settings.get(kFirmwareInterval),
                                 [&] { return client_->info(instance.handle); });
    if (!info) return info.error();
    add_info(instance, *info, batch);
    return {};
  }

  Result<void> collect_traps(const Context& context, Instance instance, Batch& batch) {
    const size_t most = context.settings.get(kMaxTraps);
    if (most == 0) return {};
    const auto& traps = traps_.get(context.clock.now(), context.settings.get(kTrapInterval),
                                   [&] { return traps_by_interest(*client_, instance.handle); });
    if (!traps) return traps.error();
    as_read_at(traps_.read_at(), batch, [&] { add_traps(instance, *traps, most, batch); });
    return {};
  }

  std::optional<Client> client_;
  Backoff opening_;
  Paced<Info> info_;
  Paced<std::vector<Trap>> traps_;
};

class Named : public Collector {
 public:
  explicit Named(std::string handle) : handle_(std::move(handle)) {}

  Result<void> collect(const Context& context, Batch& batch) override {
    return reader_.collect(context, {device_name(context.inventory, handle_), handle_}, batch);
  }

 private:
  std::string handle_;
  Reader reader_;
};

Source named_source(const std::string& handle) {
  return {handle, handle, [handle] { return std::make_unique<Named>(handle); }};
}

// Those of devlink.include that no other source reads.
std::set<std::string> further_handles(const Context& context) {
  const TextList named = context.settings.get(kInclude);
  std::set<std::string> handles(named.begin(), named.end());
  TextList parents = named;
  for (const Device& device : context.inventory.devices) {
    if (device.function != Function::physical) continue;
    handles.erase(parents.emplace_back("pci/" + device.pci_address));
  }
  for (const std::string& parent : parents) {
    for (const std::string& child : child_handles(context.inventory, parent)) handles.erase(child);
  }
  return handles;
}

// An instance's lock is held through a firmware reset, so each is a source. None is found by asking
// devlink for a list, which would take the lock of every VF.
std::vector<Source> sources(const Context& context) {
  if (!require_live_netdevs(context.inventory)) return {named_source("node")};  // to say so once
  std::vector<Source> sources = source_per_function<Reader>(context);
  for (const std::string& handle : further_handles(context))
    sources.push_back(named_source(handle));
  return sources;
}

constexpr const Option* kOptions[] = {&kInclude, &kFirmwareInterval, &kTrapInterval, &kMaxTraps};

}  // namespace

Result<void> check_handle(std::string_view handle) {
  if (std::ranges::count(handle, '/') == 1 && split(handle, '/').size() == 2 &&
      handle.find_first_of("*?[") == std::string_view::npos) {
    return {};
  }
  return failure(Cause::malformed,
                 R"("{}" is not a handle as `devlink dev` prints it, such as pci/0000:18:00.0)",
                 printable(handle));
}

const CollectorType kType{
    .name = "devlink",
    .summary = "Health reporters, firmware versions and packet traps",
    .on_by_default = true,
    .metrics = kMetrics,
    .options = kOptions,
    .sources = sources,
};

}  // namespace fabricscope::devlink
