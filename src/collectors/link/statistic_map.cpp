#include "collectors/link/statistic_map.hpp"

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "collectors/link/statistic_names.hpp"
#include "fabricscope/text.hpp"

namespace fabricscope::link {
namespace {

// How drivers spell a statistic that the firmware does not keep.
constexpr uint64_t kNotCounted = UINT64_MAX;

bool fits(std::string_view pattern, std::string_view name) {
  return std::ranges::equal(pattern, name, [](char wanted, char found) {
    return wanted == '#' ? found >= '0' && found <= '7' : wanted == found;
  });
}

const StatisticName* find_row(std::span<const StatisticName> table, std::string_view name) {
  const auto row = std::ranges::find_if(table, [&](auto& it) { return fits(it.pattern, name); });
  return row == table.end() ? nullptr : &*row;
}

// Drivers count lanes from 0; modules, and so the optics collector, from 1.
std::string label_of(const StatisticName& row, std::string_view name) {
  const size_t digit = row.pattern.find('#');
  const std::string_view last_label = *(row.metric.labels.end() - 1);
  if (digit == std::string_view::npos || last_label == "netdev") return {};
  return std::to_string(name[digit] - '0' + (last_label == "lane" ? 1 : 0));
}

std::optional<uint64_t> sum_of(std::span<const size_t> terms, std::span<const uint64_t> values) {
  uint64_t sum = 0;
  for (const size_t index : terms) {
    if (values[index] == kNotCounted) return std::nullopt;
    sum += values[index];
  }
  return sum;
}

}  // namespace

// A name that repeats keeps its own value: the second is known as "name#2", and has no common name.
StatisticMap::StatisticMap(std::span<const std::string_view> names, const Choice& choice) {
  std::unordered_map<std::string, int> times_seen;
  for (size_t index = 0; index < names.size(); ++index) {
    const std::string name = printable(names[index]);
    std::string unique = name;
    for (int& times = times_seen[name]; ++times > 1;) {
      unique = fmt::format("{}#{}", name, times);
      if (times_seen.emplace(unique, 1).second) break;
    }
    if (add_common(unique, index, names, choice)) continue;
    if (matches_any(choice.vendor_patterns, name)) add_vendor(std::move(unique), index);
  }
}

bool StatisticMap::add_common(std::string_view name, size_t index,
                              std::span<const std::string_view> names, const Choice& choice) {
  const StatisticName* row = find_row(kPhysicalLayerNames, name);
  if (row == nullptr && !choice.infiniband) row = find_row(kEthernetNames, name);
  if (row == nullptr) return false;
  if (!row->beside.empty() && std::ranges::count(names, row->beside) == 0) return false;
  if (!choice.bit_errors && row->metric.name.find("_fec_bit_") != std::string_view::npos)
    return true;

  std::string label = label_of(*row, name);
  const auto known = std::ranges::find_if(common_, [&](const Series& series) {
    return series.metric == &row->metric && series.label == label;
  });
  if (known == common_.end()) {
    common_.push_back({&row->metric, std::move(label), {index}, row->per_unit});
  } else {
    known->terms.push_back(index);
  }
  return true;
}

void StatisticMap::add_vendor(std::string label, size_t index) {
  if (vendor_.size() == kMaxVendorStatistics) {
    cut_short_ = true;
    return;
  }
  const bool is_level = std::ranges::find(kLevelNames, label) != std::end(kLevelNames);
  const Metric& kind =
      is_level ? metric("fabric_link_vendor_level") : metric("fabric_link_vendor_statistic_total");
  vendor_.push_back({&kind, std::move(label), {index}});
}

void StatisticMap::read(std::span<const uint64_t> values, Readings& readings) const {
  for (const auto* group : {&common_, &vendor_}) {
    for (const auto& [metric, label, terms, per_unit] : *group) {
      const auto sum = sum_of(terms, values);
      if (!sum) continue;
      const Value value = per_unit == 1 ? Value(*sum) : Value(static_cast<double>(*sum) / per_unit);
      readings.add(*metric, value, {label});
    }
  }
  if (cut_short_) {
    readings.remark(failure(Cause::limit,
                            "more than {} are asked for, and the rest left out; narrow "
                            "link.statistics",
                            kMaxVendorStatistics));
  }
}

}  // namespace fabricscope::link
