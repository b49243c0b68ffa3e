#include "diagnose/evidence.hpp"

#include <algorithm>

namespace fabricscope::diagnose {

std::string_view Observation::label(std::string_view label_name) const {
  const auto found = std::ranges::find(labels, label_name, &Labels::value_type::first);
  return found == labels.end() ? std::string_view() : found->second;
}

std::optional<double> Observation::per_second() const {
  if (span == Duration::zero()) return std::nullopt;
  return rise / seconds(span);
}

std::span<const Observation> Evidence::named(std::string_view name) const {
  return std::ranges::equal_range(observations, name, {}, &Observation::name);
}

}  // namespace fabricscope::diagnose
