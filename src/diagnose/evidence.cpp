#include "diagnose/evidence.hpp"

#include <algorithm>

#include "fabricscope/settings.hpp"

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

Result<Duration> parse_window(std::string_view text) {
  static constexpr Setting<Duration> kWindow{"window", "60s", {.least = "10ms", .most = "24h"}};
  Settings checked;
  TRY(checked.set(kWindow, text));
  return checked.get(kWindow);
}

Labels parse_labels(std::string_view text) {
  Labels labels;
  for (size_t at = 0; at < text.size(); at += 2) {
    const size_t equals = text.find('=', at);
    std::string& value = labels.emplace_back(text.substr(at, equals - at), "").second;
    for (at = equals + 2; text[at] != '"'; ++at) {
      const bool escaped = text[at] == '\\';
      if (escaped) ++at;
      value += escaped && text[at] == 'n' ? '\n' : text[at];
    }
  }
  return labels;
}

}  // namespace fabricscope::diagnose
