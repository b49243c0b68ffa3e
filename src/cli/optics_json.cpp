// Every key is always there. What the module does not say is null.
#include "cli/json.hpp"
#include "cli/optics_report.hpp"

namespace fabricscope::cli {
namespace {

using eeprom::Module;

// Darkness has no level in dBm.
Json dbm_of(std::optional<double> watts) {
  return watts > 0.0 ? Json(eeprom::dbm(*watts)) : Json();
}

Json lanes_of(const Module& module) {
  Json lanes = Json::array();
  for (const eeprom::Lane& lane : module.lanes) {
    Json& json = lanes.emplace_back();
    json["lane"] = lane.number;
    json["state"] = or_null(name_of(lane.state));
    json["bias_amperes"] = or_null(lane.bias_amperes);
    json["tx_power_watts"] = or_null(lane.tx_power_watts);
    json["tx_power_dbm"] = dbm_of(lane.tx_power_watts);
    json["tx_margin_db"] = or_null(margin_db(module, lane, eeprom::Direction::transmit));
    json["rx_power_watts"] = or_null(lane.rx_power_watts);
    json["rx_power_dbm"] = dbm_of(lane.rx_power_watts);
    json["rx_margin_db"] = or_null(margin_db(module, lane, eeprom::Direction::receive));
  }
  return lanes;
}

Json levels_of(const eeprom::Thresholds& thresholds) {
  Json json;
  if (thresholds.empty()) return json;
  for (const auto& [name, value] : eeprom::kLevels)
    json[std::string(name)] = or_null(thresholds.*value);
  json["usable"] = thresholds.usable();
  return json;
}

Json thresholds_of(const Module& module) {
  Json json;
  json["temperature_celsius"] = levels_of(module.thresholds.temperature);
  json["voltage_volts"] = levels_of(module.thresholds.voltage);
  json["bias_amperes"] = levels_of(module.thresholds.bias);
  json["tx_power_watts"] = levels_of(module.thresholds.tx_power);
  json["rx_power_watts"] = levels_of(module.thresholds.rx_power);
  return json;
}

Json worst_margin_of(const Module& module, eeprom::Direction direction) {
  const auto worst = worst_margin(module, direction);
  return worst ? Json{{"lane", worst->lane}, {"db", worst->db}} : Json();
}

Json observables_of(const Module& module) {
  Json observables = Json::array();
  for (const auto& [kind, side, lane, value] : module.observables) {
    Json& json = observables.emplace_back();
    json["kind"] = name_of(kind);
    json["side"] = name_of(side);
    json["lane"] = lane == 0 ? Json() : Json(lane);
    json["value"] = value;
  }
  return observables;
}

}  // namespace

std::string optics_json(const Module& module, const std::vector<std::string>& notes) {
  Json json;
  json["vendor"] = module.vendor;
  json["part_number"] = module.part_number;
  json["serial"] = module.serial;
  json["revision"] = or_null(module.revision);
  json["date"] = or_null(module.date);
  json["firmware"] = or_null(module.firmware);
  json["standard"] = module.standard;
  json["standard_revision"] = or_null(module.standard_revision);
  json["form_factor"] = module.form_factor;
  json["media"] = or_null(name_of(module.media));
  json["interface"] = or_null(module.interface);
  json["wavelength_meters"] = or_null(module.wavelength_meters);
  json["host_lanes"] = module.host_lanes;
  json["media_lanes"] = module.media_lanes;
  json["state"] = or_null(name_of(module.state));
  json["temperature_celsius"] = or_null(module.temperature_celsius);
  json["voltage_volts"] = or_null(module.voltage_volts);
  json["lanes"] = lanes_of(module);
  json["worst_tx_margin"] = worst_margin_of(module, eeprom::Direction::transmit);
  json["worst_rx_margin"] = worst_margin_of(module, eeprom::Direction::receive);
  json["thresholds"] = thresholds_of(module);
  json["observables"] = observables_of(module);
  json["flags"] = Json::object();
  for (const auto& [name, lanes] : module.flags) json["flags"][name] = lanes;
  json["checksums_valid"] = or_null(module.checksums_valid);
  json["notes"] = notes;
  return printed(json);
}

}  // namespace fabricscope::cli
