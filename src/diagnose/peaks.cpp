#include "diagnose/peaks.hpp"

#include <algorithm>

namespace fabricscope::diagnose {
namespace {

struct Feed {
  std::string_view counter;
  const Metric* gauge;
};

consteval Feed feed(std::string_view counter, std::string_view gauge) {
  return {counter, &find_metric(kPeakMetrics, gauge)};
}

constexpr Feed kFeeds[] = {
    feed("fabric_rdma_transmit_bytes_total", "fabric_peak_transmit_bytes_per_second"),
    feed("fabric_rdma_receive_bytes_total", "fabric_peak_receive_bytes_per_second"),
    feed("fabric_rdma_cnp_sent_total", "fabric_peak_cnps_per_second"),
    feed("fabric_rdma_cnp_handled_total", "fabric_peak_cnps_per_second"),
    feed("fabric_rdma_out_of_sequence_total", "fabric_peak_losses_per_second"),
    feed("fabric_rdma_sequence_naks_received_total", "fabric_peak_losses_per_second"),
    feed("fabric_rdma_ack_timeouts_total", "fabric_peak_losses_per_second"),
    feed("fabric_rdma_out_of_buffer_total", "fabric_peak_losses_per_second"),
    feed("fabric_rdma_symbol_errors_total", "fabric_peak_errors_per_second"),
    feed("fabric_rdma_receive_errors_total", "fabric_peak_errors_per_second"),
    feed("fabric_rdma_icrc_errors_total", "fabric_peak_errors_per_second"),
    feed("fabric_link_crc_errors_total", "fabric_peak_crc_errors_per_second"),
    feed("fabric_link_pause_received_total", "fabric_peak_pause_received_per_second"),
    feed("fabric_link_pfc_received_total", "fabric_peak_pause_received_per_second"),
    feed("fabric_link_pause_sent_total", "fabric_peak_pause_sent_per_second"),
    feed("fabric_link_pfc_sent_total", "fabric_peak_pause_sent_per_second"),
};

}  // namespace

void Peaks::Peak::take(const Sum& sum) {
  if (sum.terms == last.terms) {
    if (!sum.read.is_after(last.read)) return;
    // Across a reset there is no rate, as there is none when a counter joins the sum.
    if (const auto rise = rise_between(last.count, sum.count)) {
      const double rate = *rise / seconds(sum.read.longest_since(last.read));
      while (!rates.empty() && rates.back().second <= rate) rates.pop_back();
      rates.emplace_back(sum.read.latest, rate);
    }
  }
  last = sum;
}

const Metric* Peaks::gauge_fed_by(const Metric& counter) {
  const auto [known, is_new] = gauges_.try_emplace(&counter);
  if (is_new) {
    const Feed* found = std::ranges::find(kFeeds, counter.name, &Feed::counter);
    if (found != std::end(kFeeds)) known->second = found->gauge;
  }
  return known->second;
}

std::map<Peaks::Key, Peaks::Sum> Peaks::sums_of(const SourceState& source) {
  const Batch& batch = *source.batch;
  const Timing timing = Timing::of(batch, source.read_at, source.took);
  std::map<Key, Sum> sums;
  // There can be hundreds of virtual functions, and they are read too seldom to show a burst. A
  // device's series follow its info.
  bool is_virtual = false;
  for (size_t index = 0; index < batch.samples().size(); ++index) {
    const Sample& sample = batch.samples()[index];
    if (sample.metric->name == "fabric_rdma_device_info") {
      const std::string function = batch.label(sample, "function");
      is_virtual = function == "vf" || function == "sf";
    }
    const Metric* gauge = is_virtual ? nullptr : gauge_fed_by(*sample.metric);
    const auto* count = std::get_if<uint64_t>(&sample.value.number);
    if (gauge == nullptr || count == nullptr) continue;
    Sum& sum = sums[{gauge,
                     {batch.label(sample, "device"), batch.label(sample, "port"),
                      batch.label(sample, "netdev")}}];
    const Moment read = timing.moment_of(index);
    sum.count += *count;
    sum.terms += 1;
    sum.read = {std::min(sum.read.earliest, read.earliest), std::max(sum.read.latest, read.latest)};
  }
  return sums;
}

void Peaks::follow(const Snapshot& snapshot, Duration window) {
  const std::lock_guard lock(mutex_);
  window_ = window;
  decltype(sources_) earlier = std::exchange(sources_, {});
  for (const SourceState& source : snapshot.sources) {
    if (source.collector != "rdma" && source.collector != "link") continue;
    if (!source.batch) continue;
    const std::pair name(source.collector, source.source);
    sources_.insert(earlier.extract(name));
    auto& [read_at, peaks] = sources_[name];
    if (std::exchange(read_at, source.read_at) == source.read_at) continue;

    const std::map<Key, Sum> sums = sums_of(source);
    for (const auto& [key, sum] : sums) peaks[key].take(sum);
    // The last rate stays while its counters do, however seldom they are read.
    for (auto& [key, peak] : peaks) {
      const size_t kept = sums.contains(key) ? 1 : 0;
      while (peak.rates.size() > kept && peak.rates.front().first < source.read_at - window) {
        peak.rates.pop_front();
      }
    }
    std::erase_if(peaks, [&](const auto& peak) {
      return peak.second.rates.empty() && !sums.contains(peak.first);
    });
  }
}

void Peaks::describe(Batch& batch) const {
  const std::lock_guard lock(mutex_);
  batch.add(find_metric(kPeakMetrics, "fabric_peak_window_seconds"), {}, seconds(window_));
  for (const auto& [name, source] : sources_) {
    for (const auto& [key, peak] : source.peaks) {
      if (peak.rates.empty()) continue;
      const std::array<std::string_view, 3> labels{key.labels[0], key.labels[1], key.labels[2]};
      batch.add(*key.gauge, std::span(labels).first(key.gauge->labels.size()),
                peak.rates.front().second);
    }
  }
}

}  // namespace fabricscope::diagnose
