// How fast the hardware's counters rose, where that can be known.
#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <map>

#include "core/pass.hpp"
#include "diagnose/checks/words.hpp"
#include "diagnose/snapshot/comparison.hpp"

namespace fabricscope::diagnose {
namespace {

using enum ChangeKind;

// The first pattern that fits a name decides. What the daemon itself counts starts again with each
// process, and says nothing from one snapshot to another.
constexpr std::pair<const char*, std::optional<ChangeKind>> kCounters[] = {
    {"fabric_rdma_owner_*", std::nullopt},
    {"fabric_link_fec_bit_times_total", std::nullopt},
    {"fabric_*_vendor_*", counter},
    {"fabric_link_lane_*", counter},
    {"fabric_link_fec_corrected_*", counter},
    {"fabric_link_fec_bit_errors_total", counter},
    {"fabric_link_priority_*_bytes_total", counter},
    {"fabric_devlink_trap_*", counter},
    {"fabric_rdma_cnp_*", congestion},
    {"fabric_*_ecn_*", congestion},
    {"fabric_link_pause_storm_*", errors},
    {"fabric_link_pause_*", congestion},
    {"fabric_link_pfc_*", congestion},
    {"fabric_rdma_transmit_wait_*", congestion},
    {"fabric_rdma_*_bytes_total", traffic},
    {"fabric_link_*_bytes_total", traffic},
    {"fabric_rdma_*_packets_total", counter},
    {"fabric_link_*_packets_total", counter},
    {"fabric_rdma_*", errors},
    {"fabric_link_*", errors},
    {"fabric_pci_*", errors},
    {"fabric_devlink_*", errors},
    {"fabric_mlxlink_*", errors},
};

std::optional<ChangeKind> kind_of(const Observation& seen) {
  if (!seen.is_counter() || !seen.current || place_of(seen) == Place()) return std::nullopt;
  for (const auto& [pattern, kind] : kCounters) {
    if (fnmatch(pattern, seen.name.c_str(), 0) == 0) return kind;
  }
  return std::nullopt;
}

using SeriesKey = std::pair<std::string_view, const Labels&>;

struct Reading {
  const Observation* seen;
  Duration age{};  // when the snapshot was taken: a daemon reads some counters once a minute
};

std::map<SeriesKey, Reading> readings_of(const SavedSnapshot& saved) {
  std::map<SeriesKey, Reading> readings;
  for (const Observation& seen : saved.evidence.observations) {
    if (kind_of(seen)) readings.emplace(SeriesKey(seen.name, seen.labels), Reading{&seen});
  }
  for (const Curve& curve : saved.history.series) {
    const auto reading = readings.find(SeriesKey(curve.name, curve.labels));
    if (reading == readings.end()) continue;
    // The history is fetched after the evidence, and may be a pass ahead of it.
    const auto is_it = [&](const Curve::Point& point) {
      return point.value.number == reading->second.seen->last.number;
    };
    const auto point = std::find_if(curve.points.rbegin(), curve.points.rend(), is_it);
    if (point == curve.points.rend()) continue;
    reading->second.age = std::max<Duration>(saved.evidence.taken - point->time, 0s);
  }
  return readings;
}

std::string whole_text(const Value& value) {
  return std::visit([](auto number) { return fmt::to_string(number); }, value.number);
}

// "link crc errors", "link pfc sent (priority 3)"
std::string title_of(const Observation& seen) {
  std::string title = seen.name.substr(0, seen.name.rfind('_')).substr(seen.name.find('_') + 1);
  std::ranges::replace(title, '_', ' ');
  for (const auto& [name, value] : other_labels(seen)) {
    if (name != "handle") title += fmt::format(" ({} {})", name, value);
  }
  return title;
}

std::string rate_text(double per_second) {
  if (per_second >= 100) return count_text(per_second) + "/s";
  return per_second >= 0.1 ? fmt::format("{:.3g}/s", per_second)
                           : fmt::format("{:.3g}/h", per_second * 3600);
}

class CounterComparer {
 public:
  explicit CounterComparer(Comparison& comparison) : it_(comparison) {
    const auto before = readings_of(*it_.before);
    for (const auto& [key, now] : readings_of(*it_.after)) {
      if (const auto was = before.find(key); was != before.end()) {
        pairs_.push_back({was->second, now, place_of(*now.seen)});
      }
    }
    for (const Observation& flag : it_.after->evidence.named("fabric_rdma_counter_saturated")) {
      if (flag.current && flag.last.real() != 0) saturated_.emplace(flag.label("device"));
    }
  }

  void compare() {
    if (!it_.rebooted) find_resets();
    for (const Pair& pair : pairs_) {
      if (pair.was.seen->last.number != pair.now.seen->last.number) describe(pair);
    }
  }

 private:
  struct Pair {
    Reading was;
    Reading now;
    Place place;

    const std::string& adapter() const {
      return place.device.empty() ? place.netdev : place.device;
    }
    bool fell() const { return !rise_between(was.seen->last, now.seen->last); }
  };

  // The second snapshot may have seen it happen, although the counter has caught up since. Where
  // both saw one, it can be the same.
  bool was_reset(const Pair& pair) const {
    const bool is_apart = pair.now.seen->span <= *it_.elapsed;
    return pair.fell() || pair.now.seen->resets > (is_apart ? 0 : pair.was.seen->resets);
  }

  // One counter that fell casts doubt on all of its adapter: a busy one soon passes its old value.
  void find_resets() {
    std::map<std::string, std::vector<const Pair*>> by_adapter;
    for (const Pair& pair : pairs_) {
      if (was_reset(pair)) by_adapter[pair.adapter()].push_back(&pair);
    }
    for (const auto& [adapter, pairs] : by_adapter) {
      it_.restarted.insert(adapter);
      const Pair& example = **std::ranges::max_element(pairs, {}, &Pair::fell);
      const Observation& was = *example.was.seen;
      const Observation& now = *example.now.seen;
      it_.changes.push_back(
          {reset, example.place.device.empty() ? example.place : Place{adapter}, now.name,
           fmt::format("{} counter{} began again, as after a driver reload, so none here has a "
                       "rate; {}: {} -> {}",
                       pairs.size(), pairs.size() == 1 ? "" : "s", title_of(now),
                       whole_text(was.last), whole_text(now.last)),
           was.last, now.last, other_labels(now)});
    }
  }

  // The counters of InfiniBand stop at the top of a field of 4, 8, 16 or 32 bits.
  bool is_stuck(const Pair& pair) const {
    const double value = pair.now.seen->last.real();
    constexpr double kTops[] = {0xF, 0xFF, 0xFFFF, 0xFFFF'FFFF, 4.0 * 0xFFFF'FFFF};
    return saturated_.contains(pair.place.device) && std::ranges::count(kTops, value) > 0;
  }

  // A daemon adds the wraps of 32-bit counters that it has seen, and a command has seen none.
  bool may_hold_wraps(const Change& change, double rise) const {
    return it_.after->head.by_daemon && !it_.before->head.by_daemon && rise >= 0x1p32 &&
           change.subject.starts_with("fabric_rdma_") &&
           !change.subject.ends_with("_bytes_total") &&
           std::get<Value>(change.before).real() < 0x1p32;
  }

  void describe(const Pair& pair) {
    const Observation& was = *pair.was.seen;
    const Observation& now = *pair.now.seen;
    Change change{*kind_of(now), pair.place, now.name,         title_of(now) + ": ",
                  was.last,      now.last,   other_labels(now)};
    const std::string ends = fmt::format("{} -> {}", whole_text(was.last), whole_text(now.last));
    const double rise = rise_between(was.last, now.last).value_or(0);
    if (it_.rebooted || pair.fell()) {
      // All that is left to tell is that there are errors again.
      if (change.kind != errors || now.last.real() == 0) return;
      change.text += fmt::format("{}, across the {}", ends, it_.rebooted ? "reboot" : "reset");
      change.weight = now.last.real();
    } else if (may_hold_wraps(change, rise)) {
      change.text += ends + ", with wraps that may be older";
    } else {
      describe_rise(pair, rise, ends, change);
    }
    it_.changes.push_back(std::move(change));
  }

  void describe_rise(const Pair& pair, double rise, const std::string& ends, Change& change) const {
    const auto* first = std::get_if<uint64_t>(&pair.was.seen->last.number);
    const auto* last = std::get_if<uint64_t>(&pair.now.seen->last.number);
    change.rise = first != nullptr && last != nullptr ? Value(*last - *first) : Value(rise);
    change.weight = rise;
    const bool is_bytes = change.subject.ends_with("_bytes_total");
    const std::string amount = is_bytes           ? bytes_text(rise)
                               : first != nullptr ? count_text(rise)
                                                  : fmt::format("{:.3g}", rise);
    const double span = seconds(*it_.elapsed) - seconds(pair.now.age) + seconds(pair.was.age);
    if (it_.restarted.contains(pair.adapter()) || is_stuck(pair) || span <= 0) {
      change.text += fmt::format("at least +{} ({})", amount, ends);
      return;
    }
    change.per_second = rise / span;
    change.text += is_bytes ? fmt::format("+{}, {}/s", amount, bytes_text(rise / span))
                            : fmt::format("+{}, {} ({})", amount, rate_text(rise / span), ends);
  }

  Comparison& it_;
  std::vector<Pair> pairs_;
  std::set<std::string> saturated_;
};

}  // namespace

void compare_counters(Comparison& comparison) {
  CounterComparer(comparison).compare();
}

}  // namespace fabricscope::diagnose
