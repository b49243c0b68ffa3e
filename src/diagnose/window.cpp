#include "diagnose/window.hpp"

#include <map>

namespace fabricscope::diagnose {
namespace {

struct Reading {
  Value value;
  Instant at;
};

// Counts are subtracted whole: past 2^53 a double would lose a quiet link's traffic.
std::optional<double> rate_between(const Reading& before, const Reading& after) {
  if (after.at <= before.at || after.value.real() < before.value.real()) return std::nullopt;
  const auto* from = std::get_if<uint64_t>(&before.value.number);
  const auto* to = std::get_if<uint64_t>(&after.value.number);
  const double rise = from != nullptr && to != nullptr && *to >= *from
                          ? static_cast<double>(*to - *from)
                          : after.value.real() - before.value.real();
  return rise / seconds(after.at - before.at);
}

template <class Visit>
void for_each_sample(const Snapshot& snapshot, Visit visit) {
  for (const SourceState& source : snapshot.sources) {
    if (!source.batch) continue;
    for (const Sample& sample : source.batch->samples()) {
      visit(*source.batch, sample, Reading{sample.value, source.read_at});
    }
  }
}

}  // namespace

std::vector<Series> series_between(const Snapshot& before, const Snapshot& after) {
  std::map<std::pair<const Metric*, std::string_view>, Reading> earlier;
  for_each_sample(before, [&](const Batch& batch, const Sample& sample, const Reading& reading) {
    if (sample.metric->type != Metric::Type::counter) return;
    earlier.emplace(std::pair(sample.metric, batch.labels(sample)), reading);
  });

  std::vector<Series> series;
  for_each_sample(after, [&](const Batch& batch, const Sample& sample, const Reading& reading) {
    const auto found = earlier.find({sample.metric, batch.labels(sample)});
    series.push_back(
        {&batch, &sample,
         found != earlier.end() ? rate_between(found->second, reading) : std::nullopt});
  });
  return series;
}

}  // namespace fabricscope::diagnose
