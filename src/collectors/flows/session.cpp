#include "collectors/flows/session.hpp"

#include <algorithm>

#include "collectors/flows/connections.hpp"
#include "collectors/flows/flows.hpp"
#include "collectors/flows/metrics.hpp"

namespace fabricscope::flows {

Session::Session(std::unique_ptr<Program> program, Calibrator calibrator, const Settings& settings)
    : program_(std::move(program)),
      calibrator_(std::move(calibrator)),
      pacer_(*program_),
      watcher_(*program_, pacer_, resolver_, failures_, settings.get(kCommands)) {}

void Session::collect(const Context& context, Batch& batch) {
  const Settings& settings = context.settings;
  resolver_.follow(context);
  pacer_.set_budget(*parse_budget(settings.get(kBudget)));
  watcher_.follow_sightings();
  survey(context);

  const Readings readings = read(context, batch);
  if (!readings.processes.empty()) calibrator_.refresh();
  const std::vector<Flow*> flows = estimator_.update(readings);
  name_older_peers(flows);
  const Filter devices{settings.get(kIncludeDevices), settings.get(kExcludeDevices)};
  std::vector<const Flow*> wanted;
  for (const Flow* flow : flows) {
    if (!devices.passes(flow->device)) continue;
    wanted.push_back(flow);
    batch.add(std::make_shared<const Flow>(*flow));
  }
  ledger_.enter(wanted, context.clock.now(),
                {settings.get(kMaxOwners), settings.get(kMaxPeers), settings.get(kLinger)});

  ledger_.describe(batch);
  describe_processes(readings, batch);
  describe_probes(batch);
  program_->count_losses(failures_);
  failures_.describe(context.clock.now(), batch);
  resolver_.report(batch);
}

void Session::survey(const Context& context) {
  const Instant now = context.clock.now();
  if (surveyed_at_ && now - *surveyed_at_ < context.settings.get(kSurveyInterval)) return;
  watcher_.retry_failures();
  if (!surveyed_at_ || program_->blindness()) watcher_.survey_libraries();
  watcher_.survey_queue_pairs();
  surveyed_at_ = now;
}

Readings Session::read(const Context& context, Batch& batch) {
  batch.add(metric("fabric_flow_queue_pairs"), {}, watcher_.notice_ends());
  Readings readings;
  std::map<process_id, Tally> tallies = pacer_.take_tallies(failures_);
  batch.add(metric("fabric_flow_processes"), {}, tallies.size());
  for (const process_id process : watcher_.with_gaps()) tallies[process].has_gap = true;
  for (const auto& [process, tally] : tallies) {
    const owners::Origin& origin = *watcher_.origin_of(process);
    readings.processes[process] = {resolver_.owner_of(origin), origin.command, tally};
  }
  readings.flows = program_->harvest();
  readings.now = std::chrono::steady_clock::now();
  readings.wall = context.clock.wall();
  watcher_.release_ended();
  read_ports(context, readings, batch);
  return readings;
}

void Session::read_ports(const Context& context, Readings& readings, Batch& batch) {
  std::set<std::string> with_flows;
  for (const Harvested& flow : readings.flows) with_flows.insert(device_of(flow.sums.facts));
  std::vector<Device> devices = context.inventory.devices;
  std::erase_if(devices, [&](const Device& device) { return !is_in_use(device, with_flows); });
  readings.devices = meters_.read(devices, batch);
}

void Session::describe_processes(const Readings& readings, Batch& batch) const {
  struct Worst {
    double coverage = 1;
    double overhead = 0;
  };
  std::map<owners::Owner, Worst> by_owner;
  for (const auto& [id, process] : readings.processes) {
    const bool is_named = ledger_.has(process.owner);
    if (!is_named && !ledger_.has(owners::Owner::other())) continue;
    Worst& worst = by_owner[is_named ? process.owner : owners::Owner::other()];
    worst.coverage = std::min(worst.coverage, process.tally.coverage());
    worst.overhead = std::max(worst.overhead, process.tally.overhead());
  }
  for (const auto& [owner, worst] : by_owner) {
    batch.add(metric("fabric_flow_coverage_ratio"), owner.labels(), worst.coverage);
    batch.add(metric("fabric_flow_overhead_ratio"), owner.labels(), worst.overhead);
  }
}

void Session::describe_probes(Batch& batch) const {
  for (const auto& [device, wire] : estimator_.wires()) {
    if (const auto bytes = wire.unattributed_bytes()) {
      batch.add(metric("fabric_flow_unattributed_bytes_total"), {device}, whole(*bytes));
    }
  }
  batch.add(metric("fabric_flow_probe_cost_seconds"), {"emulated"},
            seconds(program_->trap_cost(TRAP_EMULATED)));
  batch.add(metric("fabric_flow_probe_cost_seconds"), {"stepped"},
            seconds(program_->trap_cost(TRAP_STEPPED)));
  if (const auto& refusal = program_->blindness()) {
    batch.report(failure(Cause::unsupported,
                         "tracing programs: {}; so libraries are found only each {}, and queue "
                         "pairs connected before that are missed",
                         refusal->message, kSurveyInterval.key));
  }
}

}  // namespace fabricscope::flows
