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
    const Instant now = context.clock.now();
    if (now < due_ && context.edition == edition_) return false;
    rails_ = TRY(survey(context.inventory, context.settings, rails_));
    due_ = now + kPassesPerLook * context.settings.get(kInterval);
    edition_ = context.edition;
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
  uint64_t edition_ = 0;
  std::vector<Rail> rails_;
};

}  // namespace fabricscope::probe
