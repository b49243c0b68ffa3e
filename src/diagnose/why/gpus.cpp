// A GPU that holds the others up.
#include <fmt/format.h>

#include <algorithm>

#include "diagnose/checks/words.hpp"
#include "diagnose/why/case.hpp"

namespace fabricscope::diagnose::why {
namespace {

constexpr double kSlowClock = 0.85;  // of its peers'. A power cap alone makes them differ by less
constexpr double kThrottledShare = 0.1;
constexpr double kNvlinkErrorsThatHurt = 10;  // a second

constexpr const char* kDiagnose =
    "Drain the node, and run `nvidia-smi -q` and `dcgmi diag -r 3` on it.";

class GpuJudge {
 public:
  GpuJudge(const Case& known, const Part& gpu, Suspicions& found)
      : known_(known), gpu_(gpu), found_(found) {}

  void judge() {
    lost();
    events();
    clock();
    nvlink();
  }

 private:
  Suspicion& add(Harm harm, double weight, double onset, Step step, std::string summary,
                 std::string next = kDiagnose) {
    Suspicion suspicion{{Fault::gpu,
                         {.node = gpu_.address.first, .gpu = gpu_.address.second},
                         std::move(summary),
                         std::move(next),
                         {std::move(step)}},
                        Depth::gpu,
                        harm,
                        known_.is_new(onset),
                        onset,
                        weight};
    // The others wait for it, and so it alone stays busy.
    const Course busy = gpu_.course("gpu_sm_active");
    if (const double theirs = usual("gpu_sm_active", &Course::now);
        busy && busy.now > 1.1 * theirs && theirs > 0) {
      suspicion.evidence.push_back(known_.tell(
          busy,
          fmt::format(
              "Its SMs are active {} of the time, and those of its peers, which wait for it, {}",
              percent_text(busy.now), percent_text(theirs)),
          "avg"));
    }
    return found_.emplace_back(std::move(suspicion));
  }

  double usual(std::string_view signal, double Course::* field) const {
    std::vector<double> values;
    for (const Part& peer : known_.history.gpus) {
      const Course theirs = peer.course(signal);
      if (&peer != &gpu_ && theirs && known_.job.has_gpu(peer.address.first, peer.address.second))
        values.push_back(theirs.*field);
    }
    return median(values);
  }

  void lost() {
    if (const Course up = gpu_.course("gpu_up"); up && up.low == 0) {
      const double onset = up.before > 0 ? up.onset(0) : 0;
      add(Harm::certain, 100, onset,
          known_.tell(up, "It has been lost " + known_.since(onset), "min"),
          "it has fallen off the bus",
          "Drain the node and power-cycle it. If the GPU is lost again, reseat or replace it.");
    }
    if (const Course failed = gpu_.course("gpu_remap_failed"); failed.last > 0) {
      const double onset = failed.before == 0 ? failed.onset(1) : 0;
      add(Harm::possible, 20, onset,
          known_.tell(failed, "A bad row of its memory could not be remapped"),
          "its memory is failing");
    }
  }

  void events() {
    for (const Series* series : gpu_.all("gpu_xid")) {
      const Rise events = rise_of(*series, known_.period());
      const std::string& action = (*series)["action"];
      // The others are the application's own mistakes, or need nothing done.
      if (events.count == 0 || action == "none" || action == "restart_application") continue;
      Step step = known_.tell(events);
      step.text = fmt::format("XID {} at {}{}{}", (*series)["xid"], clock_text(events.onset),
                              (*series)["meaning"].empty() ? "" : ": ", (*series)["meaning"]);
      add(action == "inspect" ? Harm::possible : Harm::certain, 30, events.onset, step,
          fmt::format("the driver reported XID {}", (*series)["xid"]));
    }
    if (const Rise errors = gpu_.rise("gpu_ecc_errors"); errors.count > 0) {
      add(Harm::certain, 25, errors.onset, known_.tell(errors),
          "its memory has errors that ECC cannot repair");
    }
  }

  void clock() {
    const Course clock = gpu_.course("gpu_clock_hertz");
    const double theirs = usual("gpu_clock_hertz", &Course::now);
    const double level = std::min(clock.now, clock.mean);
    const bool has_fallen = level < kSlowClock * clock.before;
    const bool is_idle = std::ranges::any_of(gpu_.all("gpu_idle"), [&](const Series* idle) {
      return presence(*idle).share > kThrottledShare;
    });
    const bool is_slow =
        clock && !is_idle && (theirs > 0 ? level < kSlowClock * theirs : has_fallen);
    const Step slow =
        !clock ? Step()
               : known_.tell(
                     clock,
                     fmt::format(
                         "Its SM clock is {:.0f} MHz; {:.0f} before{}", level / 1e6,
                         clock.before / 1e6,
                         theirs > 0 ? fmt::format("; {:.0f} on a usual peer", theirs / 1e6) : ""),
                     "avg");
    for (const char* signal : {"gpu_throttled", "gpu_capped"}) {
      for (const Series* series : gpu_.all(signal)) {
        const Presence held = presence(*series);
        const bool is_cap = series->source->signal->name == "gpu_capped";
        if (held.share < kThrottledShare || (is_cap && !is_slow)) continue;
        const bool is_heat = series->source->noun == "heat";
        const bool costs = !clock || level < 0.95 * std::max(theirs, clock.before);
        Suspicion& throttled =
            add(is_slow && !is_cap ? Harm::certain
                : costs            ? Harm::possible
                                   : Harm::none,
                is_slow ? 50 * theirs / std::max(level, 1.0) : 10, held.onset,
                known_.tell(course_of(*series, known_.period()),
                            fmt::format("It was held back by {} for {} of the period",
                                        series->source->noun, percent_text(held.share)),
                            "count"),
                "it is slowed by " + series->source->noun,
                is_heat ? "Check that node's fans, airflow or coolant, and the GPU's heat sink."
                        : "Check that node's power supplies, and the GPU's power limit.");
        throttled.is_new = has_fallen || (!is_cap && !held.is_old);
        if (has_fallen) throttled.onset = clock.onset(level);
        if (clock) throttled.evidence.push_back(slow);
        if (const Course heat = gpu_.course("gpu_celsius"); heat && is_heat) {
          throttled.evidence.push_back(known_.tell(
              heat, fmt::format("It reached {:.0f} °C; {:.0f} °C before", heat.high, heat.before),
              "max"));
        }
        return;
      }
    }
    // With no job, a low clock may be rest.
    if (is_slow)
      add(known_.job.is_node() ? Harm::none : Harm::possible, 40,
          has_fallen ? clock.onset(level) : 0, slow, "it runs slower than its peers");
  }

  void nvlink() {
    if (const Course links = gpu_.course("gpu_nvlinks"); links && links.low < links.before) {
      add(Harm::certain, 45, links.onset(links.low),
          known_.tell(links, fmt::format("{:.0f} of its NVLinks are active; {:.0f} before",
                                         links.low, links.before)),
          "it has lost an NVLink");
    }
    if (const Rise errors = gpu_.rise("gpu_nvlink_errors"); errors.now >= 1) {
      add(errors.now >= kNvlinkErrorsThatHurt ? Harm::possible : Harm::none, 15, errors.onset,
          known_.tell(errors), "an NVLink has errors")
          .is_new = errors.is_new();
    }
  }

  Presence presence(const Series& series) const {
    return presence_of(series, known_.period(), known_.history.interval);
  }

  const Case& known_;
  const Part& gpu_;
  Suspicions& found_;
};

}  // namespace

void gpu_rules(const Case& known, Suspicions& found) {
  for (const Part& gpu : known.history.gpus) {
    // A GPU that is lost has no owner any more.
    const Series* owner = gpu.latest("gpu_owner");
    const Course up = gpu.course("gpu_up");
    const bool was_ours =
        up && up.low == 0 && owner != nullptr && Owner::of(owner->labels) == known.job.owner;
    if (was_ours || known.job.has_gpu(gpu.address.first, gpu.address.second))
      GpuJudge(known, gpu, found).judge();
  }
}

}  // namespace fabricscope::diagnose::why
