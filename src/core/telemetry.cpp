#include "core/telemetry.hpp"

#include <prometheus/counter.h>
#include <prometheus/family.h>
#include <prometheus/gauge.h>

#include <map>

#include "core/metrics.hpp"

namespace fabricscope {
namespace {

template <class T>
using FamilyOf = std::map<const Metric*, prometheus::Family<T>>;

template <class T>
void declare(FamilyOf<T>& families, const Metric& metric) {
  families.try_emplace(&metric, std::string(metric.name), std::string(metric.help),
                       prometheus::Labels{});
}

template <class T>
void copy_out(const FamilyOf<T>& families, Batch& batch) {
  for (const auto& [metric, family] : families) {
    for (const prometheus::MetricFamily& collected : family.Collect()) {
      for (const prometheus::ClientMetric& series : collected.metric) {
        std::vector<std::string_view> labels;
        labels.reserve(series.label.size());
        for (const auto& label : series.label) labels.push_back(label.value);
        const bool is_counter = metric->type == Metric::Type::counter;
        batch.add(*metric, labels, is_counter ? series.counter.value : series.gauge.value);
      }
    }
  }
}

}  // namespace

// The maps are filled once, and a family locks itself.
struct Telemetry::Families {
  FamilyOf<prometheus::Counter> counters;
  FamilyOf<prometheus::Gauge> gauges;
};

Telemetry::Telemetry() : families_(std::make_unique<Families>()) {
  for (const Metric& metric : own::kMetrics) {
    if (metric.type == Metric::Type::counter) {
      declare(families_->counters, metric);
    } else {
      declare(families_->gauges, metric);
    }
  }
}

Telemetry::~Telemetry() = default;

void Telemetry::count(const Metric& counter, std::string_view label, double by) {
  const prometheus::Labels labels{{std::string(*counter.labels.begin()), std::string(label)}};
  families_->counters.at(&counter).Add(labels).Increment(by);
}

void Telemetry::set(const Metric& gauge, double value) {
  families_->gauges.at(&gauge).Add({}).Set(value);
}

void Telemetry::describe(Batch& batch) const {
  copy_out(families_->counters, batch);
  copy_out(families_->gauges, batch);
}

}  // namespace fabricscope
