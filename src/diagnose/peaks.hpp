// The highest rates of the last minute, so that a burst between two scrapes is not lost. Reading
// them changes nothing, so it does not matter who scrapes, or how often.
#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <unordered_map>

#include "core/pass.hpp"
#include "core/snapshot.hpp"
#include "fabricscope/settings.hpp"

namespace fabricscope::diagnose {

inline constexpr Setting<Duration> kPeakWindow{
    "recorder.peak_window", "1m", {.least = "100ms", .most = "1h"}};

inline constexpr Metric kPeakMetrics[] = {
    gauge("fabric_peak_window_seconds", {}, "How far back the peaks reach."),
    gauge("fabric_peak_transmit_bytes_per_second", {"device", "port"}, "RDMA bytes sent."),
    gauge("fabric_peak_receive_bytes_per_second", {"device", "port"}, "RDMA bytes received."),
    gauge("fabric_peak_cnps_per_second", {"device", "port"},
          "Congestion notifications sent and handled."),
    gauge(
        "fabric_peak_losses_per_second", {"device", "port"},
        "Signs of a lost packet: out of sequence, sequence NAKs, ACK timeouts and out of buffer."),
    gauge("fabric_peak_errors_per_second", {"device", "port"},
          "Symbol, receive and ICRC errors of the RDMA port."),
    gauge("fabric_peak_crc_errors_per_second", {"device", "port", "netdev"},
          "Ethernet frames with a bad CRC."),
    gauge("fabric_peak_pause_received_per_second", {"device", "port", "netdev"},
          "Pause and PFC frames received."),
    gauge("fabric_peak_pause_sent_per_second", {"device", "port", "netdev"},
          "Pause and PFC frames sent."),
};

// One thread calls follow(); describe() is for any.
class Peaks {
 public:
  // Takes in the passes that it has not seen.
  void follow(const Snapshot& snapshot, Duration window);
  void describe(Batch& batch) const;

 private:
  struct Key {
    const Metric* gauge;
    std::array<std::string, 3> labels;

    auto operator<=>(const Key&) const = default;
  };

  // Of the counters that feed one gauge at one port.
  struct Sum {
    uint64_t count = 0;
    size_t terms = 0;
    Moment read{Instant::max(), Instant::min()};
  };

  struct Peak {
    void take(const Sum& sum);

    Sum last;
    // Each is lower and later than the one before, so the first is the peak.
    std::deque<std::pair<Instant, double>> rates;
  };

  struct Followed {
    Instant read_at;
    std::map<Key, Peak> peaks;
  };

  const Metric* gauge_fed_by(const Metric& counter);
  std::map<Key, Sum> sums_of(const SourceState& source);

  std::unordered_map<const Metric*, const Metric*> gauges_;  // by counter; null for most
  mutable std::mutex mutex_;
  Duration window_{};
  std::map<std::pair<std::string, std::string>, Followed> sources_;
};

}  // namespace fabricscope::diagnose
