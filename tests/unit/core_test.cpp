// The ring, the registry and the scheduler. These also run under ThreadSanitizer.
#include <catch2/catch.hpp>

#include <future>
#include <semaphore>
#include <thread>

#include "core/registry.hpp"
#include "core/ring.hpp"
#include "core/scheduler.hpp"
#include "fixture.hpp"
#include "sys/events.hpp"

namespace fabricscope::test::core_test {
namespace {

constexpr Metric kPass = gauge("pass", {"index"}, "The number of the pass.");

Delivery delivery_of(uint64_t pass, size_t samples = 1) {
  Delivery delivery;
  for (size_t i = 0; i < samples; ++i) delivery.batch.add(kPass, {std::to_string(i)}, pass);
  return delivery;
}

struct Hub {
  Hub() { registry.expect({{key, "mlx5_0"}}, 15s); }

  SourceState publish() {
    registry.publish();
    return registry.snapshot()->sources.at(0);
  }

  const SourceKey key{"rdma", "0000:18:00.0"};
  ManualClock time;
  std::vector<std::string> log;
  Registry registry{time.clock(), [this](bool, const std::string& line) { log.push_back(line); }};
};

TEST_CASE("a full ring refuses the producer and an empty one the consumer") {
  Ring<int, 2> ring;
  CHECK(ring.oldest() == nullptr);
  for (const int value : {1, 2}) {
    *ring.vacant() = value;
    ring.push();
  }
  CHECK(ring.vacant() == nullptr);
  CHECK(*ring.oldest() == 1);
  ring.pop();
  CHECK(*ring.vacant() == 1);  // the slot keeps what it held, and so its memory
}

TEST_CASE("everything crosses the ring whole and in order") {
  constexpr int kCount = 20'000;
  Ring<std::vector<int>, 4> ring;
  const std::jthread producer([&] {
    for (int i = 0; i < kCount; ++i) {
      while (ring.vacant() == nullptr) std::this_thread::yield();
      ring.vacant()->assign(i % 7 + 1, i);
      ring.push();
    }
  });
  int intact = 0;
  for (int i = 0; i < kCount; ++i) {
    while (ring.oldest() == nullptr) std::this_thread::yield();
    intact += *ring.oldest() == std::vector(i % 7 + 1, i) ? 1 : 0;
    ring.pop();
  }
  CHECK(intact == kCount);
}

TEST_CASE("a reader never sees half a pass, nor an older one after a newer") {
  constexpr uint64_t kPasses = 2000;
  Hub hub;
  const auto count_faults = [&] {
    int faults = 0;
    for (double last = 0; last < kPasses; std::this_thread::yield()) {
      const auto snapshot = hub.registry.snapshot();
      if (snapshot->sources.empty() || !snapshot->sources[0].batch) continue;
      const auto samples = snapshot->sources[0].batch->samples();
      const double pass = samples.front().value.real();
      if (samples.size() != 20 || samples.back().value.real() != pass || pass < last) ++faults;
      last = pass;
    }
    return faults;
  };
  auto first = std::async(std::launch::async, count_faults);
  auto second = std::async(std::launch::async, count_faults);
  for (uint64_t pass = 1; pass <= kPasses; ++pass) {
    hub.registry.accept(hub.key, delivery_of(pass, 20));
    hub.registry.publish();
  }
  CHECK(first.get() + second.get() == 0);
}

TEST_CASE("a silent source's data expires, and comes back with the source") {
  Hub hub;
  hub.registry.accept(hub.key, delivery_of(1));
  for (int second = 0; second < 14; ++second) {
    hub.time.advance(1s);
    CHECK(hub.publish().batch);
  }

  hub.time.advance(1s);
  CHECK(hub.publish().state == State::stuck);
  CHECK(!hub.publish().batch);

  hub.registry.accept(hub.key, delivery_of(2));
  CHECK(hub.publish().state == State::up);
  CHECK(hub.log == std::vector<std::string>{
                       "rdma: mlx5_0: a read has not returned for 15s; the device may be hung",
                       "rdma: mlx5_0: works again"});
}

TEST_CASE("a pause of the whole process makes no source look stuck") {
  Hub hub;
  hub.registry.accept(hub.key, delivery_of(1));
  hub.time.advance(1h);
  CHECK(hub.publish().state == State::up);
}

TEST_CASE("a change of interval makes no source look stuck") {
  Hub hub;
  hub.time.advance(5s);
  hub.publish();
  hub.registry.expect({{hub.key, "mlx5_0"}}, 3s);
  CHECK(hub.publish().state == State::starting);
}

TEST_CASE("a problem is counted on every pass and logged once, even if it comes and goes") {
  Hub hub;
  Delivery troubled;
  troubled.batch.report({Cause::denied, "no"});
  troubled.batch.report({Cause::unsupported, "not here"});
  for (int i = 0; i < 3; ++i) {
    hub.registry.accept(hub.key, troubled);
    hub.registry.accept(hub.key, {});
  }
  CHECK(hub.publish().errors == 3);
  CHECK(hub.log == std::vector<std::string>{"rdma: mlx5_0: no", "rdma: mlx5_0: not here"});
}

TEST_CASE("only a fault makes fabric_collector_up 0") {
  const auto up_after = [](Result<void> outcome) {
    Hub hub;
    hub.registry.accept(hub.key, {.outcome = std::move(outcome)});
    hub.registry.publish();
    Batch batch;
    hub.registry.snapshot()->describe(batch);
    const Series series = series_of(batch);
    const auto up = series.find(R"(fabric_collector_up{collector="rdma",source="mlx5_0"})");
    return up == series.end() ? "absent" : std::to_string(static_cast<int>(up->second));
  };
  CHECK(up_after({}) == "1");
  CHECK(up_after(Error{Cause::denied}) == "0");
  CHECK(up_after(Error{Cause::unsupported}) == "absent");
}

class Scripted : public Collector {
 public:
  explicit Scripted(std::function<void()> step) : step_(std::move(step)) {}

  Result<void> collect(const Context& /*context*/, Batch& batch) override {
    step_();
    batch.add(kPass, {""}, ++passes_);
    return {};
  }

 private:
  std::function<void()> step_;
  uint64_t passes_ = 0;
};

// Real threads, at the shortest interval.
struct Workshop {
  Source source(const std::string& name, const std::function<void()>& step = [] {}) {
    return {name, name, [this, step] {
              ++opened;
              return std::make_unique<Scripted>(step);
            }};
  }

  void follow(std::vector<Source> sources) {
    World world{{}, std::make_shared<Inventory>()};
    REQUIRE(world.settings.set(kInterval, "10ms"));
    scheduler.follow({std::make_shared<World>(world), {{"test", std::move(sources)}}, 1h});
  }

  SourceState until(size_t index, const std::function<bool(const SourceState&)>& condition) {
    for (int turn = 0; turn < 30'000; ++turn) {
      scheduler.step();
      SourceState state = registry.snapshot()->sources.at(index);
      if (condition(state)) return state;
      std::this_thread::sleep_for(1ms);
    }
    throw std::runtime_error("it never happened");
  }

  int opened = 0;
  Registry registry{{}, [](bool, const std::string&) {}};
  Scheduler scheduler{registry, {}, [] {}};
};

TEST_CASE("a stuck worker holds up no other, and is not replaced when its device returns") {
  const auto gate = std::make_shared<std::promise<void>>();
  const auto entered = std::make_shared<std::counting_semaphore<>>(0);
  Workshop shop;
  const Source healthy = shop.source("healthy");
  const Source stuck = shop.source("stuck", [entered, opens = gate->get_future().share()] {
    entered->release();
    opens.wait();
  });
  shop.follow({healthy, stuck});
  entered->acquire();
  for (int i = 0; i < 5; ++i) {
    shop.follow({healthy});
    shop.follow({healthy, stuck});
  }
  shop.until(0, [](const SourceState& state) { return state.passes >= 5; });
  CHECK(shop.opened == 2);

  gate->set_value();
  shop.until(1, [](const SourceState& state) { return state.state == State::up; });
  CHECK(shop.opened == 3);
}

TEST_CASE("passes that find the ring full are counted as dropped") {
  Workshop shop;
  shop.follow({shop.source("eager")});
  const SourceState state = shop.until(0, [](const SourceState& now) {
    std::this_thread::sleep_for(50ms);
    return now.dropped > 0;
  });
  CHECK(state.batch->samples()[0].value.real() == static_cast<double>(state.passes));
}

TEST_CASE("a collector that listens is woken between its passes, and a defect there is reported") {
  struct Listener : Collector {
    Result<void> collect(const Context& /*context*/, Batch& batch) override {
      batch.add(kPass, {""}, wakes);
      bell.ring();
      return {};
    }
    int descriptor() const override { return bell.descriptor(); }
    void wake(const Context& /*context*/) override {
      if (++wakes > 3) throw std::out_of_range("oops");
      bell.clear();
    }

    sys::Bell bell = *sys::Bell::open();
    uint64_t wakes = 0;
  };
  Workshop shop;
  shop.follow({{"ear", "ear", [] { return std::make_unique<Listener>(); }}});
  const SourceState state = shop.until(0, [](const SourceState& now) { return now.errors > 0; });
  CHECK(state.batch->samples()[0].value.real() >= 4);
  CHECK(state.batch->samples()[0].value.real() <= static_cast<double>(state.passes));
}

TEST_CASE("a source that found nothing for want of descriptors has failed") {
  struct Searcher : Collector {
    explicit Searcher(Error met) : obstacle(std::move(met)) {}
    Result<void> collect(const Context& /*context*/, Batch& batch) override {
      batch.report(obstacle);
      return failure(Cause::unsupported, "there is no port");
    }
    Error obstacle;
  };
  const auto state_after = [](const Error& obstacle) {
    Workshop shop;
    shop.follow({{"one", "one", [obstacle] { return std::make_unique<Searcher>(obstacle); }}});
    return shop.until(0, [](const SourceState& now) { return now.passes > 0; });
  };
  const SourceState starved = state_after(system_failure(EMFILE));
  CHECK(starved.state == State::failed);
  CHECK(starved.reason.value_or(Error()).message == "too many open files");
  CHECK(state_after(system_failure(ENOENT)).state == State::unsupported);
}

TEST_CASE("history that is read while it is written and evicted has whole passes in order") {
  Hub hub;
  Settings settings;
  REQUIRE(settings.set(kRecorderBytes, "65536"));
  History& history = hub.registry.history();
  history.configure(settings);

  constexpr size_t kSeries = 100;
  std::atomic<bool> done = false;
  const std::jthread writer([&] {
    for (uint64_t pass = 1; pass <= 500; ++pass) {
      hub.time.advance(1s);
      Delivery delivery = delivery_of(pass, kSeries);
      delivery.started = hub.time.clock().now();
      hub.registry.accept(hub.key, delivery);
    }
    done = true;
  });
  size_t faults = 0;
  for (bool last = false; !last;) {
    last = done;
    size_t told = 0;
    double newest = 0;
    history.replay(
        Instant::min(), [](const Metric&) { return true; },
        [&](const History::Series& series, const Value& value, const Moment&) {
          if (told == 0) newest = value.real();
          const auto [age, number] = std::pair(told / kSeries, told % kSeries);
          faults += series.number != number || value.real() != newest - static_cast<double>(age);
          ++told;
        });
    faults += told % kSeries;
  }
  CHECK(faults == 0);
  CHECK(history.evicted_passes() > 0);
}

TEST_CASE("a collector that throws fails its pass and nothing else") {
  Workshop shop;
  shop.follow({shop.source("buggy", [] { throw std::out_of_range("oops"); })});
  const SourceState state = shop.until(0, [](const SourceState& now) { return now.passes >= 2; });
  CHECK(state.state == State::failed);
  CHECK(state.reason->message == "internal error: oops");
}

}  // namespace
}  // namespace fabricscope::test::core_test
