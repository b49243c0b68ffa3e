// What only the switches see. A fabric always has something wrong somewhere, so it counts only on
// the job's way, and if the job's own ports feel it.
#include <fmt/format.h>

#include <algorithm>

#include "diagnose/checks/words.hpp"
#include "diagnose/why/case.hpp"

namespace fabricscope::diagnose::why {
namespace {

constexpr double kLeastQueueBytes = 50'000;
constexpr double kLeastEvents = 5;

class SwitchJudge {
 public:
  SwitchJudge(const Case& known, const Part& port, Suspicions& found)
      : known_(known), port_(port), reach_(known.reach_of(port.address)), found_(found) {}

  void judge() {
    if (reach_ != Reach::elsewhere) storms();
    if (reach_ == Reach::own || reach_ == Reach::uplink) drops();
    if (reach_ == Reach::uplink) {
      errors();
      capacity();
    }
  }

 private:
  // `felt` is what the job's ports show of it.
  Suspicion& add(Fault fault, Depth depth, const Rise& felt, Step seen, double onset,
                 std::string summary, std::string next) {
    Suspicion suspicion{
        {fault, known_.site_of_switch_port(port_.address), std::move(summary), std::move(next)},
        depth,
        felt ? Harm::possible : Harm::none};
    suspicion.onset = onset;
    if (felt) suspicion.evidence.push_back(known_.tell_where(felt));
    suspicion.evidence.push_back(std::move(seen));
    return found_.emplace_back(std::move(suspicion));
  }

  Suspicion& add(Fault fault, Depth depth, const Rise& felt, const Rise& seen, std::string summary,
                 std::string next) {
    Suspicion& suspicion = add(fault, depth, felt, known_.tell_where(seen), seen.onset,
                               std::move(summary), std::move(next));
    suspicion.is_new = seen.is_new();
    suspicion.weight = seen.now;
    return suspicion;
  }

  void storms() {
    const Rise storms = port_.rise("switch_storms");
    const Rise paused = known_.worst(&Case::pause_at);
    const Rise frames = port_.rise("switch_pfc_received");
    // Between switches, pauses are passed on and not begun.
    const bool is_flooded =
        reach_ != Reach::uplink && frames.now >= kStormFramesASecond && frames.is_new();
    if (!paused || (storms.count == 0 && !is_flooded)) return;
    // The adapter's own count of the time says more, where there is one.
    const Site site = known_.site_of_switch_port(port_.address);
    const Part* host = known_.port_at({site.node, site.device});
    if (storms.count == 0 && host != nullptr && host->rise("pause_sent")) return;
    Suspicion& storm =
        add(Fault::pause_storm, Depth::pause_origin, paused, storms.count > 0 ? storms : frames,
            "what is behind this switch port keeps pausing it",
            "Look at the device behind that port, and shut the port to free the others.");
    storm.weight = reach_ == Reach::uplink ? 0 : 0.1;
  }

  void drops() {
    const Rise notified = port_.rise("switch_drop_events");
    const Rise counted = port_.rise("switch_drops");
    const Rise& most = notified.excess() > counted.excess() ? notified : counted;
    if (most.count < kLeastEvents) return;
    Rise loss = known_.worst(&Case::loss_at);
    // A frame that arrives damaged is dropped too.
    if (port_.rise("switch_errors").count > most.count / 2) return;
    Suspicion& dropped =
        add(Fault::switch_drops, Depth::switch_drops, loss, most, "the switch drops packets",
            "`fabricscope drops` lists them. For lack of buffer, check PFC, ECN and the buffers of "
            "that port; otherwise its ACLs, routes and MTU.");
    const Rise& other = &most == &notified ? counted : notified;
    if (other.count > 0) dropped.evidence.push_back(known_.tell(other));
    if (const auto [queued, step] = known_.queue_at(port_); queued > 0)
      dropped.evidence.push_back(step);
  }

  void errors() {
    const Rise errors = port_.rise("switch_errors");
    if (errors.count < kLeastEvents) return;
    Suspicion& bad = add(Fault::link, Depth::uplink, known_.worst(&Case::loss_at), errors,
                         "a link between switches damages frames",
                         "Take that link out of the routes. Then clean and reseat its fibre, or "
                         "replace the module at its other end.");
    if (const Course margin = port_.course("switch_margin");
        margin && margin.now < margin.before - 2) {
      bad.evidence.push_back(
          known_.tell(margin,
                      fmt::format("Its margin of light fell from {:.1f} to {:.1f} dB",
                                  margin.before, margin.now),
                      "min"));
    }
  }

  // The traffic of a link that fails crowds the others.
  void capacity() {
    Rise felt = known_.worst(&Case::loss_at);
    if (!felt) felt = known_.worst(&Case::congestion_at);
    const char* next =
        "Check that link's cable and modules, and keep it out of the routes until it is steady.";
    const Course up = port_.course("switch_up");
    const Course speed = port_.course("switch_speed");
    if (const Rise flaps = port_.rise("switch_flaps"); flaps.count > 0) {
      add(Fault::link, Depth::uplink, felt, flaps, "a link between switches went down", next);
    } else if (up && up.low < up.before) {
      add(Fault::link, Depth::uplink, felt, known_.tell(up, "The port lost its link", "min"),
          up.onset(0), "a link between switches went down", next);
    } else if (speed && speed.last < speed.before) {
      add(Fault::link, Depth::uplink, felt,
          known_.tell(speed, fmt::format("It runs at {}; before, at {}", speed_text(speed.last),
                                         speed_text(speed.before))),
          speed.onset(speed.last), "a link between switches runs below its speed", next);
    }
  }

  const Case& known_;
  const Part& port_;
  Reach reach_;
  Suspicions& found_;
};

}  // namespace

Reach Case::reach_of(const Address& switch_port) const {
  const bool is_our_leaf = std::ranges::any_of(
      survey.cables, [&](const auto& cable) { return cable.second.first == switch_port.first; });
  if (const auto host = history.hosts.find(switch_port); host != history.hosts.end()) {
    if (job.has_device(host->second.first, host->second.second)) return Reach::own;
    return is_our_leaf ? Reach::neighbor : Reach::elsewhere;
  }
  const bool is_leaf = std::ranges::any_of(
      history.hosts, [&](const auto& host) { return host.first.first == switch_port.first; });
  return is_our_leaf || !is_leaf ? Reach::uplink : Reach::elsewhere;
}

std::pair<double, Step> Case::queue_at(const Part& switch_port) const {
  double now = 0;
  double before = 0;
  std::string query;
  for (const Series* series : switch_port.all("switch_queue_bytes")) {
    const Course mark = course_of(*series, period());
    if (std::max(mark.now, mark.mean) - mark.before <= now - before) continue;
    now = std::max(mark.now, mark.mean);
    before = mark.before;
    query = tell(mark, "", "avg").query;
  }
  const Rise bytes = switch_port.rise("switch_queued_bytes");
  const Rise packets = switch_port.rise("switch_queued_packets");
  if (query.empty() && bytes && packets.now > 0) {
    now = bytes.now / packets.now;
    before = packets.before.value_or(0) > 0 ? bytes.before.value_or(0) / *packets.before : 0;
    query = fmt::format("rate({0}{2}) / rate({1}{2})", bytes.series->selector,
                        packets.series->selector, period().range());
  }
  if (now < std::max(kLeastQueueBytes, 3 * before)) return {};
  return {now - before,
          {"switch",
           fmt::format("The queue of {} {} holds {}; {} before", switch_port.address.first,
                       switch_port.address.second, bytes_text(now), bytes_text(before)),
           query}};
}

void switch_rules(const Case& known, Suspicions& found) {
  for (const Part& port : known.history.switch_ports) SwitchJudge(known, port, found).judge();
}

}  // namespace fabricscope::diagnose::why
