#include "collectors/mlxlink/mlxlink.hpp"

#include <algorithm>
#include <numeric>

#include "collectors/catalog.hpp"
#include "collectors/functions.hpp"
#include "collectors/link/bit_errors.hpp"
#include "collectors/link/metrics.hpp"
#include "collectors/mlxlink/metrics.hpp"
#include "collectors/optics/samples.hpp"
#include "collectors/paced.hpp"
#include "fabricscope/read_at.hpp"
#include "formats/mlxlink.hpp"
#include "inventory/ports.hpp"
#include "sys/capabilities.hpp"

namespace fabricscope::mlxlink {
namespace {

using optics::Place;

// mlxlink is given a PCI function, and the adapters that it knows have one port on each.
constexpr std::string_view kPort = "1";

Result<bool> is_covered(const Device& device) {
  if (device.function != Function::physical) return false;
  const auto port = sys::Directory::open(fmt::format("{}/ports/{}", device.path, kPort));
  const auto layer = port ? port->text("link_layer") : port.error();
  if (!layer && layer.error().cause == Cause::limit) return layer.error();
  return layer.value_or("") == "InfiniBand";
}

std::string netdev_of(const Device& device) {
  for (const Port& port : ports_of(device).value_or({})) {
    if (port.number == kPort) return port.netdev;
  }
  return {};
}

Result<Report> ask(const Settings& settings, const Device& device) {
  const sys::Command command{
      .program = settings.get(kProgram),
      // The same program can clear counters and take a port down, so no setting adds to these.
      .arguments = {"--device", device.pci_address, "--show_module", "--show_counters", "--json"},
      .timeout = settings.get(kTimeout),
      .capabilities = sys::capabilities(CAP_SYS_ADMIN),  // for configuration space past its header
      .root = settings.get(sys::kProgramRoot),
  };
  const auto exit = sys::run(command);
  if (!exit && exit.error().code == ENOENT) {
    return failure(Cause::missing, "{}; install MFT or mstflint, and set mlxlink.program",
                   exit.error().message);
  }
  // It also exits with 1 when only a part is missing.
  auto report = decode(TRY(exit).output);
  if (report || exit->status == 0 || report.error().cause != Cause::malformed) {
    return std::move(report).within(command.program);
  }
  const std::string reason = reason_in(exit->errors);
  if (reason.find("Permission denied") != std::string::npos) {
    return failure(Cause::denied, "{}: {}; it needs root with CAP_SYS_ADMIN", command.program,
                   reason);
  }
  return failure(Cause::failed, "{}: {}", command.program,
                 reason.empty() ? fmt::format("exited with {}", exit->status) : reason);
}

uint64_t raw_errors(const Report& report) {
  return std::reduce(report.raw_errors_by_lane.begin(), report.raw_errors_by_lane.end());
}

void add_link(const Report& report, const link::BitErrors& bits, const Place& place, Batch& batch) {
  const auto& [device, port, netdev] = place;
  if (report.state != "active") {
    batch.add(link::metric("fabric_link_down_reason_info"),
              {device, port, netdev, report.state, report.advice}, 1);
  }
  if (!report.fec.empty()) {
    batch.add(link::metric("fabric_link_fec_info"), {device, port, netdev, report.fec, ""}, 1);
  }
  if (report.raw_errors_by_lane.empty()) return;
  const Batch::Labels labels = {device, port, netdev};
  batch.add(link::metric("fabric_link_fec_bit_errors_total"), labels, raw_errors(report));
  if (report.line_bits_per_second) {
    batch.add(link::metric("fabric_link_fec_bit_times_total"), labels, bits.bit_times());
    batch.add(link::metric("fabric_link_pre_fec_error_ratio"), labels, bits.ratio());
  }
  for (size_t lane = 0; lane < report.raw_errors_by_lane.size(); ++lane) {
    batch.add(link::metric("fabric_link_lane_fec_bit_errors_total"),
              {device, port, netdev, std::to_string(lane + 1)}, report.raw_errors_by_lane[lane]);
  }
}

void add_own(const Report& report, const Place& place, Batch& batch) {
  const auto& [device, port, netdev] = place;
  const Metric& ratio = metric("fabric_mlxlink_bit_error_ratio");
  batch.add(ratio, {device, port, netdev, "raw"}, report.raw_ber);
  batch.add(ratio, {device, port, netdev, "effective"}, report.effective_ber);
  batch.add(ratio, {device, port, netdev, "symbol"}, report.symbol_ber);
  const Batch::Labels labels = {device, port, netdev};
  batch.add(metric("fabric_mlxlink_counted_seconds"), labels, report.counted_seconds);
  batch.add(metric("fabric_mlxlink_effective_errors_total"), labels, report.effective_errors);
  if (!report.advice.empty()) {
    batch.add(metric("fabric_mlxlink_advice_info"), {device, port, netdev, report.advice}, 1);
  }
}

void add_module(const Report& report, const Place& place, Batch& batch) {
  if (report.module) {
    optics::add_module(*report.module, place, batch);
  } else if (report.complaint.empty()) {
    batch.report(failure(Cause::unsupported, "{}: no module in the cage", place.device));
  }
}

class Reader {
 public:
  Result<void> collect(const Context& context, const Device& device, Batch& batch) {
    if (!TRY(is_covered(device)))
      return failure(Cause::unsupported, "it has no native InfiniBand port");
    const auto& report = report_.get(context.clock.now(), context.settings.get(kRunInterval),
                                     [&] { return read(context, device); });
    if (!report) return report.error();

    const std::string netdev = netdev_of(device);
    const Place place{device.name, kPort, netdev};
    as_read_at(report_.read_at(), batch, [&] {
      add_link(*report, bits_, place, batch);
      add_own(*report, place, batch);
      add_module(*report, place, batch);
    });
    if (!report->complaint.empty()) {
      batch.report(failure(Cause::failed, "{}: {}", device.name, report->complaint));
    }
    return {};
  }

 private:
  Result<Report> read(const Context& context, const Device& device) {
    Report report = TRY(ask(context.settings, device));
    const bool counting = !report.raw_errors_by_lane.empty();
    bits_.observe({context.clock.now(), static_cast<double>(raw_errors(report)),
                   counting ? report.line_bits_per_second : std::nullopt});
    return report;
  }

  Paced<Report> report_;
  link::BitErrors bits_;
};

constexpr const Option* kOptions[] = {&kProgram, &kRunInterval, &kTimeout, &sys::kProgramRoot};

}  // namespace

const CollectorType kType{
    .name = "mlxlink",
    .summary = "Bit errors and the module of native InfiniBand ports, from NVIDIA's mlxlink",
    .on_by_default = false,
    .metrics = kMetrics,
    .options = kOptions,
    .sources = source_per_function<Reader>,
};

bool takes_over(const Context& context, const Netdev& netdev) {
  if (!netdev.infiniband || netdev.port != kPort || !is_on(kType, context.settings)) return false;
  const auto& devices = context.inventory.devices;
  const auto device = std::ranges::find(devices, netdev.device, &Device::name);
  return device != devices.end() && is_covered(*device).value_or(false);
}

}  // namespace fabricscope::mlxlink
