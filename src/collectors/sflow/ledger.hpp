// Sums datagrams into series, within limits. It knows no socket, and time is passed in.
#pragma once

#include "collectors/drops/recent.hpp"
#include "collectors/sflow/allow_list.hpp"
#include "collectors/sflow/tables.hpp"
#include "formats/sflow/datagram.hpp"

namespace fabricscope::sflow {

class Ledger {
 public:
  explicit Ledger(const Settings& settings) { configure(settings); }

  // A lower limit takes effect as what is there expires.
  void configure(const Settings& settings);

  void take(const packet::Address& sender, packet::Bytes bytes, Instant now, WallTime wall);

  // Forgets what has expired, and adds the rest.
  void emit(Instant now, Batch& batch);

 private:
  class Intake;

  static constexpr size_t kMostSubAgents = 64;

  Switch& switch_at(const packet::Address& agent, Instant now);
  Port& port_at(Switch& owner, uint32_t if_index, Instant now);
  void forget_before(Instant oldest);
  void relabel(Batch& batch);
  void forget_drops_before(Instant oldest);
  void add_health(Batch& batch);

  AllowList allowed_;
  Aliases aliases_;
  Duration expiry_{};

  Switches switches_;
  DropTable drops_;
  drops::Recent recent_;

  Quota switch_quota_{"switches"};
  Quota port_quota_{"ports"};
  Quota source_quota_{"data_sources"};
  Quota flow_quota_{"flows"};
  uint64_t sub_agent_overflows_ = 0;

  uint64_t refused_ = 0;
  std::array<uint64_t, kDefects.size()> malformed_{};
  uint64_t unknown_samples_ = 0;
  uint64_t unknown_records_ = 0;
};

}  // namespace fabricscope::sflow
