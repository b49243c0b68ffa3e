// Runs the link collector on real netdevs and prints, as JSON, what a steady pass costs.
// link_pass.py makes the netdevs and reads the result.
//
// usage: bench-link-pass PASSES NETDEV_PATTERN STATISTIC_PATTERNS
#include <sys/resource.h>

#include <cstdio>
#include <exception>
#include <map>

#include "collectors/link/link.hpp"
#include "collectors/link/metrics.hpp"
#include "fabricscope/text.hpp"
#include "inventory/netdevs.hpp"

namespace fabricscope {
namespace {

using Totals = std::map<std::string, double>;

double milliseconds(const timeval& time) {
  return static_cast<double>(time.tv_sec) * 1e3 + static_cast<double>(time.tv_usec) / 1e3;
}

Totals totals_after(const Batch& batch) {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  Totals totals = {{"user_ms", milliseconds(usage.ru_utime)},
                   {"system_ms", milliseconds(usage.ru_stime)}};
  for (const Sample& sample : batch.samples()) {
    if (sample.metric != &link::metric("fabric_link_requests_total")) continue;
    totals["request:" + batch.label(sample, "request")] = sample.value.real();
  }
  return totals;
}

Result<void> measure(uint64_t passes, std::string_view netdevs, std::string_view statistics) {
  Settings settings;
  TRY(settings.set(kIncludeNetdevs, netdevs));
  TRY(settings.set(link::kStatistics, statistics));
  const Inventory inventory{"/sys", {}};

  // The passes follow each other at once, but the collector sees its default interval go by.
  Instant now = Instant(1h);
  const Clock clock{[&] { return now; }};
  const Context context{settings, inventory, clock};
  const auto collector = link::kType.sources(context).front().open();
  Batch batch;
  const auto pass = [&] {
    now += settings.get(kInterval);
    batch.clear();
    return collector->collect(context, batch);
  };

  TRY(pass());
  Totals before = totals_after(batch);
  for (uint64_t done = 0; done < passes; ++done) TRY(pass());
  const Totals after = totals_after(batch);

  fmt::print(R"({{"series": {})", batch.samples().size());
  for (const auto& [name, total] : after) {
    fmt::print(R"(, "{}": {})", name, (total - before[name]) / static_cast<double>(passes));
  }
  fmt::print("}}\n");
  return {};
}

}  // namespace
}  // namespace fabricscope

int main(int count, char** words) try {
  const auto passes = count == 4 ? fabricscope::parse_count(words[1]) : std::nullopt;
  if (passes.value_or(0) == 0) {
    std::fputs("usage: bench-link-pass PASSES NETDEV_PATTERN STATISTIC_PATTERNS\n", stderr);
    return 2;
  }
  const auto outcome = fabricscope::measure(*passes, words[2], words[3]);
  if (!outcome) fmt::print(stderr, "bench-link-pass: {}\n", outcome.error().message);
  return outcome ? 0 : 1;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
