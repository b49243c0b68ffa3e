// Eight adapters at full load with every collector on: 3,000 series, of which a third move on every
// pass, by amounts that do not repeat. For the recorder's test and its benchmark.
#pragma once

#include <random>

#include "core/history.hpp"
#include "fabricscope/read_at.hpp"

namespace fabricscope::test {

class BusyNode {
 public:
  static constexpr size_t kAdapters = 8;

  // A pass of each adapter, `interval` after its last.
  template <class Deliver>
  void pass(Instant now, Duration interval, const Deliver& deliver) {
    const bool reads_module = now - module_read_at_ >= 30s || passes_ == 0;
    if (reads_module) module_read_at_ = now;
    for (size_t index = 0; index < kAdapters; ++index) {
      auto batch = std::make_shared<Batch>();
      const std::string device = fmt::format("mlx5_{}", index);
      add_counters(adapters_.at(index), device, seconds(interval), *batch);
      add_module(adapters_.at(index), device, reads_module, *batch);
      // Every ten passes one peer goes and another comes.
      batch->add(kFlow, {device, fmt::format("10.1.0.{}", passes_ / 10), "trainer-7f9c6-worker-12"},
                 passes_ % 10 * 1'000'003);
      deliver(SourceKey{"rdma", device}, std::move(batch));
    }
    ++passes_;
  }

 private:
  static constexpr Metric kCount = counter("fabric_busy_total", {"device", "n"}, "");
  static constexpr Metric kLevel = gauge("fabric_busy_watts", {"device", "n"}, "");
  static constexpr Metric kFlow = counter("fabric_busy_flow_total", {"device", "peer", "pod"}, "");

  struct Kind {
    size_t series;
    double most_per_second;
  };
  static constexpr Kind kKinds[] = {
      {24, 50e9},  // bytes, at 400 Gb/s
      {24, 12e6},  // packets
      {40, 2e9},   // flows
      {12, 4e5},   // FEC corrections
      {26, 1e3},   // CNPs, marks and pause
      {188, 0},    // errors, states and identity
  };
  static constexpr size_t kLevels = 60;

  struct Adapter {
    std::vector<uint64_t> counts = std::vector<uint64_t>(names().size(), uint64_t{1} << 60U);
    std::array<double, kLevels> levels{};
  };

  static const std::vector<std::string>& names() {
    static const auto all = [] {
      std::vector<std::string> made;
      for (const Kind& kind : kKinds) {
        for (size_t i = 0; i < kind.series; ++i) made.push_back(std::to_string(made.size()));
      }
      return made;
    }();
    return all;
  }

  double share() { return std::uniform_real_distribution(0.5, 1.0)(random_); }

  void add_counters(Adapter& adapter, std::string_view device, double elapsed, Batch& batch) {
    size_t at = 0;
    for (const auto& [series, most] : kKinds) {
      for (size_t i = 0; i < series; ++i, ++at) {
        if (most > 0) adapter.counts[at] += static_cast<uint64_t>(most * elapsed * share());
        batch.add(kCount, {device, names()[at]}, adapter.counts[at]);
      }
    }
  }

  void add_module(Adapter& adapter, std::string_view device, bool reads, Batch& batch) {
    as_read_at(module_read_at_, batch, [&] {
      for (size_t i = 0; i < kLevels; ++i) {
        if (reads) adapter.levels.at(i) = 1e-3 * share();
        batch.add(kLevel, {device, names()[i]}, adapter.levels.at(i));
      }
    });
  }

  std::minstd_rand random_{7};
  std::array<Adapter, kAdapters> adapters_;
  Instant module_read_at_;
  uint64_t passes_ = 0;
};

}  // namespace fabricscope::test
