// A module, by a dump of its memory or by mlxlink's report.
#pragma once

#include <cmath>

#include "collectors/optics/samples.hpp"
#include "formats/eeprom/decode.hpp"
#include "formats/eeprom/dump.hpp"
#include "formats/mlxlink.hpp"
#include "properties.hpp"

namespace fabricscope::fuzz {

inline bool is_amount(std::optional<double> value) {
  return !value || (std::isfinite(*value) && *value >= 0);
}

inline void check_module(const eeprom::Module& module) {
  int last = 0;
  for (const eeprom::Lane& lane : module.lanes) {
    demand(lane.number > std::exchange(last, lane.number), "lanes come in order");
    demand(is_amount(lane.bias_amperes) && is_amount(lane.tx_power_watts) &&
               is_amount(lane.rx_power_watts),
           "a lane's readings are amounts");
    demand(std::isfinite(margin_db(module, lane, eeprom::Direction::receive).value_or(0)),
           "a margin is finite");
  }
  demand(std::ssize(module.lanes) <= module.media_lanes, "no lane is made up");
  for (const eeprom::Observable& observable : module.observables) {
    demand(is_amount(observable.value), "an observable is an amount");
  }
  for (const std::string& text : {module.vendor, module.part_number, module.serial, module.date}) {
    demand(printable(text) == text, "a module's text is printable");
  }
}

inline void check_series_of(const eeprom::Module& module) {
  check_module(module);
  Batch batch;
  optics::add_module(module, {"mlx5_0", "1", "rail0"}, batch);
  check_series(batch);
}

inline bool check_dump(std::string_view file) {
  const Result<eeprom::Memory> memory = eeprom::read_dump(file);
  const Result<eeprom::Module> module = memory ? eeprom::decode_module(*memory) : memory.error();
  if (!is_taken(module)) {
    demand(is_one_clean_line(module.error().message), "a refusal is printable");
    return false;
  }
  check_series_of(*module);
  return true;
}

inline bool check_mlxlink(std::string_view output) {
  demand(mlxlink::reason_in(output).find('\x1B') == std::string::npos, "a reason has no colours");
  const Result<mlxlink::Report> report = mlxlink::decode(output);
  if (!is_taken(report)) return false;
  for (const auto& value : {report->line_bits_per_second, report->counted_seconds, report->raw_ber,
                            report->effective_ber, report->symbol_ber}) {
    demand(is_amount(value), "rates and times are amounts");
  }
  if (report->module) check_series_of(*report->module);
  return true;
}

}  // namespace fabricscope::fuzz
