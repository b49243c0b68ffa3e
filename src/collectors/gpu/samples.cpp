#include "collectors/gpu/samples.hpp"

#include "collectors/gpu/metrics.hpp"

namespace fabricscope::gpu {
namespace {

using nvidia::Gpu;

template <class T>
struct Field {
  const Metric& metric;
  std::optional<T> Gpu::* value;
  std::string_view label{};  // the one after the GPU's own, if the metric has it
};

constexpr Field<double> kLevels[] = {
    {metric("fabric_gpu_temperature_celsius"), &Gpu::celsius, "gpu"},
    {metric("fabric_gpu_temperature_celsius"), &Gpu::memory_celsius, "memory"},
    {metric("fabric_gpu_power_watts"), &Gpu::watts},
    {metric("fabric_gpu_power_limit_watts"), &Gpu::limit_watts},
    {metric("fabric_gpu_clock_hertz"), &Gpu::sm_hertz, "sm"},
    {metric("fabric_gpu_clock_hertz"), &Gpu::memory_hertz, "memory"},
    {metric("fabric_gpu_max_clock_hertz"), &Gpu::max_sm_hertz, "sm"},
    {metric("fabric_gpu_max_clock_hertz"), &Gpu::max_memory_hertz, "memory"},
    {metric("fabric_gpu_utilization_ratio"), &Gpu::utilization},
};

constexpr Field<uint64_t> kCounts[] = {
    {metric("fabric_gpu_ecc_errors_total"), &Gpu::corrected_errors, "corrected"},
    {metric("fabric_gpu_ecc_errors_total"), &Gpu::uncorrected_errors, "uncorrected"},
    {metric("fabric_gpu_remapped_rows"), &Gpu::corrected_rows, "corrected"},
    {metric("fabric_gpu_remapped_rows"), &Gpu::uncorrected_rows, "uncorrected"},
};

constexpr Field<bool> kFlags[] = {
    {metric("fabric_gpu_remap_pending"), &Gpu::is_remap_pending},
    {metric("fabric_gpu_remap_failed"), &Gpu::has_remap_failed},
};

void add_fields(const auto& fields, const Name& name, const Gpu& gpu, Batch& batch) {
  for (const auto& field : fields) {
    const auto& value = gpu.*field.value;
    const std::array<std::string_view, 3> labels = {name.index, name.uuid, field.label};
    if (value) batch.add(field.metric, std::span(labels).first(field.metric.labels.size()), *value);
  }
}

void add_link_states(const Name& name, const Member& member, Batch& batch) {
  std::set<uint64_t> inactive = member.inactive_links;
  for (const uint64_t link : member.expected_links) {
    if (member.active_links.contains(link)) continue;
    inactive.insert(link);
    batch.add(metric("fabric_gpu_nvlink_down"), {name.index, name.uuid, std::to_string(link)}, 1);
  }
  if (member.active_links.empty() && inactive.empty()) return;
  const Metric& links = metric("fabric_gpu_nvlinks");
  batch.add(links, {name.index, name.uuid, "active"}, member.active_links.size());
  batch.add(links, {name.index, name.uuid, "inactive"}, inactive.size());
}

}  // namespace

void add_health(const Name& name, const Gpu& gpu, Batch& batch) {
  add_fields(kLevels, name, gpu, batch);
  add_fields(kCounts, name, gpu, batch);
  add_fields(kFlags, name, gpu, batch);
  for (const std::string_view reason : gpu.throttles) {
    batch.add(metric("fabric_gpu_throttled"), {name.index, name.uuid, reason}, 1);
  }
  if (gpu.recovery.empty()) return;
  batch.add(metric("fabric_gpu_recovery_info"), {name.index, name.uuid, gpu.recovery}, 1);
}

void add_links(const Name& name, const Member& member, Batch& batch) {
  add_link_states(name, member, batch);
  std::map<std::string_view, uint64_t> sums;
  for (const auto& [link, counts] : member.link_counts) {
    uint64_t errors = 0;
    for (const auto& [kind, count] : counts) {
      sums[kind] += count.total;
      if (kind != nvidia::kTransmitted && kind != nvidia::kReceived) errors += count.total;
    }
    if (errors == 0) continue;
    batch.add(metric("fabric_gpu_nvlink_link_errors_total"),
              {name.index, name.uuid, std::to_string(link)}, errors);
  }
  for (const auto& [kind, sum] : sums) {
    if (kind == nvidia::kTransmitted) {
      batch.add(metric("fabric_gpu_nvlink_transmit_bytes_total"), {name.index, name.uuid}, sum);
    } else if (kind == nvidia::kReceived) {
      batch.add(metric("fabric_gpu_nvlink_receive_bytes_total"), {name.index, name.uuid}, sum);
    } else {
      batch.add(metric("fabric_gpu_nvlink_errors_total"), {name.index, name.uuid, kind}, sum);
    }
  }
}

void add_xids(const Name& name, const std::string& address, const Ledger& ledger, Batch& batch) {
  for (const auto& [key, tally] : ledger.tallies) {
    if (key.kind != nvidia::Event::Kind::xid || key.address != address) continue;
    const std::string code = std::to_string(key.code);
    batch.add(metric("fabric_gpu_xid_events_total"),
              {name.index, name.uuid, code, nvidia::explain_xid(key.code).meaning, key.grade},
              tally.count);
    batch.add(metric("fabric_gpu_xid_last_timestamp_seconds"),
              {name.index, name.uuid, code, key.grade}, tally.last);
  }
}

void add_sxids(const Ledger& ledger, Batch& batch) {
  for (const auto& [key, tally] : ledger.tallies) {
    if (key.kind != nvidia::Event::Kind::sxid) continue;
    const std::string code = std::to_string(key.code);
    const Batch::Labels labels = {key.address, code, key.grade};
    batch.add(metric("fabric_gpu_sxid_events_total"), labels, tally.count);
    batch.add(metric("fabric_gpu_sxid_last_timestamp_seconds"), labels, tally.last);
  }
}

}  // namespace fabricscope::gpu
