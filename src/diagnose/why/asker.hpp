// Writes selectors, and puts a round of queries to Prometheus side by side.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "clients/prometheus.hpp"
#include "diagnose/list_text.hpp"
#include "diagnose/natural_order.hpp"
#include "diagnose/why/signals.hpp"

namespace fabricscope::diagnose::why {

using Names = std::set<std::string, NaturalOrder>;
using Matchers = std::vector<std::string>;
using prometheus_client::Point;

std::string is(std::string_view label, std::string_view value);
// With no names it matches nothing. `tail` is a pattern that may follow each.
std::string is_one_of(std::string_view label, const Names& names, std::string_view tail = "");
std::string selector(std::string_view metric, const Matchers& matchers);
std::string selector(const Source& source, Matchers matchers);
// Each combination of `labels` that the metric had at some time in the range.
std::string seen(std::string_view labels, std::string_view metric, const Matchers& matchers,
                 const std::string& range);

struct Row {
  Labels labels;
  double value = 0;
  std::vector<Point> points{};

  const std::string& operator[](std::string_view name) const { return label_of(labels, name); }
};

struct Query {
  std::string about;  // for a warning
  std::string text;   // where it is empty, nothing is asked
  prometheus_client::Shape shape = prometheus_client::Shape::instant;
  std::vector<Row> rows{};
};

class Asker {
 public:
  explicit Asker(const prometheus_client::Server& server) : server_(server) {}

  // Prometheus's present. Later queries are put at `end`.
  Result<double> now();
  void look_at(double end) { end_ = end; }

  // What is refused or partial leaves a gap. It is an error only if nothing at all is answered.
  Result<void> ask(const std::vector<Query*>& round);

  size_t count() const { return count_; }
  std::vector<std::string> gaps() const;

 private:
  const prometheus_client::Server& server_;
  double end_ = 0;
  size_t count_ = 0;
  std::map<std::string, Names> gaps_;  // what each error has cost
};

}  // namespace fabricscope::diagnose::why
