// The declaration of a metric. /metrics and docs/metrics.md are both made from it.
#pragma once

#include <array>
#include <initializer_list>
#include <span>
#include <stdexcept>
#include <string_view>

namespace fabricscope {

class LabelNames {
 public:
  constexpr LabelNames(std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) names_.at(size_++) = name;
  }

  constexpr const std::string_view* begin() const { return names_.data(); }
  constexpr const std::string_view* end() const { return names_.data() + size_; }
  constexpr size_t size() const { return size_; }

 private:
  std::array<std::string_view, 12> names_{};
  size_t size_ = 0;
};

// A metric is known by its address, so declare it in an `inline constexpr` table.
struct Metric {
  enum class Type { counter, gauge, histogram };

  Type type;
  std::string_view name;
  LabelNames labels;
  std::string_view help;
  std::span<const double> bounds{};  // of a histogram's buckets, rising, without the infinite one
};

constexpr std::string_view name_of(Metric::Type type) {
  return type == Metric::Type::counter ? "counter"
         : type == Metric::Type::gauge ? "gauge"
                                       : "histogram";
}

consteval Metric counter(std::string_view name, LabelNames labels, std::string_view help) {
  if (!name.ends_with("_total")) throw std::logic_error("a counter's name ends in _total");
  return {Metric::Type::counter, name, labels, help};
}

consteval Metric gauge(std::string_view name, LabelNames labels, std::string_view help) {
  if (name.ends_with("_total")) throw std::logic_error("only a counter's name ends in _total");
  return {Metric::Type::gauge, name, labels, help};
}

consteval Metric histogram(std::string_view name, LabelNames labels, std::span<const double> bounds,
                           std::string_view help) {
  return {Metric::Type::histogram, name, labels, help, bounds};
}

// Looks a metric up while compiling: code names it as its users do, and a typo does not build.
consteval const Metric& find_metric(std::span<const Metric> table, std::string_view name) {
  for (const Metric& metric : table) {
    if (metric.name == name) return metric;
  }
  throw std::logic_error("no such metric in this table");
}

}  // namespace fabricscope
