#include "diagnose/why/asker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <thread>

namespace fabricscope::diagnose::why {
namespace {

namespace client = prometheus_client;

constexpr size_t kSideBySide = 6;  // of the 20 that Prometheus takes at once by default
constexpr size_t kMostRows = 500'000;

Result<void> answer(const client::Server& server, double time, Query& query) {
  const WallTime at(std::chrono::milliseconds(std::llround(time * 1000)));
  const auto keep = [&](const client::Sample& sample) {
    if (query.rows.size() >= kMostRows) return;
    if (sample.points.empty() && !std::isfinite(sample.value)) return;
    Row& row = query.rows.emplace_back();
    row = {{sample.labels.begin(), sample.labels.end()}, sample.value, sample.points};
    std::erase_if(row.points, [](Point point) { return !std::isfinite(point.value + point.time); });
  };
  TRY(client::for_each_sample(server, query.text, at, keep, query.shape));
  if (query.rows.size() < kMostRows) return {};
  return failure(Cause::limit, "{}: the answer has over {} series", server.url, kMostRows);
}

}  // namespace

std::string is(std::string_view label, std::string_view value) {
  return fmt::format("{}={}", label, client::quote(value));
}

std::string is_one_of(std::string_view label, const Names& names, std::string_view tail) {
  if (names.empty()) return fmt::format(R"({0}="", {0}!="")", label);
  if (names.size() == 1 && tail.empty()) return is(label, *names.begin());
  std::vector<std::string> patterns;
  for (const std::string& name : names) {
    const std::string quoted = client::quote_for_regex(name);
    patterns.push_back(quoted.substr(1, quoted.size() - 2).append(tail));
  }
  return fmt::format(R"({}=~"{}")", label, fmt::join(patterns, "|"));
}

std::string selector(std::string_view metric, const Matchers& matchers) {
  if (matchers.empty()) return std::string(metric);
  return fmt::format("{}{{{}}}", metric, fmt::join(matchers, ", "));
}

std::string selector(const Source& source, Matchers matchers) {
  for (const auto& [label, value] : source.match) matchers.push_back(is(label, value));
  return selector(source.metric, matchers);
}

std::string seen(std::string_view labels, std::string_view metric, const Matchers& matchers,
                 const std::string& range) {
  return fmt::format("group by ({}) (last_over_time({}{}))", labels, selector(metric, matchers),
                     range);
}

Result<double> Asker::now() {
  ++count_;
  return client::clock_of(server_);
}

Result<void> Asker::ask(const std::vector<Query*>& round) {
  std::vector<Query*> queries = round;
  std::erase_if(queries, [](const Query* query) { return query->text.empty(); });
  count_ += queries.size();
  std::vector<Result<void>> outcomes(queries.size());
  {
    std::atomic<size_t> next = 0;
    std::vector<std::jthread> threads(std::min(kSideBySide, queries.size()));
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (size_t i = next++; i < queries.size(); i = next++) {
          outcomes[i] = answer(server_, end_, *queries[i]);
        }
      });
    }
  }
  bool any_is_answered = queries.empty();
  for (size_t i = 0; i < queries.size(); ++i) {
    any_is_answered |= outcomes[i] || outcomes[i].error().code == ENODATA;
    if (!outcomes[i]) gaps_[outcomes[i].error().message].insert(queries[i]->about);
  }
  return any_is_answered ? Result<void>() : outcomes.front();
}

std::vector<std::string> Asker::gaps() const {
  std::vector<std::string> gaps;
  gaps.reserve(gaps_.size());
  for (const auto& [error, lost] : gaps_) {
    gaps.push_back(fmt::format("Data is missing on {}: {}", some_of(lost), error));
  }
  return gaps;
}

}  // namespace fabricscope::diagnose::why
