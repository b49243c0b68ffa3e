#include "collectors/sflow/port_readings.hpp"

#include <algorithm>
#include <cmath>

#include "collectors/sflow/metrics.hpp"
#include "fabricscope/read_at.hpp"

namespace fabricscope::sflow {
namespace {

constexpr double kDarknessMicrowatts = 0.1;

template <class T>
T& touch(std::optional<T>& record, Instant now) {
  if (!record) record = T{};
  record->heard = now;
  return *record;
}

std::optional<double> receive_margin(const Optics& optics) {
  std::optional<double> least;
  for (const Optics::Lane& lane : optics.lanes()) {
    const Optics::Light& light = lane.receive;
    if (light.least_microwatts == 0 || !is_counted(light.least_microwatts) ||
        !is_counted(light.microwatts)) {
      continue;
    }
    const double power = std::max<double>(light.microwatts, kDarknessMicrowatts);
    const double margin = 10 * std::log10(power / light.least_microwatts);
    least = std::min(least.value_or(margin), margin);
  }
  return least;
}

std::optional<double> scaled(uint32_t reading, double per_unit) {
  return is_counted(reading) ? std::optional(reading / per_unit) : std::nullopt;
}

}  // namespace

void WideCount::update(uint32_t reading) {
  is_known_ = is_counted(reading);
  if (!is_known_) return;
  const auto last = static_cast<uint32_t>(total_);
  const uint32_t step = reading - last;
  // A fall is a wrap if it came from near the top, and otherwise somebody cleared the counter.
  total_ = reading >= last || step < 1U << 31 ? total_ + step : reading;
}

void PortReadings::Way::update(const PortCounters::Way& counters) {
  unicast.update(counters.unicast);
  multicast.update(counters.multicast);
  broadcast.update(counters.broadcast);
  discards.update(counters.discards);
  errors.update(counters.errors);
}

// Octets have 64 bits and never wrap, except on switches that fill only 32 of them.
bool PortReadings::was_cleared(const PortCounters& counters) const {
  const auto fell = [](uint64_t from, uint64_t to) { return from > UINT32_MAX && to < from; };
  return generic_ && (fell(generic_->last.in.octets, counters.in.octets) ||
                      fell(generic_->last.out.octets, counters.out.octets));
}

void PortReadings::update(const CounterSample& sample, Instant now) {
  if (sample.port) {
    if (was_cleared(*sample.port)) *this = {};
    Generic& generic = touch(generic_, now);
    generic.last = *sample.port;
    generic.in.update(sample.port->in);
    generic.out.update(sample.port->out);
  }
  if (sample.ethernet) {
    Ethernet& ethernet = touch(ethernet_, now);
    ethernet.fcs_errors.update(sample.ethernet->fcs_errors);
    ethernet.symbol_errors.update(sample.ethernet->symbol_errors);
  }
  if (sample.pfc) {
    Pfc& pfc = touch(pfc_, now);
    pfc.sent.update(sample.pfc->requests);
    pfc.received.update(sample.pfc->indications);
    pfc.pause_microseconds.update(sample.pfc->pause_microseconds);
    pfc.storms.update(sample.pfc->storms_detected);
    pfc.storms_restored.update(sample.pfc->storms_restored);
  }
  if (sample.optics) module_ = std::make_unique<Module>(Module{now, *sample.optics});
}

void PortReadings::forget_before(Instant oldest) {
  const auto forget = [&](auto& record) {
    if (record && record->heard < oldest) record.reset();
  };
  forget(generic_);
  forget(ethernet_);
  forget(pfc_);
  forget(module_);
}

void PortReadings::add_counters(Batch& batch, std::string_view switch_name,
                                std::string_view port) const {
  const Batch::Labels here = {switch_name, port};
  const auto add_way = [&](std::string_view direction, uint64_t octets, const Way& way) {
    const Batch::Labels labels = {switch_name, port, direction};
    if (is_counted(octets)) batch.add(metric("fabric_switch_port_bytes_total"), labels, octets);
    if (const auto unicast = way.unicast.value()) {
      batch.add(metric("fabric_switch_port_packets_total"), labels,
                *unicast + way.multicast.value().value_or(0) + way.broadcast.value().value_or(0));
    }
    batch.add(metric("fabric_switch_port_discards_total"), labels, way.discards.value());
    batch.add(metric("fabric_switch_port_errors_total"), labels, way.errors.value());
  };
  // A switch sends these every 20 s or so, at its own pace.
  const auto add_heard = [&](const auto& record, const auto& add) {
    if (record) as_read_at(record->heard, batch, add);
  };
  add_heard(generic_, [&] {
    const PortCounters& last = generic_->last;
    add_way("receive", last.in.octets, generic_->in);
    add_way("transmit", last.out.octets, generic_->out);
    batch.add(metric("fabric_switch_port_up"), here, last.is_up() ? 1 : 0);
    batch.add(metric("fabric_switch_port_enabled"), here, last.is_enabled() ? 1 : 0);
    if (const uint64_t speed = last.speed_bits_per_second; speed != 0 && is_counted(speed)) {
      batch.add(metric("fabric_switch_port_speed_bytes_per_second"), here, speed / 8);
    }
  });
  add_heard(ethernet_, [&] {
    batch.add(metric("fabric_switch_port_fcs_errors_total"), here, ethernet_->fcs_errors.value());
    batch.add(metric("fabric_switch_port_symbol_errors_total"), here,
              ethernet_->symbol_errors.value());
  });
  add_heard(pfc_, [&] {
    if (const auto paused = pfc_->pause_microseconds.value()) {
      batch.add(metric("fabric_switch_port_pfc_pause_seconds_total"), here,
                static_cast<double>(*paused) / 1e6);
    }
    batch.add(metric("fabric_switch_port_pfc_storms_total"), here, pfc_->storms.value());
    batch.add(metric("fabric_switch_port_pfc_storms_restored_total"), here,
              pfc_->storms_restored.value());
    const Metric& frames = metric("fabric_switch_port_pfc_frames_total");
    batch.add(frames, {switch_name, port, "receive"}, pfc_->received.value());
    batch.add(frames, {switch_name, port, "transmit"}, pfc_->sent.value());
  });
}

void PortReadings::add_optics(Batch& batch, std::string_view switch_name,
                              std::string_view port) const {
  if (!module_) return;
  const Optics& optics = module_->optics;
  const Batch::Labels here = {switch_name, port};
  // A module that answers has a supply. Without one it is a cable with no sensors, all zeros.
  if (optics.millivolts != 0) {
    batch.add(metric("fabric_switch_optics_voltage_volts"), here, scaled(optics.millivolts, 1e3));
  }
  if (optics.millivolts != 0 || optics.millicelsius != 0) {
    batch.add(metric("fabric_switch_optics_temperature_celsius"), here, optics.millicelsius / 1e3);
  }
  batch.add(metric("fabric_switch_optics_receive_margin_decibels"), here, receive_margin(optics));
  size_t position = 0;
  for (const Optics::Lane& lane : optics.lanes()) {
    ++position;
    const std::string number = std::to_string(lane.index != 0 ? lane.index : position);
    const Batch::Labels labels = {switch_name, port, number};
    batch.add(metric("fabric_switch_optics_bias_amperes"), labels,
              scaled(lane.bias_microamperes, 1e6));
    batch.add(metric("fabric_switch_optics_transmit_power_watts"), labels,
              scaled(lane.transmit.microwatts, 1e6));
    batch.add(metric("fabric_switch_optics_receive_power_watts"), labels,
              scaled(lane.receive.microwatts, 1e6));
  }
}

}  // namespace fabricscope::sflow
