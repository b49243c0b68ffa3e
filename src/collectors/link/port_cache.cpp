#include "collectors/link/port_cache.hpp"

#include <algorithm>

#include "collectors/link/metrics.hpp"
#include "collectors/lock_budget.hpp"
#include "fabricscope/read_at.hpp"
#include "fabricscope/text.hpp"

namespace fabricscope::link {
namespace {

void add_to(Batch& batch, const Netdev& at, const Reading& reading) {
  const auto& [metric, value, labels] = reading;
  const std::array<std::string_view, 5> all = {at.device, at.port, at.name, labels[0], labels[1]};
  batch.add(*metric, std::span(all).first(metric->labels.size()), value);
}

double value_or_zero(const Readings& readings, const Metric& metric) {
  const Reading* reading = readings.find(metric);
  return reading != nullptr ? reading->value.real() : 0;
}

}  // namespace

void PortCache::refresh(Topic topic, const Netdev& netdev, const Pace& pace, const Ask& ask) {
  if (netdev.infiniband && !traits_of(topic).on_infiniband) return;
  // The state vouches for the netdev's name, by which alone the ioctl and DCB know it.
  if (topic != Topic::state && answers_.front().failed) return;
  Answer& answer = answers_.at(static_cast<size_t>(topic));
  const Instant start = pace.clock.now();
  const bool settled =
      answer.read_at && !answer.failed && !answer.predates_carrier && !answer.has_counters;
  // Half an interval early, or the jitter of a pass would make it wait for one more.
  if (settled && start - *answer.read_at < pace.settings_interval - pace.interval / 2) return;
  if (!answer.backoff.due(start)) return;

  incoming_.clear();
  const Result<void> outcome = ask(incoming_);
  const Instant end = pace.clock.now();
  answer.failed = !outcome;
  if (!outcome) return answer.backoff.failed(outcome.error(), end, pace.interval);

  std::swap(answer.readings, incoming_);
  answer.read_at = end;
  answer.predates_carrier = false;
  if (end - start > pace.slow) {
    answer.backoff.failed(failure(Cause::timeout,
                                  "one request took longer than link.lock_budget, so it is made "
                                  "less often until it is fast again"),
                          end, pace.interval);
  } else {
    answer.backoff.succeeded();
  }
  if (topic == Topic::state) notice_carrier(answer.readings);
}

void PortCache::publish(const Netdev& netdev, const Pace& pace, Batch& batch) {
  for (Answer& answer : answers_) {
    const Metric* last_own = nullptr;  // spares the search in a long run of one metric
    const auto is_own = [&](const Reading& reading) {
      if (reading.metric != last_own && source_of(*reading.metric) != &answer) return false;
      last_own = reading.metric;
      return true;
    };
    answer.has_counters = std::ranges::any_of(
        answer.readings, [&](const Reading& it) { return it.is_counter() && is_own(it); });
    if (!answer.read_at) continue;
    as_read_at(*answer.read_at, batch, [&] {
      for (const Reading& reading : answer.readings) {
        if (is_own(reading) && holds(answer, reading, pace)) add_to(batch, netdev, reading);
      }
    });
  }
  publish_bit_error_rate(netdev, pace, batch);
  report_problems(netdev, batch);
}

const PortCache::Answer* PortCache::source_of(const Metric& metric) const {
  const auto found = std::ranges::find_if(
      answers_, [&](const Answer& answer) { return answer.readings.find(metric) != nullptr; });
  return found == answers_.end() ? nullptr : &*found;
}

bool PortCache::holds(const Answer& answer, const Reading& reading, const Pace& pace) {
  if (answer.failed || (answer.predates_carrier && !reading.is_counter())) return false;
  const Duration period =
      answer.has_counters ? pace.interval : std::max(pace.interval, pace.settings_interval);
  return is_fresh(*answer.read_at, pace.clock.now(), period);
}

const Reading* PortCache::current(const Metric& metric, const Pace& pace) const {
  const Answer* source = source_of(metric);
  const Reading* reading = source != nullptr ? source->readings.find(metric) : nullptr;
  return reading != nullptr && holds(*source, *reading, pace) ? reading : nullptr;
}

std::optional<double> PortCache::current_value(const Metric& metric, const Pace& pace) const {
  const Reading* reading = current(metric, pace);
  return reading != nullptr ? std::optional(reading->value.real()) : std::nullopt;
}

// A link that came or went has another speed, FEC mode and reason, and may answer what it refused.
void PortCache::notice_carrier(const Readings& state) {
  const std::array carrier = {value_or_zero(state, metric("fabric_link_enabled")),
                              value_or_zero(state, metric("fabric_link_up")),
                              value_or_zero(state, metric("fabric_link_carrier_changes_total"))};
  if (std::exchange(carrier_, carrier).value_or(carrier) == carrier) return;
  for (Answer& answer : std::span(answers_).subspan(1)) {
    answer.predates_carrier = true;
    if (answer.failed) answer.backoff.succeeded();
  }
  bit_errors_.restart_window();
}

void PortCache::publish_bit_error_rate(const Netdev& netdev, const Pace& pace, Batch& batch) {
  const Metric& numerator = metric("fabric_link_fec_bit_errors_total");
  const Metric& denominator = metric("fabric_link_fec_bit_times_total");
  const auto errors = current_value(numerator, pace);
  if (!errors) return;

  // Without FEC nothing is corrected, and a rate of zero would pass for a perfect link.
  const Reading* fec = current(metric("fabric_link_fec_info"), pace);
  const std::string_view mode = fec != nullptr ? fec->labels[0] : std::string_view();
  const auto speed = current_value(metric("fabric_link_speed_bytes_per_second"), pace);
  const bool decoding =
      mode != "off" && speed && current_value(metric("fabric_link_up"), pace) == 1;
  std::optional<double> rate;
  if (decoding)
    rate = line_rate(*speed * 8, current_value(metric("fabric_link_lanes"), pace), mode);
  const Instant read_at = *source_of(numerator)->read_at;
  bit_errors_.observe({read_at, *errors, rate});
  if (!decoding) return;

  const Batch::Labels labels = {netdev.device, netdev.port, netdev.name};
  as_read_at(read_at, batch, [&] {
    if (source_of(denominator) == nullptr) batch.add(denominator, labels, bit_errors_.bit_times());
    batch.add(metric("fabric_link_pre_fec_error_ratio"), labels, bit_errors_.ratio());
  });
}

void PortCache::report_problems(const Netdev& netdev, Batch& batch) const {
  std::string unsupported;
  for (size_t topic = 0; topic < kTopics.size(); ++topic) {
    const Answer& answer = answers_.at(topic);
    const std::string_view name = kTopics.at(topic).name;
    const auto report = [&](const Error& problem) {
      batch.report(problem.within(name).within(printable(netdev.name)));
    };
    if (const auto& error = answer.backoff.error(); error && error->code == EOPNOTSUPP) {
      unsupported.append(unsupported.empty() ? "" : ", ").append(name);
    } else if (error) {
      report(*error);
    }
    if (!answer.failed) std::ranges::for_each(answer.readings.remarks(), report);
  }
  if (!unsupported.empty()) {
    batch.report(failure(Cause::unsupported, "{}: the driver does not answer requests for {}",
                         printable(netdev.name), unsupported));
  }
}

}  // namespace fabricscope::link
