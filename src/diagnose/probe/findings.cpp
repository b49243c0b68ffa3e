#include <fmt/format.h>

#include <algorithm>

#include "diagnose/list_text.hpp"
#include "diagnose/probe/advice.hpp"
#include "diagnose/probe/run.hpp"

namespace fabricscope::probe {
namespace {

using diagnose::Severity;
using enum Severity;

constexpr size_t kMostPathsNamed = 4;
constexpr size_t kTimesForAMedian = 8;

// Hosts' wake-ups differ by tens of microseconds, which says nothing of the fabric.
bool is_slow(Duration time, Duration usual) {
  return time > 3 * usual && time > usual + 100us;
}

std::string path_text(const Trial& trial, size_t index) {
  const Trial::Path& path = trial.paths[index];
  if (!path.source_port) return fmt::format("path {}", index);
  const auto back = path.return_source_port;
  return fmt::format("UDP source port {}{}", *path.source_port,
                     back ? fmt::format(" (answered from {})", *back) : "");
}

std::string paths_text(std::span<const size_t> paths, const auto& text_of) {
  std::vector<std::string> parts;
  std::ranges::transform(paths, std::back_inserter(parts), text_of);
  return diagnose::list_text(parts, kMostPathsNamed);
}

// As the checks write their evidence. A name such as rxe0 keeps its spelling.
std::string as_sentence(std::string text) {
  const size_t word = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz");
  if (word > 0 && word == text.find(' ') && word != text.npos) text[0] -= 'a' - 'A';
  return text;
}

class Judge {
 public:
  Judge(Run& run, const Marks& marks) : run_(run), marks_(marks) {}

  void devices() {
    for (const Rail& rail : run_.rails) {
      if (rail.problem && rail.problem->cause == Cause::unsupported) continue;
      if (rail.context && !rail.active) {
        add(rail, "", "probe_device", critical, "the port has an address, and is not active",
            "Run `fabricscope check`, which says why.");
      } else if (rail.problem && rail.problem->cause == Cause::missing) {
        add(rail, "", "probe_device", critical, rail.problem->message,
            "Add the address again, and check probe.gid_index.");
      } else if (rail.problem) {
        add(rail, "", "probe_failed", unknown, rail.problem->message,
            "Cure that, and probe again.");
      }
    }
    for (const std::string& peer : run_.strays) {
      add({}, peer, "probe_failed", unknown, fmt::format("no rail can probe {}", peer),
          "It takes an RDMA port with an address of the same family, on the device if one is "
          "named.");
    }
    if (run_.trials.empty() && run_.findings.empty()) {
      add({}, "", "probe_failed", unknown,
          run_.rails.empty() ? "there is no RDMA device" : "no RDMA port has an IP address",
          "Check the driver, the addresses and devices.include.");
    }
  }

  void trial(const Trial& trial) {
    const auto [sent, lost] = trial.small.total();
    if (trial.problem) {
      add(trial, "probe_failed", unknown, trial.problem->message, "Cure that, and probe again.");
    } else if (trial.contact == Trial::Contact::no_responder) {
      add(trial, "probe_no_responder", unknown,
          fmt::format("its host says that nothing listens on UDP port {}", trial.udp_port),
          kIfNoResponder);
    } else if (trial.contact == Trial::Contact::silent) {
      add(trial, "probe_unreachable", critical,
          fmt::format("no hello to UDP port {} was answered", trial.udp_port), kIfUnreachable);
    } else if (lost == sent) {
      add(trial, "probe_unreachable", critical,
          fmt::format("it answers over UDP, but all {} RDMA round trips were lost{}", sent,
                      direction_text(trial)),
          kIfNoRdma);
    } else {
      black_hole(trial);
      loss(trial);
      latency(trial);
      bandwidth(trial);
    }
  }

  void slow_pairs() {
    std::vector<std::pair<const Trial*, Duration>> medians;
    std::vector<Duration> all;
    for (const Trial& trial : run_.trials) {
      const auto median = percentile(trial.small.all_times(), 50);
      if (!median || trial.problem) continue;
      medians.emplace_back(&trial, *median);
      all.push_back(*median);
    }
    const Duration usual = percentile(all, 50).value_or(0s);
    for (const auto& [trial, median] : medians) {
      if (all.size() < 3 || !is_slow(median, usual)) continue;
      add(*trial, "probe_latency", warning,
          fmt::format("the median round trip is {}, and {} for the usual one of {} pairs",
                      time_text(median), time_text(usual), all.size()),
          "Look for congestion on the way, and for a busy CPU at the peer.");
    }
  }

 private:
  static std::string direction_text(const Trial& trial) {
    const uint32_t lost = trial.small.total().lost;
    if (!trial.lost_outward || lost == 0) return "";
    return fmt::format("; of the small ones {} on the way there and {} on the way back",
                       *trial.lost_outward, lost - *trial.lost_outward);
  }

  void black_hole(const Trial& trial) {
    std::vector<size_t> holes;
    for (size_t path = 0; path < trial.paths.size(); ++path) {
      if (trial.paths[path].mtu.value_or(trial.ends_mtu) < trial.ends_mtu) holes.push_back(path);
    }
    if (!trial.path_mtu()) {
      add(trial, "probe_mtu_black_hole", unknown, "too much was lost to find the path MTU",
          kIfLoss);
    }
    if (holes.empty()) return;
    const auto named = [&](size_t path) { return path_text(trial, path); };
    add(trial, "probe_mtu_black_hole", critical,
        fmt::format("both ends use an MTU of {}, but the largest payload that passes is {} bytes, "
                    "on {} of {} paths{}",
                    trial.ends_mtu, trial.path_mtu().value_or(0), holes.size(), trial.paths.size(),
                    holes.size() < trial.paths.size() ? ": " + paths_text(holes, named) : ""),
        kIfBlackHole);
  }

  void loss(const Trial& trial) {
    std::vector<Losses> paths = trial.small.losses;
    for (size_t path = 0; path < trial.large.losses.size(); ++path) {
      paths[path].sent += trial.large.losses[path].sent;
      paths[path].lost += trial.large.losses[path].lost;
    }
    const Losses small = trial.small.total();
    const Losses large = trial.large.total();
    Losses rest{small.sent + large.sent, small.lost + large.lost};
    if (rest.lost == 0) return;
    const std::vector<size_t> lossy = lossy_paths(paths);
    if (lossy.empty()) {
      return add(trial, "probe_loss", severity_of_loss(rest.lost, rest.sent),
                 fmt::format("{} of {} small and {} of {} large round trips were lost{}",
                             small.lost, small.sent, large.lost, large.sent, direction_text(trial)),
                 kIfLoss);
    }
    for (const size_t path : lossy)
      rest = {rest.sent - paths[path].sent, rest.lost - paths[path].lost};
    const auto named = [&](size_t path) {
      return fmt::format("{} lost {} of {}", path_text(trial, path), paths[path].lost,
                         paths[path].sent);
    };
    add(trial, "probe_path_loss", critical,
        fmt::format("{}, and the other {} paths {} of {}{}", paths_text(lossy, named),
                    paths.size() - lossy.size(), rest.lost, rest.sent, direction_text(trial)),
        kIfPathLoss);
  }

  void latency(const Trial& trial) {
    for (const Stage* stage : {&trial.small, &trial.large}) {
      const auto p99 = percentile(stage->all_times(), 99);
      if (!p99 || !marks_.most_p99 || p99 <= marks_.most_p99) continue;
      add(trial, "probe_latency", warning,
          fmt::format("the p99 of round trips of {} bytes is {}, past the mark of {}", stage->bytes,
                      time_text(*p99), time_text(*marks_.most_p99)),
          "Look for congestion on the way, and for a busy CPU at either end.");
      break;
    }
    const Duration usual = percentile(trial.small.all_times(), 50).value_or(0s);
    const auto median = [&](size_t path) {
      return percentile(trial.small.times[path], 50).value_or(0s);
    };
    std::vector<size_t> slow;
    for (size_t path = 0; path < trial.paths.size(); ++path) {
      if (trial.small.times[path].size() < kTimesForAMedian) continue;
      if (is_slow(median(path), usual)) slow.push_back(path);
    }
    if (slow.empty()) return;
    const auto named = [&](size_t path) {
      return fmt::format("{} for {}", time_text(median(path)), path_text(trial, path));
    };
    add(trial, "probe_slow_path", warning,
        fmt::format("the median round trip is {}, and {} over all paths", paths_text(slow, named),
                    time_text(usual)),
        "One link of an ECMP group has a standing queue. Ask the switches where they hash this "
        "flow.");
  }

  void bandwidth(const Trial& trial) {
    if (!trial.megabits_per_second) return;
    const Result<double>& rate = *trial.megabits_per_second;
    if (!rate) {
      add(trial, "probe_bandwidth", rate.error().cause == Cause::failed ? critical : unknown,
          rate.error().message, "Cure that, and probe again.");
    } else if (*rate < marks_.least_megabits_per_second) {
      add(trial, "probe_bandwidth", warning,
          fmt::format("it took {} under a cap of {}; the mark is {}", rate_text(*rate),
                      rate_text(run_.order.cap_megabits_per_second),
                      rate_text(marks_.least_megabits_per_second)),
          "Run `fabricscope check` at both ends, for link and PCIe speed, pauses and CNPs.");
    }
  }

  void add(const Trial& trial, const char* check, Severity severity, std::string evidence,
           std::string_view next) {
    add(trial.rail, trial.peer.text(), check, severity, std::move(evidence), next);
  }

  void add(const Rail& rail, std::string peer, const char* check, Severity severity,
           std::string evidence, std::string_view next) {
    const auto after = std::ranges::find_if(
        run_.findings, [&](const PeerFinding& other) { return other.finding.severity < severity; });
    diagnose::Finding finding{check,
                              severity,
                              {rail.device, rail.port, rail.netdev},
                              as_sentence(std::move(evidence)),
                              std::string(next)};
    if (!rail.device.empty() && !peer.empty()) finding.scope = diagnose::Scope::fabric;
    run_.findings.insert(after, {std::move(finding), std::move(peer)});
    run_.status = std::max(run_.status, severity);
  }

  Run& run_;
  const Marks& marks_;
};

}  // namespace

void judge(Run& run, const Marks& marks) {
  Judge of(run, marks);
  of.devices();
  for (const Trial& trial : run.trials) of.trial(trial);
  of.slow_pairs();
}

std::string time_text(Duration time) {
  if (time < 999us) return fmt::format("{:.3g} µs", seconds(time) * 1e6);
  return time < 999ms ? fmt::format("{:.3g} ms", seconds(time) * 1e3)
                      : fmt::format("{:.3g} s", seconds(time));
}

}  // namespace fabricscope::probe
