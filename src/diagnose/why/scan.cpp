#include "diagnose/why/scan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>

#include "diagnose/checks/table.hpp"
#include "fabricscope/text.hpp"

namespace fabricscope::diagnose::why {
namespace {

constexpr size_t kLeaders = 32;
constexpr size_t kSparseLeaders = 512;
constexpr size_t kSuspectsOfASignal = 6;
constexpr size_t kMostAdapters = 32;
constexpr size_t kMostSwitchPorts = 16;
constexpr size_t kMostFarEnds = 32;
constexpr size_t kMostGpuNodes = 8;
constexpr size_t kMostOfOneNode = 16;
// A pass is delivered before it is scraped, so a clock that is behind takes more to show.
constexpr double kSecondsAhead = 5;
constexpr double kSecondsBehind = 30;
constexpr std::string_view kSourceLabel = "fabricscope_source";

std::string ranking(Scan scan, const std::string& series, const Period& period) {
  const std::string now = series + period.range();
  const std::string early = series + range_of(period.past, (period.past + period.start) / 2);
  switch (scan) {
    case Scan::events:
      return fmt::format("topk({}, last_over_time({}) unless last_over_time({}{}) or increase({}))",
                         kLeaders, now, series, period.past_range(), now);
    case Scan::change:
      return fmt::format("topk({}, stddev_over_time({}{}))", kLeaders, series,
                         period.whole_range());
    case Scan::low: return fmt::format("bottomk({}, avg_over_time({}))", kLeaders, now);
    case Scan::average: return fmt::format("topk({}, avg_over_time({}))", kLeaders, now);
    case Scan::appeared:
      return fmt::format("topk({}, count_over_time({}) unless count_over_time({}))", kSparseLeaders,
                         now, early);
    case Scan::present: return fmt::format("topk({}, count_over_time({}))", kSparseLeaders, now);
    default: return fmt::format("topk({}, rate({}))", kLeaders, now);
  }
}

// Each ranking reads a series of every port, which is what takes the time. These wait for a second
// round, and are left out unless the first has found one of `symptoms`.
struct Sequel {
  std::string_view signals;
  std::string_view symptoms;
};

constexpr Sequel kSequels[] = {
    {"pause_sent switch_storms switch_pfc_received", "pause_received"},
    {"switch_ecn_marks switch_queue_bytes switch_queued_bytes switch_waits",
     "cnp_sent cnp_handled waits pause_received"},
    {"switch_drops switch_drop_events", "lost_inbound lost_outbound probes_lost"},
};

// What is not needed where the other has data.
constexpr std::pair<std::string_view, std::string_view> kStandIns[] = {
    {"pause_frames_sent", "pause_received"},
    {"pause_frames_received", "pause_received"},
};

struct Ranking {
  const Signal* signal;
  Scan scan;
  Query query;
};

class Surveyor {
 public:
  Surveyor(const Footprint& job, const Period& period, const Sources& sources)
      : job_(job), period_(period), sources_(sources) {}

  Result<Survey> run(Asker& asker) {
    const std::string nodes = is_one_of("node", job_.nodes);
    Query cables{"neighbours", seen("node, device, switch, switch_port", "fabric_neighbor_info",
                                    {nodes}, period_.range())};
    // A daemon's restart, or a scrape that failed, is no silence.
    const double lately = std::max(period_.length() / 3, std::min(period_.length(), 120.0));
    Query ports{
        "ports",
        fmt::format("max by (node, device) (count_over_time(fabric_rdma_port_state{{{}}}{}))",
                    nodes, range_of(period_.end - lately, period_.end))};
    const std::string clock = fmt::format(
        R"(fabric_collector_last_success_timestamp_seconds{{collector="rdma", {}}})", nodes);
    Query skew{"clocks", fmt::format("max by (node) ({0} - timestamp({0}))", clock)};
    TRY(rank(asker, {&cables, &ports, &skew}, true));
    TRY(rank(asker, {}, false));
    std::ranges::sort(rankings_, {},
                      [](const Ranking& one) { return std::pair(one.signal, one.scan); });

    for (const Row& row : cables.rows) {
      if (!job_.has_device(row["node"], row["device"])) continue;
      found_.cables.emplace(Address(row["node"], row["device"]),
                            Address(row["switch"], row["switch_port"]));
      hosts_.emplace(Address(row["switch"], row["switch_port"]),
                     Address(row["node"], row["device"]));
    }

    for (size_t place = 0; place < kSuspectsOfASignal; ++place) {
      for (const Ranking& ranking : rankings_) {
        if (place < ranking.query.rows.size())
          suspect(ranking.signal->level, ranking.query.rows[place].labels);
      }
    }
    add_peers(ports.rows, lately);
    warn_of_clocks(skew.rows);
    return std::move(found_);
  }

 private:
  Result<void> rank(Asker& asker, std::vector<Query*> round, bool is_first) {
    const size_t known = rankings_.size();
    for (const Signal& signal : all_signals()) {
      for (const Scan scan :
           {signal.level == Level::rank ? Scan::average : signal.scan, signal.second_scan}) {
        if (scan == Scan::none) continue;
        rankings_.push_back(
            {&signal, scan, {std::string(signal.name), text_of(signal, scan, is_first)}});
        round.push_back(&rankings_.back().query);
      }
    }
    // The first round has shown that Prometheus is there, so a failure of the second is a gap.
    if (const Result<void> asked = asker.ask(round); !asked && is_first) return asked;
    for (size_t i = known; i < rankings_.size(); ++i) keep_leaders(rankings_[i]);
    return {};
  }

  bool is_due(const Source& source, bool is_first) const {
    const std::string_view name = source.signal->name;
    const auto* sequel = std::ranges::find_if(kSequels, [&](const Sequel& row) {
      return std::ranges::count(split(row.signals, ' '), name) > 0;
    });
    const auto* stand_in =
        std::ranges::find(kStandIns, name, [](const auto& row) { return row.first; });
    std::string_view better = stand_in != std::end(kStandIns) ? stand_in->second : "";
    // DCGM repeats some of what the daemon has.
    if (source.is_foreign && source.signal->level == Level::gpu) better = name;
    if (is_first) return sequel == std::end(kSequels) && better.empty();
    if (std::ranges::any_of(found_.with_data,
                            [&](const Source* other) { return other->signal->name == better; }))
      return false;
    // With nothing better, a stand-in's own symptom is not known yet either.
    if (!better.empty()) return true;
    return sequel != std::end(kSequels) &&
           std::ranges::any_of(split(sequel->symptoms, ' '), [&](std::string_view symptom) {
             const auto leaders = found_.leaders.find(symptom);
             return leaders != found_.leaders.end() && !leaders->second.empty();
           });
  }

  std::string text_of(const Signal& signal, Scan scan, bool is_first) const {
    std::vector<std::string> parts;
    for (const Source& source : sources_) {
      if (source.signal != &signal || !source.is_scanned || !is_due(source, is_first)) continue;
      const bool is_everywhere = scan == Scan::fleet_rate || signal.level == Level::switch_port;
      const Matchers matchers =
          is_everywhere ? Matchers() : on_nodes(source, job_.nodes, job_.owner);
      parts.push_back(fmt::format(R"(label_replace({}, "{}", "{}", "", ""))",
                                  ranking(scan, selector(source, matchers), period_), kSourceLabel,
                                  &source - sources_.data()));
    }
    return fmt::format("{}", fmt::join(parts, " or "));
  }

  bool concerns_job(const Ranking& ranking, const Row& row) const {
    if (ranking.signal->name == "gpu_up") return true;
    if (ranking.signal->level == Level::gpu) return job_.has_gpu(row["node"], row["gpu"]);
    return ranking.signal->level != Level::port || ranking.scan == Scan::fleet_rate ||
           row["check"].starts_with("gpu_") || job_.has_device(row["node"], row["device"]);
  }

  // Leaves the rows that stand out, one for each address.
  void keep_leaders(Ranking& ranking) {
    std::vector<Row> rows;
    std::map<const Source*, double> usual;
    for (const Row& row : ranking.query.rows) {
      const auto index = parse_count(row[kSourceLabel]);
      if (!index || *index >= sources_.size()) continue;
      const Source& source = sources_[*index];
      found_.with_data.insert(&source);
      rows.push_back({own_labels(source, row.labels), row.value * source.scale});
      usual[&source] = std::max(usual[&source], rows.back().value);
    }
    double highest = 0;
    for (const auto& [source, value] : usual) highest = std::max(highest, value);
    const bool is_low = ranking.scan == Scan::low;
    std::erase_if(rows, [&](const Row& row) {
      return !concerns_job(ranking, row) ||
             (is_low ? row.value >= 0.97 * highest : row.value <= ranking.signal->notable);
    });
    // The table of checks has causes before their symptoms.
    std::ranges::sort(rows, {}, [&](const Row& row) {
      return std::tuple(find_check(row["check"]), is_low ? row.value : -row.value, row.labels);
    });
    std::set<Address> taken;
    std::erase_if(rows, [&](const Row& row) {
      return !taken.insert(address_of(ranking.signal->level, row.labels)).second;
    });
    if (ranking.scan == ranking.signal->scan) {
      std::ranges::copy(rows, std::back_inserter(found_.leaders[ranking.signal->name]));
    }
    ranking.query.rows = std::move(rows);
  }

  static void admit(std::set<Address>& suspects, const Address& address, size_t most) {
    if (suspects.size() < most && !address.first.empty()) suspects.insert(address);
  }

  void suspect(Level level, const Labels& labels) {
    const Address address = address_of(level, labels);
    const Address node(address.first, "");
    if (level == Level::rank) admit(found_.rank_nodes, node, kSuspectsOfASignal);
    if (level == Level::gpu || label_of(labels, "check").starts_with("gpu_"))
      admit(found_.gpu_nodes, node, kMostGpuNodes);
    if (level == Level::port) admit(found_.adapters, address, kMostAdapters);
    if (level == Level::switch_port) {
      admit(found_.switch_ports, address, kMostSwitchPorts);
      if (hosts_.contains(address)) admit(found_.adapters, hosts_.at(address), kMostAdapters);
    }
  }

  void add_far_ends() {
    for (const Address& adapter : found_.adapters) {
      const auto [first, end] = found_.cables.equal_range(adapter);
      for (auto cable = first; cable != end; ++cable)
        admit(found_.switch_ports, cable->second, kMostSwitchPorts + kMostFarEnds);
    }
  }

  // The job's first and middle node are taken whole.
  void add_peers(const std::vector<Row>& ports, double seconds) {
    add_far_ends();
    const Names whole{*job_.nodes.begin(),
                      *std::next(job_.nodes.begin(), std::ssize(job_.nodes) / 2)};
    for (const std::string& node : whole) {
      found_.gpu_nodes.emplace(node, "");
      found_.rank_nodes.emplace(node, "");
    }
    found_.silent_nodes = job_.nodes;
    for (const Row& row : ports) {
      found_.silent_nodes.erase(row["node"]);
      if (!job_.has_device(row["node"], row["device"])) continue;
      ++found_.ports;
      found_.samples = std::max(found_.samples, row.value * period_.length() / seconds);
      if (whole.contains(row["node"]))
        admit(found_.adapters, {row["node"], row["device"]}, kMostAdapters + 2 * kMostOfOneNode);
    }
    if (job_.is_node()) add_far_ends();
  }

  void warn_of_clocks(const std::vector<Row>& offsets) {
    Names skewed;
    for (const Row& row : offsets) {
      if (row.value < kSecondsAhead && row.value > -kSecondsBehind) continue;
      skewed.insert(fmt::format("{} ({:.0f} s {})", row["node"], std::abs(row.value),
                                row.value > 0 ? "ahead" : "behind, or its collector is stuck"));
    }
    if (skewed.empty()) return;
    found_.warnings.push_back(
        fmt::format("Clock skew against Prometheus on {}. The times here are Prometheus's, and "
                    "that node's logs will differ",
                    some_of(skewed)));
  }

  const Footprint& job_;
  const Period& period_;
  const Sources& sources_;
  std::deque<Ranking> rankings_;
  std::map<Address, Address> hosts_;
  Survey found_;
};

}  // namespace

Result<Survey> survey(Asker& asker, const Footprint& job, const Period& period,
                      const Sources& sources) {
  return Surveyor(job, period, sources).run(asker);
}

}  // namespace fabricscope::diagnose::why
