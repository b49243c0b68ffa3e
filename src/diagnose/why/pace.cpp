// The symptom: is the job slower than it was?
#include <fmt/format.h>

#include <algorithm>

#include "diagnose/checks/words.hpp"
#include "diagnose/why/case.hpp"

namespace fabricscope::diagnose::why {
namespace {

// Medians, since a checkpoint or an evaluation makes a few steps long. The mean still shows stalls.
constexpr double kSlowerMedian = 1.04;
constexpr double kSlowerMean = 1.1;
constexpr size_t kLeastSamples = 3;

struct Tempo {
  const Series* series;
  double now;
  double before;
  double slowdown;
  double mean_slowdown;
  std::string range{};
};

std::vector<Tempo> tempos_of(const Case& known, std::string_view signal, bool is_time) {
  const Period& period = known.period();
  std::vector<Tempo> tempos;
  for (const Part& node : known.history.ranks) {
    for (const Series* series : node.all(signal)) {
      std::vector<double> past = series->values(period.past, period.start);
      const Course course = course_of(*series, period);
      if (!course || past.size() < kLeastSamples || course.before <= 0 || course.now <= 0) continue;
      past.resize((past.size() + 1) / 2);
      const auto slowdown = [&](double a, double b) { return is_time ? a / b : b / a; };
      Tempo tempo{series, 0, course.before, 0, slowdown(course.mean, mean(past))};
      // The trouble may have begun late or ended early, so each third is tried, and then the whole.
      for (const auto& [from, to] : {std::pair(0, 1), {1, 2}, {2, 3}, {0, 3}}) {
        const double start = period.start + from * period.length() / 3;
        const double end = period.start + to * period.length() / 3;
        const double now = median(series->values(start, end));
        const double margin = to - from == 1 ? 1 : kSlowerMedian;
        if (now <= 0 || slowdown(now, course.before) * margin < tempo.slowdown) continue;
        std::tie(tempo.now, tempo.slowdown, tempo.range) =
            std::tuple(now, slowdown(now, course.before), range_of(start, end));
      }
      if (tempo.now > 0) tempos.push_back(std::move(tempo));
    }
  }
  std::ranges::sort(tempos, {}, &Tempo::slowdown);
  return tempos;
}

// With no word from the job itself, what it sends says something, though not enough to go by.
Step traffic_step(const Case& known) {
  for (const char* signal : {"bytes", "packets"}) {
    std::vector<std::pair<double, const Series*>> ratios;
    for (const Part& port : known.history.ports) {
      const Rise sent = port.rise(signal);
      if (!known.is_ours(port) || sent.before.value_or(0) == 0) continue;
      ratios.emplace_back(sent.count / known.period().length() / *sent.before, sent.series);
    }
    if (ratios.empty()) continue;
    std::ranges::sort(ratios);
    const auto [ratio, series] = ratios[ratios.size() / 2];
    return {"symptom",
            fmt::format(
                "No step times to compare. A usual port carries {} of the {} that it did before",
                percent_text(ratio), signal),
            fmt::format("rate({0}{1}) / rate({0}{2})", series->selector, known.period().range(),
                        known.period().past_range())};
  }
  return {"symptom", "No step times to compare, and no earlier traffic"};
}

}  // namespace

Pace pace_of(const Case& known, std::vector<Step>& chain) {
  for (const bool is_time : {true, false}) {
    const std::vector<Tempo> tempos =
        tempos_of(known, is_time ? "step_seconds" : "collective_bytes_per_second", is_time);
    if (tempos.empty()) continue;
    const Tempo& usual = tempos[tempos.size() / 2];
    const Tempo& worst = tempos.back();
    const auto amount = [&](double value) {
      return is_time ? fmt::format("{:.3g} s", value) : bytes_text(value) + "/s";
    };
    const auto query = [&](const Tempo& tempo) {
      return fmt::format(
          "quantile_over_time(0.5, {0}{1}) / quantile_over_time(0.5, {0}{2})",
          tempo.series->selector, tempo.range,
          range_of(known.period().past, (known.period().past + known.period().start) / 2));
    };
    const Pace pace = usual.slowdown >= kSlowerMedian      ? Pace::slower
                      : usual.mean_slowdown >= kSlowerMean ? Pace::unknown
                                                           : Pace::steady;
    std::string text =
        fmt::format("{} {}; {} before: ", is_time ? "A step takes" : "Collectives move",
                    amount(usual.now), amount(usual.before));
    text += pace == Pace::slower   ? percent_text(usual.slowdown - 1) + " slower"
            : pace == Pace::steady ? "no slower"
                                   : fmt::format("no slower as a rule, but stalls cost {}",
                                                 percent_text(usual.mean_slowdown - 1));
    const bool has_straggler = worst.slowdown > 1.15 * usual.slowdown;
    if (pace == Pace::slower && tempos.size() > 1 && !has_straggler)
      text += ". The ranks wait for each other, so all look alike";
    chain.push_back({"symptom", text, query(usual)});
    if (!has_straggler) return pace;
    const std::string& rank = (*worst.series)["rank"];
    chain.push_back(
        {"straggler",
         fmt::format("{} on {} has slowed most, by {}", rank.empty() ? "A rank" : "Rank " + rank,
                     (*worst.series)["node"], percent_text(worst.slowdown - 1)),
         query(worst)});
    return pace == Pace::steady ? Pace::unknown : pace;
  }
  chain.push_back(traffic_step(known));
  return Pace::unknown;
}

}  // namespace fabricscope::diagnose::why
