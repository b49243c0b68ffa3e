// Books the samples of one datagram.
#pragma once

#include "collectors/sflow/ledger.hpp"

namespace fabricscope::sflow {

class Ledger::Intake {
 public:
  Intake(Ledger& ledger, Switch& sender, const Header& header, Instant now, WallTime wall);

  void operator()(const FlowSample& sample);
  void operator()(const CounterSample& sample);
  void operator()(const DropNotification& notification);

 private:
  void follow(const Header& header);
  Claim* claim_of(Claims SubAgent::* kind, const DataSource& source, uint32_t first_total);
  Port& port(uint32_t if_index) { return ledger_.port_at(switch_, if_index, now_); }
  void add_traffic(const FlowSample& sample, const packet::Headers& headers, Port& input,
                   Port* output);
  Drops& drops_at(const Port& place, uint32_t reason) {
    return ledger_.drops_.at(switch_.name.label, place.name.label, reason, now_);
  }
  void remember(drops::Drop drop, const PacketRecords& records);

  Ledger& ledger_;
  Switch& switch_;
  SubAgent* sub_agent_ = nullptr;  // none past a limit
  bool is_late_ = false;
  Instant now_;
  WallTime wall_;
};

}  // namespace fabricscope::sflow
