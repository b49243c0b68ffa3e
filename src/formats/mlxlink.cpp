#include "formats/mlxlink.hpp"

#include <algorithm>
#include <cmath>

#include "fabricscope/text.hpp"
#include "formats/json_parse.hpp"

namespace fabricscope::mlxlink {
namespace {

using eeprom::LaneState;
using eeprom::Media;
using eeprom::ModuleState;
using Json = nlohmann::json;

constexpr size_t kMostLanes = 16;
constexpr size_t kLongestReason = 200;

// The words are those of mstflint's mlxlink_maps.cpp.
template <class T>
struct Word {
  std::string_view text;
  T meaning;
};

constexpr Word<double> kLaneBitsPerSecond[] = {
    {"IB-SDR", 2.5e9},       {"IB-DDR", 5e9},       {"IB-QDR", 10e9},
    {"IB-FDR10", 10.3125e9}, {"IB-FDR", 14.0625e9}, {"IB-EDR", 25.78125e9},
    {"IB-HDR", 53.125e9},    {"IB-NDR", 106.25e9},  {"IB-XDR", 212.5e9},
};
// The first that is a part of a name such as "Standard LL RS-FEC - RS(271,257)".
constexpr Word<std::string_view> kFecParts[] = {
    {"No FEC", "off"}, {"Firecode", "baser"}, {"LL", "llrs"}, {"RS", "rs"}};
constexpr Word<Media> kMedia[] = {
    {"Optical Module (separated)", Media::optical},
    {"Active cable (active copper / optics)", Media::active_cable},
    {"Passive copper cable", Media::passive_copper},
};
constexpr Word<ModuleState> kModuleStates[] = {
    {"LowPwr state", ModuleState::low_power}, {"PwrUp state", ModuleState::powering_up},
    {"Ready state", ModuleState::ready},      {"PwrDn state", ModuleState::powering_down},
    {"Fault state", ModuleState::fault},
};
constexpr Word<LaneState> kLaneStates[] = {
    {"DPDeactivated", LaneState::deactivated}, {"DPInit", LaneState::initializing},
    {"DPDeinit", LaneState::deinitializing},   {"DPActivated", LaneState::activated},
    {"DPTxTurnOn", LaneState::turning_on},     {"DPTxTurnOff", LaneState::turning_off},
    {"DPInitialized", LaneState::initialized},
};

template <class T, size_t Size>
std::optional<T> meaning_of(std::string_view text, const Word<T> (&words)[Size]) {
  const auto* word = std::ranges::find(words, text, &Word<T>::text);
  return word == std::end(words) ? std::nullopt : std::optional(word->meaning);
}

// A place in the document. What is absent, or of another type, reads as empty.
class Field {
 public:
  explicit Field(const Json* json = nullptr) : json_(json) {}

  explicit operator bool() const { return json_ != nullptr; }

  Field operator[](const char* key) const {
    return *this && json_->contains(key) ? Field(&json_->at(key)) : Field();
  }

  std::string_view text() const {
    if (!*this || !json_->is_string()) return {};
    const std::string_view text = trim(json_->get_ref<const std::string&>());
    return text == "N/A" ? std::string_view() : text;
  }

  // One text a lane, from {"values": ["1", "2"]} or from "1,2 [0..5]".
  std::vector<std::string_view> lanes() const {
    std::vector<std::string_view> texts;
    if (const Field values = (*this)["values"]; values && values.json_->is_array()) {
      for (const Json& value : *values.json_) texts.push_back(Field(&value).text());
    } else {
      texts = split(text().substr(0, text().find('[')), ',');
    }
    if (texts.size() > kMostLanes) texts.clear();
    return texts;
  }

 private:
  const Json* json_;
};

// Nothing for a value that no module could have measured.
using Conversion = std::optional<double> (*)(double);

// A reading of each lane, or of the module as if of one lane, and its alarm thresholds.
class Monitor {
 public:
  Monitor(Field field, Conversion to_base_unit)
      : texts_(field.lanes()), text_(field.text()), to_base_unit_(to_base_unit) {}

  size_t lanes() const { return texts_.size(); }
  std::optional<double> reading(size_t lane = 0) const {
    return lane < lanes() ? number(texts_[lane]) : std::nullopt;
  }

  eeprom::Thresholds thresholds() const {
    const std::string_view range = text_.substr(text_.find('[') + 1);
    const size_t dots = range.find("..");
    if (dots == std::string_view::npos || !range.ends_with(']')) return {};
    return {.high_alarm = number(range.substr(dots + 2, range.size() - dots - 3)),
            .low_alarm = number(range.substr(0, dots))};
  }

 private:
  std::optional<double> number(std::string_view text) const {
    const auto value = parse_real(text);
    return value ? to_base_unit_(*value) : std::nullopt;
  }

  std::vector<std::string_view> texts_;
  std::string_view text_;
  Conversion to_base_unit_;
};

std::optional<double> as_is(double value) {
  return value;
}

std::optional<double> from_milli(double value) {
  if (value < 0) return std::nullopt;
  return value / 1000;
}

// Darkness has no logarithm, and is printed as -40 dBm.
std::optional<double> from_dbm(double dbm) {
  if (dbm > 100) return std::nullopt;
  return dbm <= -40 ? 0 : std::pow(10, dbm / 10) / 1000;
}

void decode_monitors(Field info, eeprom::Module& module) {
  const Monitor temperature(info["Temperature [C]"], as_is);
  const Monitor voltage(info["Voltage [mV]"], from_milli);
  const Monitor bias(info["Bias Current [mA]"], from_milli);
  const Monitor tx_power(info["Tx Power Current [dBm]"], from_dbm);
  const Monitor rx_power(info["Rx Power Current [dBm]"], from_dbm);
  module.temperature_celsius = temperature.reading();
  module.voltage_volts = voltage.reading();
  module.thresholds = {temperature.thresholds(), voltage.thresholds(), bias.thresholds(),
                       tx_power.thresholds(), rx_power.thresholds()};

  const size_t lanes = std::max({bias.lanes(), tx_power.lanes(), rx_power.lanes()});
  module.media_lanes = static_cast<int>(lanes);
  auto states = info["DataPath state [per lane]"].lanes();
  states.resize(lanes);
  for (size_t lane = 0; lane < lanes; ++lane) {
    module.lanes.push_back({static_cast<int>(lane) + 1,
                            meaning_of(states[lane], kLaneStates).value_or(LaneState::unknown),
                            bias.reading(lane), tx_power.reading(lane), rx_power.reading(lane)});
  }
}

std::optional<eeprom::Module> decode_module(Field info) {
  eeprom::Module module;
  module.form_factor = printable(info["Identifier"].text());
  if (module.form_factor.empty()) return std::nullopt;
  std::ranges::replace(module.form_factor, '_', '-');  // QSFP_CMIS
  module.media = meaning_of(info["Cable Type"].text(), kMedia).value_or(Media::unknown);
  module.interface = printable(info["Active Set Media Compliance Code"].text());
  module.vendor = printable(info["Vendor Name"].text());
  module.part_number = printable(info["Vendor Part Number"].text());
  module.revision = printable(info["Rev"].text());
  module.serial = printable(info["Vendor Serial Number"].text());
  module.firmware = printable(info["FW Version"].text());
  if (module.media == Media::passive_copper) return module;

  if (const auto nanometers = parse_real(info["Wavelength [nm]"].text()); nanometers > 0) {
    module.wavelength_meters = *nanometers / 1e9;
  }
  module.state =
      meaning_of(info["Module State"].text(), kModuleStates).value_or(ModuleState::unknown);
  decode_monitors(info, module);
  return module;
}

// 15E-255 is the least that the register holds, and stands for no error at all.
std::optional<double> parse_ber(std::string_view text) {
  const auto ratio = parse_real(text);
  if (!ratio || *ratio < 0 || *ratio > 1) return std::nullopt;
  return *ratio < 1e-200 ? 0 : *ratio;
}

void decode_counters(Field counters, Report& report) {
  const auto minutes = parse_real(counters["Time Since Last Clear [Min]"].text());
  if (minutes >= 0 && minutes < 1e12) report.counted_seconds = *minutes * 60;
  report.effective_errors = parse_count(counters["Effective Physical Errors"].text());
  report.raw_ber = parse_ber(counters["Raw Physical BER"].text());
  report.effective_ber = parse_ber(counters["Effective Physical BER"].text());
  report.symbol_ber = parse_ber(counters["Symbol BER"].text());
  for (const std::string_view text : counters["Raw Physical Errors Per Lane"].lanes()) {
    const auto errors = parse_count(text);
    // The sum of some lanes would pass for that of all.
    if (!errors) return report.raw_errors_by_lane.clear();
    report.raw_errors_by_lane.push_back(*errors);
  }
}

std::string fec_name(std::string_view text) {
  for (const auto& [part, name] : kFecParts) {
    if (text.find(part) != std::string_view::npos) return std::string(name);
  }
  return lower_case(text);
}

void decode_operation(Field operation, Report& report) {
  report.state = lower_case(operation["State"].text());
  report.fec = fec_name(operation["FEC"].text());
  const std::string_view width = operation["Width"].text();
  const auto lanes = parse_count(width.substr(0, width.find('x')));
  const auto lane_rate = meaning_of(operation["Speed"].text(), kLaneBitsPerSecond);
  if (lanes && lane_rate) report.line_bits_per_second = static_cast<double>(*lanes) * *lane_rate;
}

std::string one_line(std::string_view text) {
  std::string line(trim(text).substr(0, kLongestReason));
  std::ranges::replace(line, '\n', ' ');
  return printable(line);
}

}  // namespace

Result<Report> decode(std::string_view json) {
  const Json document = try_parse_json<Json>(json);
  if (document.is_discarded()) return failure(Cause::malformed, "its output is not JSON");
  const Field root(&document);
  const Field output = root["result"]["output"];

  Report report;
  if (const std::string_view message = root["status"]["message"].text(); message != "success") {
    report.complaint = one_line(message);
  }
  if (output["Operational Info"]["State"].text().empty()) {
    if (!report.complaint.empty()) return Error{Cause::failed, report.complaint};
    return failure(Cause::malformed, "its output has no port's state");
  }
  decode_operation(output["Operational Info"], report);
  decode_counters(output["Physical Counters and BER Info"], report);
  if (const Field trouble = output["Troubleshooting Info"];
      trouble["Status Opcode"].text() != "0") {
    report.advice = trouble["Recommendation"].text();
  }
  report.module = decode_module(output["Module Info"]);
  return report;
}

std::string reason_in(std::string_view errors) {
  constexpr std::string_view kMark = "-E-";
  if (const size_t mark = errors.find(kMark); mark != std::string_view::npos) {
    errors.remove_prefix(mark + kMark.size());
  }
  return one_line(errors.substr(0, errors.find('\x1b')));
}

}  // namespace fabricscope::mlxlink
