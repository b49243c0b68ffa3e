// The kernel's drop_monitor. A machine has one, it has no owner, and it outlives every socket, so
// this class supplies the manners: it takes the monitor only if that is idle or was left running by
// a fabricscope that died, and stops it only while it is still ours.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "fabricscope/clock.hpp"
#include "sys/fd.hpp"
#include "sys/netlink.hpp"

namespace fabricscope::sys {

// It points into the monitor's buffer.
struct DropAlert {
  static std::optional<DropAlert> decode(netlink::Attributes attributes);

  bool is_hardware = false;
  WallTime time;
  uint32_t input_index = 0;     // in whichever network namespace the packet was; 0 if made here
  std::string_view input_name;  // of a hardware drop only, as are the next two
  std::string_view trap_group;
  std::string_view trap;
  std::string_view reason;    // of a software drop, from Linux 5.17: QDISC_DROP
  std::string_view function;  // without its offset
  uint16_t ether_type = 0;
  std::optional<uint32_t> packet_bytes;
  netlink::Payload start;  // of the packet, from its link's header if that has one
};

class DropMonitor {
 public:
  struct Kinds {
    bool software = false;
    bool hardware = false;
    bool operator==(const Kinds&) const = default;
  };

  // Alerts that never reached us.
  struct Losses {
    uint64_t in_kernel = 0;  // since its module was loaded
    uint64_t in_socket = 0;
  };

  static Result<std::unique_ptr<DropMonitor>> start(Kinds kinds);
  // Stops a monitor that a dead fabricscope left running, and says whether there was one.
  static Result<bool> release();

  DropMonitor(const DropMonitor&) = delete;
  DropMonitor& operator=(const DropMonitor&) = delete;
  ~DropMonitor();

  Kinds kinds() const { return kinds_; }
  // Anybody can stop the monitor. This starts it again and returns true, or fails if another
  // program has set it up since.
  Result<bool> revive();

  static constexpr size_t kAlertsAtOnce = 32;     // that read() passes on
  static constexpr size_t kAlertsThatFit = 4000;  // in the socket, with room to spare

  int descriptor() const { return alerts_.get(); }
  // Passes on at most `most` of the alerts that wait, and returns how many. It does not block.
  size_t read(size_t most, const std::function<void(const DropAlert&)>& each) const;
  Result<Losses> losses();

 private:
  struct Config {
    uint8_t mode;
    uint32_t packet_bytes;
    uint32_t queue_length;
    bool operator==(const Config&) const = default;
  };
  static const Config kOurs;
  static const Config kKernelDefault;

  DropMonitor(netlink::Socket control, uint16_t family, Fd lock);
  static Result<std::unique_ptr<DropMonitor>> open();

  Result<void> subscribe();
  Result<Config> config();
  Result<void> configure(const Config& config);
  Result<void> turn(uint8_t command, Kinds kinds);
  Result<bool> stop_if_ours();

  netlink::Socket control_;
  uint16_t family_;
  Fd lock_;
  Fd alerts_;
  Kinds kinds_;
  Config found_;
};

}  // namespace fabricscope::sys
