// What one request said about one port, kept until the request is made again.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "fabricscope/batch.hpp"

namespace fabricscope::link {

struct Reading {
  using Labels = std::array<std::string, 2>;  // those after device, port and netdev

  const Metric* metric;
  Value value;
  Labels labels;

  bool is_counter() const { return metric->type == Metric::Type::counter; }
};

class Readings {
 public:
  void add(const Metric& metric, Value value, Reading::Labels labels = {}) {
    readings_.push_back({&metric, value, std::move(labels)});
  }
  template <class T>
  void add(const Metric& metric, const std::optional<T>& value, Reading::Labels labels = {}) {
    if (value) add(metric, Value(*value), std::move(labels));
  }

  // Something to tell the operator that spoils none of the readings.
  void remark(Error remark) { remarks_.push_back(std::move(remark)); }
  const std::vector<Error>& remarks() const { return remarks_; }

  const Reading* find(const Metric& metric) const {
    const auto found = std::ranges::find(readings_, &metric, &Reading::metric);
    return found == readings_.end() ? nullptr : &*found;
  }
  auto begin() const { return readings_.begin(); }
  auto end() const { return readings_.end(); }

  void clear() {
    readings_.clear();
    remarks_.clear();
  }

 private:
  std::vector<Reading> readings_;
  std::vector<Error> remarks_;
};

}  // namespace fabricscope::link
