// Flow control that holds a link still.
#include <algorithm>

#include "diagnose/checks/options.hpp"
#include "diagnose/checks/words.hpp"

namespace fabricscope::diagnose {
namespace {

using Metrics = std::array<std::string_view, 2>;  // of one priority, and of the whole link

struct Direction {
  const char* check;
  Metrics time;
  Metrics frames;
  std::string_view who_paused_whom;
  std::string_view frames_noun;
  const char* next;
};

constexpr Direction kSending{
    "pause_sent",
    {"fabric_link_pfc_sent_seconds_total", "fabric_link_pause_sent_seconds_total"},
    {"fabric_link_pfc_sent_total", "fabric_link_pause_sent_total"},
    "This adapter paused its switch",
    "Pause frames sent",
    "The adapter cannot hand packets to its host fast enough. Look at its PCIe link, and at the "
    "GPU or memory that the traffic goes to."};

constexpr Direction kReceiving{
    "pause_received",
    {"fabric_link_pfc_received_seconds_total", "fabric_link_pause_received_seconds_total"},
    {"fabric_link_pfc_received_total", "fabric_link_pause_received_total"},
    "The switch paused this port",
    "Pause frames received",
    "The cause is further on. On the switch, find the port that receives pauses, and follow them "
    "to the host that sends them."};

const Observation* busiest(const LinkView& link, const Metrics& metrics) {
  const Observation* most = nullptr;
  for (const std::string_view metric : metrics) {
    for (const Observation* one : link.all(metric)) {
      if (most == nullptr || one->per_second() > most->per_second()) most = one;
    }
  }
  return most;
}

std::string on_priority(const Observation& counter) {
  const std::string_view priority = counter.label("priority");
  return priority.empty() ? "" : fmt::format(" on priority {}", priority);
}

void judge_pauses(const LinkView& link, const Direction& direction, const Expectations& expected,
                  Report& report) {
  const Observation* time = busiest(link, direction.time);
  if (time != nullptr && time->rise > 0) {
    const double share = std::min(time->per_second().value_or(0), 1.0);
    const bool is_storm = share > kPausedStorm.in(expected);
    if (!is_storm && share <= kPausedWarning.in(expected)) return;
    return report.add(
        {is_storm ? "pause_storm" : direction.check,
         is_storm ? Severity::critical : Severity::warning, link.place,
         fmt::format("{}{} for {} of {}{}", direction.who_paused_whom, on_priority(*time),
                     percent_text(share), duration_text(time->span), traffic_text(link)),
         direction.next});
  }
  // A frame can ask for any length of pause, so their number is second best.
  const Observation* frames = busiest(link, direction.frames);
  if (frames == nullptr || frames->rise == 0 || frames->per_second() <= kPauseFrames.in(expected)) {
    return;
  }
  report.add({direction.check, Severity::warning, link.place,
              rise_text(fmt::format("{}{}", direction.frames_noun, on_priority(*frames)), *frames) +
                  traffic_text(link),
              direction.next});
}

// mlx5 watches itself for pausing without a break. Its word joins a storm that is known already.
void judge_watchdog(const LinkView& link, size_t first_of_link, Report& report) {
  const Observation* events = link.find("fabric_link_pause_storm_errors_total");
  const bool gave_up = events != nullptr && events->rise > 0;
  if (!gave_up) events = link.find("fabric_link_pause_storm_warnings_total");
  if (events == nullptr || events->rise == 0) return;
  const std::string evidence = rise_text(
      gave_up ? "Pause storms that the adapter had to break off" : "Pause storm warnings", *events);
  for (Finding& earlier : std::span(report.findings).subspan(first_of_link)) {
    if (earlier.check == "pause_storm") return earlier.symptoms.push_back(evidence);
  }
  report.add({"pause_storm", gave_up ? Severity::critical : Severity::warning, link.place, evidence,
              kSending.next});
}

}  // namespace

void pause_rules(const NodeView& node, const Expectations& expected, Report& report) {
  for (const PortView& port : node.ports()) {
    for (const LinkView& link : port.links) {
      const size_t first_of_link = report.findings.size();
      judge_pauses(link, kSending, expected, report);
      judge_watchdog(link, first_of_link, report);
      judge_pauses(link, kReceiving, expected, report);
    }
  }
}

}  // namespace fabricscope::diagnose
