#include "collectors/optics/samples.hpp"

#include <string>

#include "collectors/optics/metrics.hpp"
#include "fabricscope/text.hpp"

namespace fabricscope::optics {
namespace {

using eeprom::Direction;
using eeprom::Module;
using eeprom::Observable;

void add_identity(const Module& module, const Place& place, Batch& batch) {
  const auto& [device, port, netdev] = place;
  batch.add(metric("fabric_optics_info"),
            {device, port, netdev, module.vendor, module.part_number, module.revision,
             module.serial, module.firmware, module.standard, module.form_factor,
             name_of(module.media), module.interface},
            1);
  batch.add(metric("fabric_optics_checksum_valid"), {device, port, netdev}, module.checksums_valid);
  const auto report = [&](Cause cause, const std::string& phrase) {
    batch.report(failure(cause, "{}: {}", printable(netdev.empty() ? device : netdev), phrase));
  };
  for (const std::string& defect : module.defects) report(Cause::malformed, defect);
  if (const auto note = note_on_margins(module)) report(Cause::unsupported, *note);
}

void add_readings(const Module& module, const Place& place, Batch& batch) {
  const auto& [device, port, netdev] = place;
  const auto margin = [&](Direction direction) {
    const auto worst = worst_margin(module, direction);
    return worst ? std::optional(worst->db) : std::nullopt;
  };
  if (module.state != eeprom::ModuleState::unknown) {
    batch.add(metric("fabric_optics_module_state"), {device, port, netdev, name_of(module.state)},
              1);
  }
  const Batch::Labels labels = {device, port, netdev};
  batch.add(metric("fabric_optics_temperature_celsius"), labels, module.temperature_celsius);
  batch.add(metric("fabric_optics_voltage_volts"), labels, module.voltage_volts);
  batch.add(metric("fabric_optics_transmit_margin_decibels"), labels, margin(Direction::transmit));
  batch.add(metric("fabric_optics_receive_margin_decibels"), labels, margin(Direction::receive));
}

void add_lane(const eeprom::Lane& lane, const Place& place, Batch& batch) {
  const auto& [device, port, netdev] = place;
  const std::string number = std::to_string(lane.number);
  if (lane.state != eeprom::LaneState::unknown) {
    batch.add(metric("fabric_optics_lane_state"),
              {device, port, netdev, number, name_of(lane.state)}, 1);
  }
  const Batch::Labels labels = {device, port, netdev, number};
  batch.add(metric("fabric_optics_bias_amperes"), labels, lane.bias_amperes);
  batch.add(metric("fabric_optics_transmit_power_watts"), labels, lane.tx_power_watts);
  batch.add(metric("fabric_optics_receive_power_watts"), labels, lane.rx_power_watts);
}

// The host side's SNR would be eight more series about a few centimetres of circuit board.
void add_observable(const Observable& observable, const Place& place, Batch& batch) {
  const auto& [device, port, netdev] = place;
  const std::string lane = observable.lane == 0 ? "" : std::to_string(observable.lane);
  if (observable.kind == Observable::Kind::pre_fec_ber) {
    batch.add(metric("fabric_optics_pre_fec_error_ratio"),
              {device, port, netdev, name_of(observable.side), lane}, observable.value);
  } else if (observable.side == Observable::Side::media) {
    batch.add(metric("fabric_optics_receive_snr_decibels"), {device, port, netdev, lane},
              observable.value);
  }
}

void add_thresholds(const Module& module, const Place& place, Batch& batch) {
  const auto add = [&](const Metric& limit, const eeprom::Thresholds& thresholds) {
    if (!thresholds.usable()) return;
    for (const auto& [level, value] : eeprom::kLevels) {
      batch.add(limit, {place.device, place.port, place.netdev, level}, thresholds.*value);
    }
  };
  add(metric("fabric_optics_temperature_threshold_celsius"), module.thresholds.temperature);
  add(metric("fabric_optics_voltage_threshold_volts"), module.thresholds.voltage);
  add(metric("fabric_optics_bias_threshold_amperes"), module.thresholds.bias);
  add(metric("fabric_optics_transmit_power_threshold_watts"), module.thresholds.tx_power);
  add(metric("fabric_optics_receive_power_threshold_watts"), module.thresholds.rx_power);
}

}  // namespace

void add_module(const Module& module, const Place& place, Batch& batch) {
  add_identity(module, place, batch);
  add_readings(module, place, batch);
  for (const eeprom::Lane& lane : module.lanes) add_lane(lane, place, batch);
  for (const Observable& observable : module.observables) add_observable(observable, place, batch);
  add_thresholds(module, place, batch);
}

}  // namespace fabricscope::optics
