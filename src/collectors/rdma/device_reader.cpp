#include "collectors/rdma/device_reader.hpp"

#include <algorithm>

#include "collectors/rdma/metrics.hpp"
#include "collectors/rdma/node_exporter.hpp"
#include "fabricscope/read_at.hpp"

namespace fabricscope::rdma {
namespace {

// Identity, netdevs and the lists of files seldom change. The second read looks again too,
// because the kernel shows a new device before it has all its folders.
bool is_survey_due(uint64_t reads) {
  return reads == 1 || reads % 12 == 0;
}

}  // namespace

void DeviceReader::follow(const Device& device) {
  if (device == device_) return;
  if (device.path != device_.path) start_over();  // lets go of another namespace's sysfs
  if (!device.tenant) tenancy_ = {};
  device_ = device;
  reads_ = 0;
}

void DeviceReader::set_state_only(bool state_only) {
  if (std::exchange(state_only_, state_only) != state_only) start_over();
}

void DeviceReader::start_over() {
  reads_ = 0;
  for_each_set([](CounterSet& set) {
    for (CounterFile& file : set.files()) file.close();
  });
}

void DeviceReader::refresh(Reading& reading, Duration period, double phase) {
  // Passes are not exactly an interval apart, so the nearest one counts.
  const Duration since = reading.now - read_at_ + reading.interval / 2;
  if (reads_ > 0 && since < period * (1 - head_start_)) return;
  head_start_ = reads_ == 0 ? phase : 0;
  if (state_only_) {
    const Choice no_counters{{.exclude = {"*"}}};
    Reading state{reading.now, reading.interval, no_counters, reading.reads, 0};
    outcome_ = read(state);
  } else {
    outcome_ = read(reading);
  }
  read_at_ = reading.now;
  ++reads_;
}

Result<void> DeviceReader::read(Reading& reading) {
  const Result<sys::Directory> opened = sys::Directory::open(device_.path);
  // It may just have been renamed, which the inventory will know by the next pass. Until then its
  // last values stand.
  const bool was_there = std::exchange(is_there_, static_cast<bool>(opened));
  if (!opened) return was_there && opened.error().code == ENOENT ? outcome_ : opened.error();

  const sys::Directory& folder = *opened;
  bool failed = !outcome_;
  for_each_set([&](const CounterSet& set) { failed |= set.survey_failed(); });
  if (failed || is_survey_due(reads_)) TRY(survey(folder, reading));
  for (PortReader& port : ports_) port.read_state(folder, reading);
  if (!read_counters(folder, reading)) {
    TRY(survey(folder, reading));
    if (!read_counters(folder, reading))
      return failure(Cause::missing, "changed while it was read");
  }
  settle(reading.now - read_at_);
  if (!device_.is_virtual() && !device_.tenant) {
    for (PortReader& port : ports_) port.read_addressing(folder);
  }
  return {};
}

Result<void> DeviceReader::survey(const sys::Directory& folder, Reading& reading) {
  identity_errors_.clear();
  const auto optional_text = [&](const std::string& file) {
    ++reading.reads.attributes;
    const Result<std::string> text = folder.text(file);
    if (!text && text.error().code != ENOENT) identity_errors_.push_back(text.error());
    return text.value_or("");
  };
  const bool is_below_pci = device_.function == Function::subfunction;
  identity_ = {optional_text("hca_type"), optional_text("board_id"), optional_text("fw_ver"),
               optional_text("node_guid"),
               optional_text(is_below_pci ? "device/../numa_node" : "device/numa_node")};
  if (identity_.numa_node == "-1") identity_.numa_node.clear();  // the firmware did not say

  TRY(survey_ports(folder, reading));
  // Of an unknown counter that is in both places, nobody knows that one is the other's sum.
  std::vector<std::string_view> taken;
  for (PortReader& port : ports_) {
    for (const CounterFile& file : port.counters().files()) {
      if (!file.meaning().file.empty()) taken.push_back(file.name());
    }
  }
  own_counters_.survey(folder, reading.choice, taken);
  return {};
}

Result<void> DeviceReader::survey_ports(const sys::Directory& folder, Reading& reading) {
  std::vector<PortReader> ports;
  for (Port& port : TRY(ports_of(device_))) {
    const auto known = std::ranges::find(ports_, port.number, &PortReader::number);
    ports.push_back(known != ports_.end() ? std::move(*known) : PortReader(port.number));
    ports.back().survey(folder, std::move(port), reading);
  }
  ports_ = std::move(ports);
  return {};
}

bool DeviceReader::read_counters(const sys::Directory& folder, Reading& reading) {
  bool unchanged = true;
  for_each_set([&](CounterSet& set) { unchanged &= set.read(folder, reading); });
  return unchanged;
}

void DeviceReader::settle(Duration elapsed) {
  bool was_reset = false;
  for_each_set([&](CounterSet& set) {
    was_reset |= std::ranges::any_of(set.files(), &CounterFile::proves_reset);
  });
  for_each_set([&](CounterSet& set) {
    for (CounterFile& file : set.files()) file.settle(was_reset, elapsed);
  });
}

bool DeviceReader::emit(std::string_view parent, const Choice& choice, owners::Resolver& resolver,
                        Batch& batch) {
  const std::string& name = device_.name;
  if (!outcome_) {
    batch.report(outcome_.error().within(name));
    return false;
  }
  batch.add(
      metric("fabric_rdma_device_info"),
      {name, device_.driver, identity_.model, identity_.board, identity_.firmware, identity_.guid,
       device_.pci_address, identity_.numa_node, name_of(device_.function), parent},
      1);
  if (choice.node_exporter) {
    batch.add(node_exporter::metric("node_infiniband_info"),
              {identity_.board, name, identity_.firmware, identity_.model}, 1);
  }
  as_read_at(read_at_, batch, [&] {
    for (const PortReader& port : ports_) port.emit(name, choice, batch);
    own_counters_.emit(name, batch);
    if (device_.tenant) tenancy_.emit(device_, ports_, resolver, batch);
  });

  for (const Error& error : identity_errors_) batch.report(error.within(name));
  return true;
}

uint64_t DeviceReader::kept_descriptors() {
  uint64_t kept = 0;
  for_each_set([&](CounterSet& set) {
    kept += std::ranges::count_if(set.files(), &CounterFile::keeps_descriptor);
  });
  return kept;
}

}  // namespace fabricscope::rdma
