// What many ports show at once, and where it starts: pauses, congestion and loss.
#include <fmt/format.h>

#include <algorithm>

#include "diagnose/why/case.hpp"

namespace fabricscope::diagnose::why {
namespace {

constexpr double kPausingShare = 0.05;
constexpr double kStormShare = 0.2;
constexpr double kStoppedShare = 0.5;
constexpr double kWatchedWeight = 0.8;
constexpr size_t kMostEndsOfOneFault = 4;

Suspicion begun(Fault fault, Depth depth, Harm harm, Site site, const Rise& rise,
                std::string summary, std::string next) {
  Suspicion suspicion{{fault, std::move(site), std::move(summary), std::move(next)}, depth, harm};
  suspicion.onset = rise.onset;
  suspicion.weight = rise.now;
  return suspicion;
}

// A switch passes pauses upstream, so many ports receive them. An adapter sends them only when it
// cannot hand on what arrives, so that is where a storm starts: in this job or in another.
void pause_origins(const Case& known, Suspicions& found) {
  const Rise victim = known.worst(&Case::pause_at);
  for (const Part& port : known.history.ports) {
    const Rise time = port.rise("pause_sent");
    const Rise sent = time ? time : port.rise("pause_frames_sent");
    const Rise storms = port.rise("storms");
    const bool is_storm =
        storms.count > 0 || sent.now >= (time ? kStormShare : kStormFramesASecond);
    const bool is_pausing = time && sent.now >= kPausingShare;
    if ((!is_storm && !is_pausing) || (!known.is_ours(port) && !victim)) continue;
    Suspicion storm =
        begun(Fault::pause_storm, is_storm ? Depth::pause_origin : Depth::loss,
              is_storm && known.is_ours(port) ? Harm::certain : Harm::possible, known.site_of(port),
              sent ? sent : storms, "this adapter pauses its switch, which passes the pauses on",
              "Look at that host: its PCIe link, memory and adapter firmware. Shutting its switch "
              "port frees the others, and a PFC watchdog would do so by itself.");
    storm.is_new = sent.is_new() || storms.count > 0;
    if (victim) storm.evidence.push_back(known.tell_where(victim));
    if (sent.count > 0) storm.evidence.push_back(known.tell_where(sent));
    if (storms.count > 0) storm.evidence.push_back(known.tell(storms));
    found.push_back(std::move(storm));
  }
}

// The switch that most of a signal's leaders hang on, if there is one.
std::string common_switch(const Case& known, std::string_view signal) {
  const auto leaders = known.survey.leaders.find(signal);
  if (leaders == known.survey.leaders.end()) return "";
  std::map<std::string, double> sums;
  double all = 0;
  for (const Row& row : leaders->second) {
    if (row.value < leaders->second[0].value / 4) break;
    const auto cable = known.survey.cables.find(address_of(Level::port, row.labels));
    if (cable != known.survey.cables.end()) sums[cable->second.first] += row.value;
    all += row.value;
  }
  const auto most =
      std::ranges::max_element(sums, {}, [](const auto& entry) { return entry.second; });
  return most != sums.end() && most->second > 0.6 * all ? most->first : "";
}

bool stands_alone(const Case& known, const Rise& rise) {
  const auto& leaders = known.survey.leaders.at(rise.series->source->signal->name);
  return leaders.size() < 2 || leaders[0].value > 2 * leaders[1].value;
}

// The switch port where a queue has newly built up, on a way that the job's traffic can take.
std::pair<const Part*, std::vector<Step>> hot_spot(const Case& known) {
  const Part* hottest = nullptr;
  std::tuple<bool, double, double> most;
  std::vector<Step> evidence;
  for (const Part& port : known.history.switch_ports) {
    const Reach reach = known.reach_of(port.address);
    if (reach == Reach::elsewhere) continue;
    std::vector<Step> steps;
    Rise marks = port.rise("switch_ecn_marks");
    if (!marks) marks = port.rise("switch_waits");
    if (marks.is_new() && marks.count >= 100) steps.push_back(known.tell_where(marks));
    const double marked = steps.empty() ? 0 : marks.excess();
    const auto [queued, step] = known.queue_at(port);
    if (queued > 0) steps.push_back(step);
    if (const Rise pauses = port.rise("switch_pfc_sent"); !steps.empty() && pauses.count > 0)
      steps.push_back(known.tell(pauses));
    // A queue behind another job's port holds this job up only by way of pauses.
    const std::tuple heat(reach != Reach::neighbor, marked, queued);
    if (steps.empty() || (hottest != nullptr && heat <= most)) continue;
    std::tie(hottest, most, evidence) = std::tuple(&port, heat, std::move(steps));
  }
  return {hottest, evidence};
}

void congestion(const Case& known, Suspicions& found) {
  const Rise worst = known.worst(&Case::congestion_at);
  if (!worst) return;
  const auto at = [&](const Rise& rise) {
    return known.site_of(*known.port_at(address_of(Level::port, rise.series->labels)));
  };
  const std::string_view signal = worst.series->source->signal->name;
  // Congestion is marked before it is paused for, and pauses that stop a port are no flow control.
  const Rise paused = known.worst(&Case::pause_at);
  if (signal == "pause_received" && paused.now >= kStoppedShare) {
    Suspicion storm = begun(Fault::pause_storm, Depth::paused, Harm::certain, at(paused), paused,
                            "the switch keeps this port paused",
                            "Follow the PFC counters from that switch port to the port that sends "
                            "the pauses, and turn the PFC watchdog on.");
    storm.evidence.push_back(known.tell_where(paused));
    found.push_back(std::move(storm));
    return;
  }

  Suspicion jam = begun(
      Fault::congestion, Depth::congestion, Harm::possible, {}, worst,
      "more is sent than the link carries",
      "Move or limit the traffic that is named, or give the jobs separate links or priorities.");
  jam.evidence.push_back(known.tell_where(worst));
  if (paused && paused.series != worst.series) jam.evidence.push_back(known.tell_where(paused));
  if (const auto [port, steps] = hot_spot(known); port != nullptr) {
    jam.site = known.site_of_switch_port(port->address);
    jam.evidence.insert(jam.evidence.end(), steps.begin(), steps.end());
  } else if (!stands_alone(known, worst) && !known.job.is_node()) {
    jam.site.switch_name = common_switch(known, signal);
    jam.summary = "the job's traffic meets links that are full";
  } else {
    jam.site = at(worst);
    if (signal != "cnp_sent") jam.summary = "what it sends meets a link that is full";
  }
  found.push_back(std::move(jam));
}

// Both ends of a connection see its loss, so the link at fault is the one that all have in common:
// it has what the others have together.
void loss(const Case& known, Suspicions& found) {
  std::vector<std::pair<double, const Part*>> lossy;
  for (const Part& port : known.history.ports) {
    if (!known.is_ours(port) || !known.loss_at(port)) continue;
    // A cable damages what it loses, and its receiver counts that. So a direction whose receiver
    // counts errors, and has none, is the less likely one.
    const Part* far = known.far_end(port);
    const double inbound = port.rise("errors") ? kWatchedWeight : 1.2;
    const double outbound = far != nullptr && far->rise("switch_errors") ? kWatchedWeight : 1;
    double rate = inbound * port.rise("lost_inbound").excess() +
                  outbound * port.rise("lost_outbound").excess();
    // The rail at fault loses probes to every peer, and the others only to it.
    double peers = 0;
    for (const Series* peer : port.all("probes_lost")) {
      const Rise probes = rise_of(*peer, known.period());
      rate += std::max(probes.excess(), 0.0);
      peers += probes.count > 0 ? 1 : 0;
    }
    lossy.emplace_back(rate * std::max(peers, 1.0), &port);
  }
  if (lossy.empty()) return;
  std::ranges::sort(lossy, std::greater());
  const double most = lossy[0].first;
  std::erase_if(lossy, [&](const auto& entry) { return entry.first < most / 1.6; });
  if (lossy.size() > kMostEndsOfOneFault) {
    const Rise worst = known.worst(&Case::loss_at);
    Suspicion drops =
        begun(Fault::switch_drops, Depth::loss, Harm::possible,
              {.switch_name = common_switch(known, worst.series->source->signal->name)}, worst,
              "packets are lost beyond the job's own links",
              "Read the switches' discard and FCS counters: a bad link between switches looks the "
              "same from the hosts. With sFlow or gnmic, this command would tell.");
    drops.evidence.push_back(known.tell_where(worst));
    drops.evidence.push_back(
        {"rdma", fmt::format("At least {} ports lose about as much, so no one of them is at fault",
                             lossy.size())});
    found.push_back(std::move(drops));
    return;
  }
  for (const auto& [rate, port] : lossy) {
    Suspicion lost = begun(Fault::link, Depth::loss, Harm::possible, known.site_of(*port),
                           known.loss_at(*port), "packets are lost on the way to or from this port",
                           "Read the error counters and the light at the switch's end of this "
                           "cable, which this end cannot see. Then clean or replace the cable.");
    lost.weight = rate;
    for (const char* signal : {"lost_inbound", "lost_outbound", "probes_lost", "discards"}) {
      if (const Rise rise = port->rise(signal); rise.count > 0)
        lost.evidence.push_back(known.tell(rise));
    }
    found.push_back(std::move(lost));
  }
}

}  // namespace

void traffic_rules(const Case& known, Suspicions& found) {
  pause_origins(known, found);
  congestion(known, found);
  loss(known, found);
}

}  // namespace fabricscope::diagnose::why
