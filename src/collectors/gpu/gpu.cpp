#include "collectors/gpu/gpu.hpp"

#include "collectors/gpu/events.hpp"
#include "collectors/gpu/metrics.hpp"
#include "collectors/gpu/samples.hpp"
#include "fabricscope/backoff.hpp"
#include "fabricscope/read_at.hpp"
#include "formats/nvidia/address.hpp"
#include "owners/resolver.hpp"

namespace fabricscope::gpu {
namespace {

// A command makes few passes, and gives each a little longer than this.
constexpr Duration kWaitForFirstReading = 8s;
// Past its deadline nvidia-smi is asked to end, and a second later killed.
constexpr Duration kTimeToDie = 5s;
constexpr size_t kMostProcesses = 256;
constexpr size_t kMostOwners = 8;  // MIG makes seven of a GPU

// Without persistence mode the driver shuts an unused GPU down, and takes seconds to set it up
// again for each run of nvidia-smi. Every CUDA program holds nvidia_uvm.
bool would_wake_gpus(const nvidia::Report& report, const Inventory& inventory) {
  const auto sleeps = [](const nvidia::Gpu& gpu) {
    return gpu.is_persistent == false && gpu.processes.empty();
  };
  if (report.gpus.empty() || !std::ranges::all_of(report.gpus, sleeps)) return false;
  const auto module = sys::Directory::open(inventory.sysfs + "/module/nvidia_uvm");
  return !module || module->count("refcnt").value_or(0) == 0;
}

class GpuCollector : public Collector {
 public:
  Result<void> collect(const Context& context, Batch& batch) override {
    const Instant now = context.clock.now();
    if (!surveyed_at_ || now - *surveyed_at_ >= period(context, kRunInterval)) {
      roster_.survey(context.inventory);
      surveyed_at_ = now;
    }
    if (roster_.members.empty() && !context.settings.is_set(kProgram) &&
        !context.settings.is_set(kKernelLog)) {
      return failure(Cause::unsupported, "no GPU here has NVIDIA's driver");
    }
    resolver_.follow(context);
    ask(context);
    events_.follow(context, batch);
    roster_.take(events_.ledger());

    const bool is_current = add_query(context, batch);
    std::set<std::string_view> domains;
    for (size_t index = 0; const auto& [address, member] : roster_.members) {
      add_member({std::to_string(index++), member.gpu.uuid}, address, member, is_current, batch);
      if (!member.gpu.nvlink_domain.empty()) domains.insert(member.gpu.nvlink_domain);
    }
    for (const std::string_view domain : domains) {
      batch.add(metric("fabric_gpu_nvlink_domain_info"), {domain}, 1);
    }
    add_sxids(events_.ledger(), batch);
    resolver_.report(batch);
    return {};
  }

  int descriptor() const override { return events_.descriptor(); }
  void wake(const Context& context) override { events_.drain(context.clock); }

 private:
  // Passes are not exactly an interval apart, so the nearest one counts.
  static Duration period(const Context& context, const Setting<Duration>& setting) {
    return context.settings.get(setting) -
           std::min<Duration>(context.settings.get(kInterval) / 2, 1s);
  }

  bool is_due(const Context& context) const {
    if (!reading_) return true;
    const Instant now = context.clock.now();
    const Duration age = now - reading_->started;
    return backoff_.due(now) && age >= period(context, kRunInterval) &&
           (age >= period(context, kAsleepInterval) ||
            !would_wake_gpus(reading_->report, context.inventory));
  }

  // A pass waits a while for the reading that it starts, and never for an earlier one.
  void ask(const Context& context) {
    if (!query_) query_ = context.inventory.commons->share<Query>("");
    if (auto late = query_->take(0s)) return accept(*std::move(late), context);
    if (query_->running_since() || !is_due(context)) return;
    query_->start(context.settings, roster_.addresses(), context.clock.now());
    auto fresh = query_->take(reading_ ? context.settings.get(kInterval) : kWaitForFirstReading);
    if (fresh) accept(*std::move(fresh), context);
  }

  void accept(Reading reading, const Context& context) {
    const Instant now = context.clock.now();
    // Each try can leave the driver waiting on a GPU that does not answer, with jobs behind it.
    if (reading.problem && reading.problem->cause == Cause::timeout) {
      backoff_.failed(*reading.problem, now, context.settings.get(kRunInterval));
    } else {
      backoff_.succeeded();
    }
    const size_t known = roster_.members.size();
    roster_.take(reading,
                 seconds(context.clock.wall().time_since_epoch() - (now - reading.started)));
    if (roster_.members.size() != known) roster_.survey(context.inventory);
    for (auto& [address, member] : roster_.members) {
      member.users.clear();
      if (!member.is_in_report) continue;
      const std::span pids(member.gpu.processes);
      for (const uint32_t pid : pids.first(std::min(pids.size(), kMostProcesses))) {
        auto origin = resolver_.origin_of(pid, reading.since_boot);
        if (origin) member.users.push_back(*std::move(origin));
      }
    }
    if (reading.has_report) driver_ = reading.report.driver;
    reading_ = std::move(reading);
  }

  // Returns whether the last reading still stands.
  bool add_query(const Context& context, Batch& batch) const {
    const std::string program = context.settings.get(kProgram);
    const auto since = query_->running_since();
    if (since && context.clock.now() - *since > context.settings.get(kTimeout) + kTimeToDie) {
      batch.add(metric("fabric_gpu_query_hung"), {"unkillable"}, 1);
      batch.report(
          failure(Cause::timeout, "{} hangs in the driver, and cannot be killed", program));
      return false;
    }
    if (!reading_) {
      batch.report(failure(Cause::missing, "{} has not given its first answer yet", program));
      return false;
    }
    if (reading_->has_report) {
      batch.add(metric("fabric_gpu_query_duration_seconds"), {}, seconds(reading_->took));
    }
    if (reading_->problem) batch.report(*reading_->problem);
    if (backoff_.error()) batch.add(metric("fabric_gpu_query_hung"), {"killed"}, 1);
    return reading_->has_report;
  }

  void add_member(const Name& name, const std::string& address, const Member& member,
                  bool is_current, Batch& batch) {
    const nvidia::Gpu& gpu = member.gpu;
    const bool is_up = !is_lost(address, member, events_.ledger());
    batch.add(
        metric("fabric_gpu_info"),
        {name.index, name.uuid, nvidia::bus_id(address), gpu.model, gpu.serial, gpu.vbios, driver_},
        1);
    batch.add(metric("fabric_gpu_up"), {name.index, name.uuid}, is_up);
    for (const std::string& device : member.adapters) {
      batch.add(metric("fabric_gpu_adapter_info"), {name.index, name.uuid, device, member.distance},
                1);
    }
    add_xids(name, address, events_.ledger(), batch);
    add_owners(name, member, batch);
    if (!is_current || !is_up) return;
    if (!member.is_in_report || !gpu.celsius) {
      batch.report(failure(Cause::missing, "GPU {} at {}: nvidia-smi {}", name.index, address,
                           member.is_in_report ? "has no temperature of it" : "does not list it"));
    }
    as_read_at(reading_->started, batch, [&] {
      if (member.is_in_report) add_health(name, gpu, batch);
      if (member.has_links) add_links(name, member, batch);
    });
  }

  void add_owners(const Name& name, const Member& member, Batch& batch) {
    if (member.is_in_report && member.gpu.processes.size() > kMostProcesses) {
      batch.report(failure(Cause::limit, "GPU {}: has over {} processes; the rest have no owner",
                           name.index, kMostProcesses));
    }
    std::set<owners::Owner> all;
    for (const owners::Origin& origin : member.users) {
      owners::Owner owner = resolver_.owner_of(origin);
      const bool fits = all.size() < kMostOwners || all.contains(owner);
      all.insert(fits ? std::move(owner) : owners::Owner::other());
    }
    for (const owners::Owner& owner : all) {
      batch.add(metric("fabric_gpu_owner_info"), owner.labels(name.index, name.uuid), 1);
    }
  }

  Roster roster_;
  std::optional<Instant> surveyed_at_;
  std::shared_ptr<Query> query_;
  std::optional<Reading> reading_;
  Backoff backoff_;
  std::string driver_;
  Events events_;
  owners::Resolver resolver_;
};

constexpr const Option* kOptions[] = {&kProgram, &kRoot,      &kRunInterval,     &kAsleepInterval,
                                      &kTimeout, &kKernelLog, &sys::kProgramRoot};

}  // namespace

const CollectorType kType{
    .name = "gpu",
    .summary = "NVIDIA's GPUs: health, NVLinks, Xids, nearest adapters and owners.",
    .on_by_default = true,
    .metrics = kMetrics,
    .options = kOptions,
    .sources = one_source<GpuCollector>,
};

}  // namespace fabricscope::gpu
