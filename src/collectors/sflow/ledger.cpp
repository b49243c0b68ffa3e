#include "collectors/sflow/ledger.hpp"

#include "collectors/sflow/intake.hpp"
#include "collectors/sflow/sflow.hpp"

namespace fabricscope::sflow {
namespace {

// An agent that has not been told its address sends none, or zeros.
const packet::Address& agent_of(const Header& header, const packet::Address& sender) {
  return header.agent.bytes == packet::Address().bytes ? sender : header.agent;
}

}  // namespace

void Ledger::configure(const Settings& settings) {
  allowed_ = AllowList(settings.get(kAllow));
  aliases_ = Aliases(settings.get(kSwitchAliases), settings.get(kPortAliases));
  expiry_ = settings.get(kExpiry);
  switch_quota_.limit = settings.get(kMaxSwitches);
  port_quota_.limit = drops_.reason_quota.limit = settings.get(kMaxPorts);
  source_quota_.limit = 2 * port_quota_.limit;  // a port may be a source of samples and of drops
  flow_quota_.limit = drops_.flow_quota.limit = settings.get(kMaxFlows);
}

void Ledger::take(const packet::Address& sender, packet::Bytes bytes, Instant now, WallTime wall) {
  if (!allowed_.allows(sender)) {
    ++refused_;
    return;
  }
  Datagram datagram(bytes);
  if (const auto& header = datagram.header()) {
    Switch& from = switch_at(agent_of(*header, sender), now);
    Intake intake(*this, from, *header, now, wall);
    while (const AnySample* sample = datagram.next()) {
      ++from.samples[sample->index()];
      std::visit(intake, *sample);
    }
  }
  if (const auto defect = datagram.defect()) ++malformed_[static_cast<size_t>(*defect)];
  unknown_samples_ += datagram.unknown_samples();
  unknown_records_ += datagram.unknown_records();
}

Switch& Ledger::switch_at(const packet::Address& agent, Instant now) {
  return switches_.at(agent, switch_quota_, now, [&](const packet::Address* kept) {
    Switch made{Name(kept != nullptr ? kept->text() : std::string(kOther))};
    if (kept != nullptr) aliases_.label_switch(made.name);
    return made;
  });
}

Port& Ledger::port_at(Switch& owner, uint32_t if_index, Instant now) {
  const auto make = [&](const uint32_t* kept) {
    if (kept == nullptr) return Port{Name(kOther)};
    if (if_index == 0) return Port{Name("")};
    Port made{Name(std::to_string(if_index))};
    aliases_.label_port(owner.name, made.name);
    return made;
  };
  if (owner.name.id == kOther) return owner.ports.other(now, make);
  return owner.ports.at(if_index, port_quota_, now, make);
}

void Ledger::emit(Instant now, Batch& batch) {
  forget_before(now - expiry_);
  relabel(batch);
  forget_drops_before(now - expiry_);
  add_health(batch);
  add_series(switches_, drops_, batch);
  recent_.emit(now, batch);
}

// What an entry holds goes with it, so the room that is used is counted anew.
void Ledger::forget_before(Instant oldest) {
  switches_.forget_before(oldest);
  switch_quota_.used = switches_.size();
  port_quota_.used = source_quota_.used = flow_quota_.used = 0;

  const auto sweep_port = [&](const uint32_t* /*if_index*/, Port& port) {
    port.readings.forget_before(oldest);
    for (RoceTraffic* traffic : {&port.received, &port.transmitted}) {
      if (traffic->sampled_here < oldest) traffic->sampled_here.reset();
    }
    port.flows.forget_before(oldest);
    flow_quota_.used += port.flows.size();
  };
  switches_.for_each([&](const packet::Address* /*agent*/, Switch& each) {
    for (auto& [id, sub_agent] : each.sub_agents) {
      each.lost += sub_agent.sequence.settle();
      std::erase_if(sub_agent.samples_held_back,
                    [&](const auto& entry) { return entry.second.heard < oldest; });
      source_quota_.used += sub_agent.drops_held_back.size() + sub_agent.samples_held_back.size();
    }
    // Only to make room: one that came back would have all that it ever held back counted again.
    if (each.sub_agents.size() == kMostSubAgents) {
      std::erase_if(each.sub_agents,
                    [&](const auto& entry) { return entry.second.sequence.heard() < oldest; });
    }
    each.ports.forget_before(oldest);
    port_quota_.used += each.ports.size();
    each.ports.for_each(sweep_port);
  });
}

void Ledger::relabel(Batch& batch) {
  std::vector<Name*> names;
  switches_.for_each([&](const packet::Address* agent, Switch& each) {
    if (agent == nullptr) return;
    aliases_.label_switch(each.name);
    names.push_back(&each.name);
  });
  for (const std::string& shared : make_labels_distinct(names)) {
    batch.report(failure(Cause::malformed,
                         R"(the switch name "{}" is not unique, so addresses stand for it; )"
                         "give each a name in sflow.switch_aliases",
                         shared));
  }
  switches_.for_each([&](const packet::Address* /*agent*/, Switch& each) {
    names.clear();
    each.ports.for_each([&](const uint32_t* if_index, Port& port) {
      if (if_index == nullptr || *if_index == 0) return;
      aliases_.label_port(each.name, port.name);
      names.push_back(&port.name);
    });
    if (const auto shared = make_labels_distinct(names); !shared.empty()) {
      batch.report(failure(Cause::malformed,
                           R"({}: the port name "{}" is not unique, so ifIndexes stand for it; )"
                           "give each a name in sflow.port_aliases",
                           each.name.label, shared.front()));
    }
  });
}

void Ledger::forget_drops_before(Instant oldest) {
  switches_.for_each([&](const packet::Address* /*agent*/, Switch& each) {
    drops_.keep(each.name.label, kOther, each.heard);
    each.ports.for_each([&](const uint32_t* /*if_index*/, const Port& port) {
      drops_.keep(each.name.label, port.name.label, port.heard);
    });
  });
  drops_.forget_before(oldest);
}

void Ledger::add_health(Batch& batch) {
  batch.add(metric("fabric_sflow_refused_datagrams_total"), {}, refused_);
  for (const Defect defect : kDefects) {
    batch.add(metric("fabric_sflow_malformed_datagrams_total"), {name_of(defect)},
              malformed_[static_cast<size_t>(defect)]);
  }
  batch.add(metric("fabric_sflow_skipped_total"), {"sample"}, unknown_samples_);
  batch.add(metric("fabric_sflow_skipped_total"), {"record"}, unknown_records_);

  const Metric& overflows = metric("fabric_sflow_overflows_total");
  batch.add(overflows, {"sub_agents"}, sub_agent_overflows_);
  batch.add(overflows, {"recent_drops"}, recent_.displaced());
  for (const auto& [quota, setting] : {std::pair{&switch_quota_, &kMaxSwitches},
                                       {&port_quota_, &kMaxPorts},
                                       {&source_quota_, &kMaxPorts},
                                       {&drops_.reason_quota, &kMaxPorts},
                                       {&flow_quota_, &kMaxFlows},
                                       {&drops_.flow_quota, &kMaxFlows}}) {
    batch.add(overflows, {quota->name}, quota->overflows);
    if (quota->overflows > 0 && quota->used >= quota->limit && quota->limit > 0) {
      batch.report(failure(Cause::limit, "more than {} {}, so the rest are folded; raise {}",
                           quota->limit, quota->name, setting->key));
    }
  }
}

}  // namespace fabricscope::sflow
