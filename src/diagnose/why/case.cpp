#include "diagnose/why/case.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "diagnose/checks/words.hpp"
#include "fabricscope/text.hpp"

namespace fabricscope::diagnose::why {
namespace {

// Every fabric loses a packet now and then, and congestion control is always at work a little.
constexpr double kLostASecond = 0.2;
constexpr double kLostInAll = 10;
constexpr double kLostShare = 1e-3;  // on a slow link, where fewer count
constexpr double kNotificationsASecond = 100;
constexpr double kNotifiedShare = 5e-4;
constexpr double kNotifiedShareWithNoPast = 0.01;
constexpr double kWaitTicksASecond = 1e6;  // a tick is some nanoseconds, so about 1% of the time
constexpr double kPausedShare = 0.02;
constexpr double kPauseFramesASecond = 1000;

bool is_share_of_time(const Series& series) {
  return series.source->metric.ends_with("_seconds_total");
}

}  // namespace

std::string Site::name() const {
  if (!gpu.empty()) return fmt::format("{} GPU {}", node, gpu);
  if (node.empty()) return far_end();
  return std::string(trim(node + ' ' + diagnose::name_of(Place{device, port, netdev})));
}

std::string Site::far_end() const {
  return std::string(trim(switch_name + ' ' + switch_port));
}

std::string rate_text(double rate) {
  return rate < 10 ? fmt::format("{:.2g}", rate) : count_text(rate);
}

double packets_a_second(const Part& port) {
  double most = 0;
  for (const Series* series : port.all("packets"))
    most = std::max(most, rise_of(*series, port.period).now);
  return most;
}

bool Case::is_ours(const Part& port) const {
  return job.has_device(port.address.first, port.address.second);
}

const Part* Case::port_at(const Address& adapter) const {
  const auto found = std::ranges::find(history.ports, adapter, &Part::address);
  return found == history.ports.end() ? nullptr : &*found;
}

const Part* Case::far_end(const Part& port) const {
  const Site site = site_of(port);
  const auto found = std::ranges::find(history.switch_ports,
                                       Address(site.switch_name, site.switch_port), &Part::address);
  return found == history.switch_ports.end() ? nullptr : &*found;
}

Site Case::site_of(const Part& port, const std::string& netdev) const {
  Site site{port.address.first, port.address.second, port.port, netdev};
  for (const char* signal : {"netdev", "carrier", "neighbor"}) {
    const Series* named = port.latest(signal);
    if (site.netdev.empty() && named != nullptr) site.netdev = (*named)["netdev"];
  }
  if (port.address.second.empty()) return site;
  // A neighbour that the fault has silenced is still the one to name.
  if (const Series* neighbor = port.latest("neighbor", site.netdev)) {
    site.switch_name = (*neighbor)["switch"];
    site.switch_port = (*neighbor)["switch_port"];
  }
  if (const Series* module = port.latest("module", site.netdev))
    site.module_serial = (*module)["serial"];
  return site;
}

Site Case::site_of_switch_port(const Address& address) const {
  Site site;
  if (const auto host = history.hosts.find(address); host != history.hosts.end()) {
    const Part* port = port_at(host->second);
    site = port != nullptr ? site_of(*port) : Site{host->second.first, host->second.second};
  }
  std::tie(site.switch_name, site.switch_port) = address;
  return site;
}

Rise Case::loss_at(const Part& port) const {
  Rise worst;
  for (const char* signal : {"lost_inbound", "lost_outbound"}) {
    const Rise lost = port.rise(signal);
    const bool is_much = (lost.count >= kLostInAll && lost.now >= kLostASecond) ||
                         (lost.count >= 3 && packets_a_second(port) > 0 &&
                          lost.now >= kLostShare * packets_a_second(port));
    if (is_much && lost.is_new() && lost.now > worst.now) worst = lost;
  }
  const Rise probes = port.rise("probes_lost");
  if (!worst && probes.count >= 3 && probes.is_new()) return probes;
  return worst;
}

Rise Case::pause_at(const Part& port) const {
  const Rise time = port.rise("pause_received");
  const Rise paused = time ? time : port.rise("pause_frames_received");
  return paused.is_new() && paused.now >= (time ? kPausedShare : kPauseFramesASecond) ? paused
                                                                                      : Rise();
}

Rise Case::congestion_at(const Part& port) const {
  Rise worst;
  for (const char* signal : {"cnp_sent", "cnp_handled"}) {
    const Rise told = port.rise(signal);
    const double share = told.before ? kNotifiedShare : kNotifiedShareWithNoPast;
    if (told.is_new() &&
        told.now >= std::max({kNotificationsASecond, share * packets_a_second(port), worst.now}))
      worst = told;
  }
  if (worst) return worst;
  // A tick's length is the vendor's, so only a change says anything.
  const Rise waits = port.rise("waits");
  return waits.before && waits.is_new() && waits.now >= kWaitTicksASecond ? waits : pause_at(port);
}

Rise Case::worst(Rise (Case::*at)(const Part&) const) const {
  Rise worst;
  for (const Part& port : history.ports) {
    const Rise found = is_ours(port) ? (this->*at)(port) : Rise();
    if (found.now > worst.now) worst = found;
  }
  return worst;
}

Step Case::tell(const Rise& rise) const {
  const Series& series = *rise.series;
  const bool is_share = is_share_of_time(series);
  const bool is_late = rise.now > 1.1 * rise.count / period().length();
  const auto level = [&](double rate) {
    if (rate == 0) return std::string(is_share ? "never" : "none");
    return !is_share ? rate_text(rate) : rate < 0.001 ? "under 0.1%" : percent_text(rate);
  };
  std::string text = series.source->noun;
  if (!series["reason"].empty()) text += " for " + series["reason"];
  if (!series["priority"].empty()) text += " on priority " + series["priority"];
  text += is_share ? fmt::format(" for {} of the time", level(rise.now))
                   : fmt::format(": {}, {} {} a second", count_text(rise.count),
                                 is_late ? "lately" : "at", rate_text(rise.now));
  if (rise.before) text += fmt::format("; {} before", level(*rise.before));

  const Signal& signal = *series.source->signal;
  std::vector<double> peers;
  for (const Part& port : history.ports) {
    if (signal.level != Level::port || !is_ours(port) ||
        port.address == address_of(Level::port, series.labels))
      continue;
    if (const Rise theirs = port.rise(signal.name)) peers.push_back(theirs.now);
  }
  if (peers.size() > 1) text += fmt::format("; {} on a usual peer", level(median(peers)));
  // increase() would miss the first events of a series that is born with them.
  if (signal.scan == Scan::events)
    return {series.source->layer, text,
            fmt::format("max_over_time({}{})", series.selector, period().range())};

  return {series.source->layer, text,
          fmt::format("{}({}{})", is_share ? "rate" : "increase", series.selector,
                      is_share && is_late ? range_of(period().last_third(), period().end)
                                          : period().range())};
}

Step Case::tell_where(const Rise& rise) const {
  const Address address = address_of(rise.series->source->signal->level, rise.series->labels);
  Step step = tell(rise);
  step.text = fmt::format("At {} {}: {}", address.first, address.second, step.text);
  return step;
}

Step Case::tell(const Course& course, std::string text, std::string_view function) const {
  return {course.series->source->layer, std::move(text),
          fmt::format("{}_over_time({}{})", function, course.series->selector, period().range())};
}

bool Case::began_in_sight(double onset) const {
  return onset > period().past + 2 * history.interval;
}

bool Case::is_new(double onset) const {
  return began_in_sight(onset) || !period().can_call_old();
}

std::string Case::since(double onset) const {
  if (!began_in_sight(onset)) return "all along";
  return "since " + (period().end - onset < 12 * 3600 ? clock_text(onset) : time_text(onset));
}

}  // namespace fabricscope::diagnose::why
