#include "diagnose/checks/options.hpp"

#include <algorithm>
#include <cmath>

#include "diagnose/checks/gpu.hpp"
#include "diagnose/sheet/load.hpp"
#include "fabricscope/text.hpp"

namespace fabricscope::diagnose {
namespace {

constexpr const Option* kOptions[] = {
    &kExpect,
    &kSkip,
    &kUnusedPorts,
    &kRequiredPorts,
    &kSpeedGbps,
    &kBerWarning,
    &kBerCritical,
    &kLinkDowns,
    &kErrorsWarning,
    &kErrorsCritical,
    &kSymbolErrorsPerHour,
    &kRecoveriesPerMinute,
    &kLightMargin,
    &kLaneSpread,
    &kModuleWarmCelsius,
    &kModuleHotCelsius,
    &kAdapterMargin,
    &kPcieCorrectable,
    &kPausedWarning,
    &kPausedStorm,
    &kPauseFrames,
    &kCnpShare,
    &kLossShare,
    &kTimeouts,
    &kOutOfBuffer,
    &kDiscards,
    &kOddFactor,
    &kNvlinkErrors,
    &kXidHold,
};

// "crc_errors@mlx5_3" is that check, at that place alone.
std::pair<std::string_view, std::string_view> parts_of(std::string_view skip) {
  const size_t at = skip.find('@');
  return {skip.substr(0, at), at == skip.npos ? "" : skip.substr(at + 1)};
}

}  // namespace

std::span<const Option* const> check_options() {
  return kOptions;
}

Result<void> check_threshold(std::string_view text) {
  const auto number = parse_real(text);
  if (number && std::isfinite(*number) && *number >= 0) return {};
  return failure(Cause::malformed, R"("{}" is not a number such as 10, 0.05 or 1e-5)",
                 printable(text));
}

Result<void> check_skip(std::string_view text) {
  const auto [name, pattern] = parts_of(text);
  std::vector<std::string_view> known;
  for (const Check& check : all_checks()) {
    known.push_back(check.name);
    if (std::ranges::count(known, check.group) == 0) known.push_back(check.group);
  }
  if (std::ranges::count(known, name) == 0) {
    const auto meant = nearest(name, known);
    return failure(Cause::malformed, R"("{}" is no check; {})", printable(name),
                   meant ? fmt::format(R"(did you mean "{}"?)", *meant)
                         : "`fabricscope check --list` names them");
  }
  if (text.ends_with('@')) return failure(Cause::malformed, "a port's name must follow the @");
  return pattern.empty() ? Result<void>() : check_pattern(pattern);
}

double Threshold::in(const Expectations& expected) const {
  return parse_real(expected.settings.get<std::string>(*this)).value_or(0);
}

bool names_place(const TextList& patterns, const Place& place, std::string_view pci_address) {
  if (patterns.empty()) return false;
  const std::string port = place.port.empty() ? "" : place.device + '/' + place.port;
  return std::ranges::any_of(
      std::array{place.device, port, place.netdev, std::string(pci_address)},
      [&](const std::string& name) { return !name.empty() && matches_any(patterns, name); });
}

bool names_place(const TextList& patterns, const Place& place, const NodeView& node) {
  const DeviceView* device = node.device_at(place);
  return names_place(patterns, place, device != nullptr ? device->info("pci_address") : "");
}

Skips::Skips(const Settings& settings)
    : skipped_(settings.get(kSkip)), unused_(settings.get(kUnusedPorts)) {}

bool Skips::covers(const Check& check, const Place& place, const NodeView& node) const {
  return names_place(unused_, place, node) ||
         std::ranges::any_of(skipped_, [&](const std::string& skip) {
           const auto [name, pattern] = parts_of(skip);
           return (name == check.name || name == check.group) &&
                  (pattern.empty() || names_place({std::string(pattern)}, place, node));
         });
}

std::vector<Omission> Skips::omissions() const {
  std::vector<Omission> all;
  for (const std::string& skip : skipped_) {
    all.push_back(
        {std::string(parts_of(skip).first), {}, fmt::format("{} has {}", kSkip.key, skip)});
  }
  for (const std::string& pattern : unused_) {
    all.push_back({"link", {}, fmt::format("{} has {}", kUnusedPorts.key, pattern)});
  }
  return all;
}

}  // namespace fabricscope::diagnose
