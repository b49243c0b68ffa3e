// What one pass of a collector found: samples, records, and the things that it could not read.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "fabricscope/metric.hpp"
#include "fabricscope/record.hpp"
#include "fabricscope/result.hpp"

namespace fabricscope {

// A count keeps all its 64 bits, so that it can be compared with the file that it came from.
struct Value {
  Value(std::unsigned_integral auto count) : number(uint64_t{count}) {}
  Value(std::signed_integral auto level) : number(static_cast<double>(level)) {}
  Value(double level) : number(level) {}

  double real() const {
    return std::visit([](auto value) { return static_cast<double>(value); }, number);
  }

  std::variant<uint64_t, double> number;
};

struct Sample {
  const Metric* metric;
  uint32_t labels_offset;
  uint32_t labels_size;
  Value value;  // for a histogram, see Batch::values
};

class Batch {
 public:
  static constexpr size_t kMaxSamples = 200'000;
  static constexpr size_t kMaxRecords = 50'000;
  static constexpr size_t kMaxProblems = 100;
  static constexpr size_t kMaxLabelBytes = 256;

  // The values of a metric's labels, in the order of its declaration. Any bytes will do.
  // An empty value leaves its label out, which is the same to Prometheus.
  using Labels = std::initializer_list<std::string_view>;

  // Absent is not zero: an empty optional, an infinity or a NaN adds nothing.
  void add(const Metric& metric, std::span<const std::string_view> labels, Value value);
  void add(const Metric& metric, Labels labels, Value value) {
    add(metric, std::span(labels.begin(), labels.size()), value);
  }
  template <class T>
  void add(const Metric& metric, Labels labels, const std::optional<T>& value) {
    if (value) add(metric, labels, Value(*value));
  }

  // `counts` has one for each of the metric's bounds and one for the rest, and is not cumulative.
  void add_histogram(const Metric& metric, std::span<const std::string_view> labels,
                     std::span<const uint64_t> counts, Value sum);
  // The record must not change afterwards: readers on other threads share it.
  void add(std::shared_ptr<const Record> record);

  // Says that one thing is missing from this pass, and why. Report it on every pass while it
  // lasts and in the same words: `status` shows it meanwhile, and the log gets it once.
  void report(Error problem);

  // Empties the batch and keeps its memory.
  void clear();

  std::span<const Sample> samples() const { return samples_; }
  std::span<const Error> problems() const { return problems_; }  // the first kMaxProblems
  size_t problem_count(Cause cause) const { return problem_counts_.at(static_cast<size_t>(cause)); }

  // A sample's one value or, for a histogram, its cumulative counts and then its sum.
  std::span<const Value> values(const Sample& sample) const {
    if (sample.metric->type != Metric::Type::histogram) return {&sample.value, 1};
    return std::span(histograms_)
        .subspan(std::get<uint64_t>(sample.value.number), sample.metric->bounds.size() + 2);
  }

  template <std::derived_from<Record> T>
  std::vector<const T*> records() const {
    std::vector<const T*> found;
    for (const auto& record : records_) {
      if (const auto* typed = dynamic_cast<const T*>(record.get())) found.push_back(typed);
    }
    return found;
  }

  // As they stand between a series' braces: device="mlx5_0",port="1".
  std::string_view labels(const Sample& sample) const {
    return {labels_.data() + sample.labels_offset, sample.labels_size};
  }
  // One label's value, or nothing.
  std::string label(const Sample& sample, std::string_view name) const;

 private:
  void append(const Metric& metric, std::span<const std::string_view> labels, Value value);
  bool has_room(size_t size, size_t limit, std::string_view things);

  std::vector<Sample> samples_;
  std::vector<Value> histograms_;
  std::vector<std::shared_ptr<const Record>> records_;
  std::string labels_;
  std::vector<Error> problems_;
  std::array<size_t, kCauses.size()> problem_counts_{};
  bool overflowed_ = false;
};

}  // namespace fabricscope
