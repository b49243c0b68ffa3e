#include "diagnose/why/history.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>

#include "diagnose/why/thinning.hpp"

namespace fabricscope::diagnose::why {
namespace {

// A selector takes every node that it names with every device that it names. Several smaller ones
// bring less that was not asked for.
constexpr size_t kSlicesOfAdapters = 8;
constexpr size_t kSlicesOfSwitchPorts = 4;

// Sources whose labels have the same names, so that one selector serves all.
using Family = std::vector<const Source*>;

struct Fetch {
  Level level;
  Family family;
  Query query;
};

std::vector<Family> families_at(Level level, const Sources& sources, const Survey& survey) {
  std::map<std::pair<bool, Labels>, Family> families;
  for (const Source& source : sources) {
    if (source.signal->level == level)
      families[{source.is_foreign, source.labels}].push_back(&source);
  }
  std::vector<Family> wanted;
  for (auto& [key, family] : families) {
    const auto may_have_data = [&](const Source* source) {
      return !source->is_foreign || survey.with_data.contains(source);
    };
    if (std::ranges::any_of(family, may_have_data)) wanted.push_back(std::move(family));
  }
  return wanted;
}

std::vector<std::pair<Names, Names>> slices_of(const std::set<Address>& wanted, size_t count,
                                               bool by_second) {
  std::vector<Address> sorted(wanted.begin(), wanted.end());
  if (by_second)
    std::ranges::sort(sorted, {}, [](const Address& a) { return std::tie(a.second, a.first); });
  std::vector<std::pair<Names, Names>> slices(std::min(count, sorted.size()));
  for (size_t i = 0; i < sorted.size(); ++i) {
    auto& [firsts, seconds] = slices[i * slices.size() / sorted.size()];
    firsts.insert(sorted[i].first);
    seconds.insert(sorted[i].second);
  }
  return slices;
}

Matchers matchers_for(const Source& source, const Names& firsts, Names seconds,
                      const Owner& owner) {
  if (source.signal->level == Level::switch_port) {
    return {is_one_of(source.label("switch"), firsts, source.is_foreign ? "(:[0-9]+)?" : ""),
            is_one_of(source.label("switch_port"), seconds)};
  }
  Matchers matchers = on_nodes(source, firsts, owner);
  seconds.insert("");  // for a finding on the whole node
  if (source.signal->level == Level::port) matchers.push_back(is_one_of("device", seconds));
  return matchers;
}

Series series_of(const Source& source, const Row& row) {
  Series series{&source, own_labels(source, row.labels), "", row.points};
  Matchers matchers;
  for (const auto& [name, value] : series.labels) {
    const std::string theirs = source.label(name);
    if (!source.match.contains(theirs)) matchers.push_back(is(theirs, row[theirs]));
  }
  series.selector = selector(source, matchers);
  for (Point& point : series.points) point.value *= source.scale;
  return series;
}

// Two replicas of Prometheus have a series twice, and a daemon's new Pod goes on with it under
// other labels. Samples are not interleaved, since the replicas' differ a little in time.
void merge(Series& kept, Series other) {
  if (other.points.size() > kept.points.size()) std::swap(kept.points, other.points);
  const double first = kept.points.front().time;
  const double last = kept.points.back().time;
  for (const Point point : other.points) {
    if (point.time < first || point.time > last) kept.points.push_back(point);
  }
  std::ranges::sort(kept.points, {}, &Point::time);
}

void sort_in(const Fetch& fetch, std::map<std::pair<Address, std::string>, Part>& parts) {
  for (const Row& row : fetch.query.rows) {
    const auto source = std::ranges::find_if(fetch.family, [&](const Source* candidate) {
      return candidate->metric == row["__name__"] &&
             std::ranges::all_of(candidate->match, [&](const auto& label) {
               return row[label.first] == label.second;
             });
    });
    if (source == fetch.family.end() || row.points.empty()) continue;
    Series series = series_of(**source, row);
    const Address address = address_of(fetch.level, series.labels);
    const std::string port = fetch.level == Level::port ? series["port"] : "";
    Part& part = parts.try_emplace({address, port}, Part{address, port, {}}).first->second;
    const auto twin = std::ranges::find_if(part.series, [&](const Series& other) {
      return other.source == series.source && other.labels == series.labels;
    });
    // A rank's series differ in labels of their own, such as the size of a message.
    if (twin == part.series.end() || fetch.level == Level::rank) {
      part.series.push_back(std::move(series));
    } else {
      merge(*twin, std::move(series));
    }
  }
}

// What is known of an adapter holds for each of its ports.
std::vector<Part> parts_at(Level level, const std::deque<Fetch>& fetches) {
  std::map<std::pair<Address, std::string>, Part> sorted;
  for (const Fetch& fetch : fetches) {
    if (fetch.level == level) sort_in(fetch, sorted);
  }
  std::vector<Part> parts;
  const Part* adapter = nullptr;
  for (auto& [key, part] : sorted) {
    if (part.port.empty()) {
      adapter = &part;
      parts.push_back(part);
      continue;
    }
    if (adapter != nullptr && adapter->address == part.address) {
      if (parts.back().port.empty()) parts.pop_back();
      part.series.insert(part.series.end(), adapter->series.begin(), adapter->series.end());
    }
    parts.push_back(std::move(part));
  }
  return parts;
}

// The job's own past begins with the job.
void measure_time(History& history, const Footprint& job) {
  std::vector<double> intervals;
  std::vector<double> job_starts;
  double data_start = history.period.end;
  for (const Part& port : history.ports) {
    for (const Series* state : port.all("state")) {
      data_start = std::min(data_start, state->points.front().time);
      for (size_t i = 1; i < state->points.size(); ++i)
        intervals.push_back(state->points[i].time - state->points[i - 1].time);
    }
    for (const Series* owner : port.all("owner")) {
      if (Owner::of(owner->labels) == job.owner) job_starts.push_back(owner->points.front().time);
    }
  }
  history.interval = intervals.empty() ? 15 : median(intervals);
  const double began = job_starts.empty() ? data_start : std::ranges::min(job_starts);
  history.period.past =
      std::clamp(began - history.interval / 2, history.period.past, history.period.start);
}

// A counter that is born with its first event counts from 0, if it is the series that is new and
// not the watching.
void count_from_birth(Part& part, const History& history) {
  double watched_since = HUGE_VAL;
  for (const Series& series : part.series) {
    if (series.source->signal->scan != Scan::events)
      watched_since = std::min(watched_since, series.points.front().time);
  }
  if (watched_since == HUGE_VAL) watched_since = history.period.past;
  for (Series& series : part.series) {
    const double born = series.points.front().time;
    if (series.source->signal->scan != Scan::events ||
        born < watched_since + 1.5 * history.interval)
      continue;
    series.points.insert(series.points.begin(), {{watched_since, 0}, {born - history.interval, 0}});
  }
}

}  // namespace

std::vector<const Series*> Part::all(std::string_view signal) const {
  std::vector<const Series*> found;
  for (const Series& one : series) {
    if (one.source->signal->name == signal) found.push_back(&one);
  }
  return found;
}

const Series* Part::latest(std::string_view signal, std::string_view netdev) const {
  const std::vector<const Series*> found = all(signal);
  if (found.empty()) return nullptr;
  return std::ranges::max(found, {}, [&](const Series* one) {
    return std::tuple((*one)["netdev"] == netdev, one->points.back().time,
                      (*one)["kind"] == "switch");
  });
}

Rise Part::rise(std::string_view signal) const {
  Rise most;
  for (const Series* one : all(signal)) {
    const Rise found = rise_of(*one, period);
    if (found && (!most || found.excess() > most.excess())) most = found;
  }
  return most;
}

Course Part::course(std::string_view signal) const {
  Course worst;
  for (const Series* one : all(signal)) {
    const Course found = course_of(*one, period);
    if (found && (!worst || found.low - found.before < worst.low - worst.before)) worst = found;
  }
  return worst;
}

Result<History> fetch_history(Asker& asker, const Footprint& job, const Period& period,
                              const Survey& survey, const Sources& sources) {
  const Thinning thinning(period, survey.samples);
  std::deque<Fetch> fetches;
  const auto plan = [&](Level level, const char* about, const std::set<Address>& wanted,
                        size_t slices) {
    for (const Family& family : families_at(level, sources, survey)) {
      Names metrics;
      for (const Source* source : family) metrics.insert(source->metric);
      for (const auto& [firsts, seconds] : slices_of(wanted, slices, level == Level::port)) {
        Matchers matchers = matchers_for(*family[0], firsts, seconds, job.owner);
        matchers.push_back(is_one_of("__name__", metrics));
        fetches.push_back(
            {level,
             family,
             {about, thinning.query(selector("", matchers)), prometheus_client::Shape::range}});
      }
    }
  };
  plan(Level::port, "the suspect ports", survey.adapters, kSlicesOfAdapters);
  plan(Level::switch_port, "the suspect switch ports", survey.switch_ports, kSlicesOfSwitchPorts);
  plan(Level::gpu, "the suspect GPUs", survey.gpu_nodes, 1);
  plan(Level::rank, "the ranks", survey.rank_nodes, 1);

  Names switches;
  for (const Address& port : survey.switch_ports) switches.insert(port.first);
  Query hosts{"neighbours", fmt::format("max by (node, device, switch, switch_port) "
                                        "(count_over_time(fabric_neighbor_info{{{}}}{}))",
                                        is_one_of("switch", switches), period.range())};
  std::vector<Query*> round{&hosts};
  for (Fetch& fetch : fetches) round.push_back(&fetch.query);
  TRY(asker.ask(round));
  for (Fetch& fetch : fetches) thinning.put_in_place(fetch.query.rows);

  History history{.period = period,
                  .ports = parts_at(Level::port, fetches),
                  .gpus = parts_at(Level::gpu, fetches),
                  .switch_ports = parts_at(Level::switch_port, fetches),
                  .ranks = parts_at(Level::rank, fetches)};
  for (const Row& row : hosts.rows) {
    // A switch that runs the daemon has neighbours too, and no RDMA device.
    if (!row["device"].empty())
      history.hosts[{row["switch"], row["switch_port"]}] = {row["node"], row["device"]};
  }
  measure_time(history, job);
  for (const Source* source : survey.with_data) history.layers.insert(source->layer);
  for (auto* parts : {&history.ports, &history.gpus, &history.switch_ports, &history.ranks}) {
    for (Part& part : *parts) {
      part.period = history.period;
      count_from_birth(part, history);
      for (const Series& series : part.series) history.layers.insert(series.source->layer);
    }
  }
  return history;
}

}  // namespace fabricscope::diagnose::why
