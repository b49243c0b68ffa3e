// The rails, looked at anew now and then: asking for a port's state is a firmware command.
#pragma once

#include <algorithm>

#include "fabricscope/collector.hpp"
#include "probe/rail.hpp"

namespace fabricscope::probe {

class Surveyor {
 public:
  // Whether it has looked. It does so at once if the devices or the settings have changed. A
  // look that fails leaves the rails as they were, and is tried again on the next pass.
  Result<bool> refresh(const Context& context) {
    std::vector<SettingValue> values;
    for (const Option* option : kOptions) values.push_back(context.settings.value_of(*option));
    const Instant now = context.clock.now();
    if (now < due_ && values == values_ && context.inventory.devices == devices_) return false;
    rails_ = TRY(survey(context.inventory, context.settings, rails_));
    due_ = now + kPassesPerLook * context.settings.get(kInterval);
    values_ = std::move(values);
    devices_ = context.inventory.devices;
    return true;
  }

  std::span<const Rail> rails() const { return rails_; }

  // Says why there is nothing to probe with, if that is so.
  Result<void> check_any() const {
    if (std::ranges::any_of(rails_, [](const Rail& rail) { return !is_unused(rail.problem); })) {
      return {};
    }
    return failure(Cause::unsupported, "no RDMA port has an IP address");
  }

  static void report(const Rail& rail, const std::optional<Error>& problem, Batch& batch) {
    if (!problem || is_unused(problem)) return;
    batch.report(problem->within(fmt::format("{}/{}", rail.device, rail.port)));
  }

 private:
  static constexpr int kPassesPerLook = 6;

  static bool is_unused(const std::optional<Error>& problem) {
    return problem && problem->cause == Cause::unsupported;
  }

  Instant due_;
  std::vector<SettingValue> values_;
  std::vector<Device> devices_;
  std::vector<Rail> rails_;
};

}  // namespace fabricscope::probe
