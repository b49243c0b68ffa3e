// The settings of the checks. docs/check.md gives each threshold's source.
#pragma once

#include "diagnose/checks/table.hpp"
#include "fabricscope/settings.hpp"

namespace fabricscope::diagnose {

Result<void> check_threshold(std::string_view text);
Result<void> check_skip(std::string_view text);

// A number that is not negative. A finding takes more than that.
struct Threshold : Setting<std::string> {
  constexpr Threshold(std::string_view name, std::string_view default_value)
      : Setting(name, default_value, {.check = check_threshold}) {}

  double in(const Expectations& expected) const;
};

inline constexpr Setting<TextList> kSkip{"checks.skip", "", {.check = check_skip}};
inline constexpr Setting<TextList> kUnusedPorts{
    "checks.unused_ports", "", {.check = check_pattern}};
inline constexpr Setting<TextList> kRequiredPorts{
    "checks.required_ports", "", {.check = check_pattern}};

inline constexpr Threshold kSpeedGbps{"checks.speed_gbps", "0"};
inline constexpr Threshold kBerWarning{"checks.pre_fec_ber_warning", "1e-5"};
inline constexpr Threshold kBerCritical{"checks.pre_fec_ber_critical", "2.4e-4"};
inline constexpr Threshold kLinkDowns{"checks.link_downs", "0"};
inline constexpr Threshold kErrorsWarning{"checks.errors_per_second_warning", "0"};
inline constexpr Threshold kErrorsCritical{"checks.errors_per_second_critical", "10"};
inline constexpr Threshold kSymbolErrorsPerHour{"checks.symbol_errors_per_hour", "120"};
inline constexpr Threshold kRecoveriesPerMinute{"checks.link_recoveries_per_minute", "5"};
inline constexpr Threshold kLightMargin{"checks.light_margin_db", "1"};
inline constexpr Threshold kLaneSpread{"checks.lane_spread_db", "4"};
inline constexpr Threshold kModuleWarmCelsius{"checks.module_celsius_warning", "65"};
inline constexpr Threshold kModuleHotCelsius{"checks.module_celsius_critical", "75"};
inline constexpr Threshold kAdapterMargin{"checks.adapter_margin_celsius", "5"};
inline constexpr Threshold kPcieCorrectable{"checks.pcie_correctable_per_second", "1"};
inline constexpr Threshold kPausedWarning{"checks.paused_share_warning", "0.05"};
inline constexpr Threshold kPausedStorm{"checks.paused_share_storm", "0.5"};
inline constexpr Threshold kPauseFrames{"checks.pause_frames_per_second", "1000"};
inline constexpr Threshold kCnpShare{"checks.cnp_share", "0.01"};
inline constexpr Threshold kLossShare{"checks.loss_share", "1e-5"};
inline constexpr Threshold kTimeouts{"checks.timeouts_per_second", "1"};
inline constexpr Threshold kOutOfBuffer{"checks.out_of_buffer_per_second", "10"};
inline constexpr Threshold kDiscards{"checks.discards_per_second", "100"};
inline constexpr Threshold kOddFactor{"checks.odd_error_factor", "100"};

// Whether a pattern names a place by its device, `device/port`, netdev or PCI address.
bool names_place(const TextList& patterns, const Place& place, std::string_view pci_address = {});
bool names_place(const TextList& patterns, const Place& place, const NodeView& node);

// checks.skip and checks.unused_ports.
class Skips {
 public:
  explicit Skips(const Settings& settings);

  bool covers(const Check& check, const Place& place, const NodeView& node) const;
  std::vector<Omission> omissions() const;

 private:
  TextList skipped_;
  TextList unused_;
};

}  // namespace fabricscope::diagnose
