// The flight recorder, and the evidence, recordings and peaks that are made from it.
#include <catch2/catch.hpp>

#include <algorithm>
#include <numeric>
#include <set>

#include "busy_node.hpp"
#include "cli/observe.hpp"
#include "collectors/catalog.hpp"
#include "collectors/rdma/metrics.hpp"
#include "collectors/rdma/rdma.hpp"
#include "collectors/sflow/sflow.hpp"
#include "core/registry.hpp"
#include "diagnose/peaks.hpp"
#include "diagnose/recording.hpp"
#include "fixture.hpp"

namespace fabricscope::test::recorder_test {
namespace {

using diagnose::Evidence;
using diagnose::Observation;

constexpr Metric kErrors = counter("errors_total", {"port"}, "");
constexpr Metric kLight = gauge("light", {"port"}, "");
constexpr const Metric& kBytes = rdma::metric("fabric_rdma_transmit_bytes_total");

// One source that delivers to a registry, every 5 s unless told otherwise.
struct Recorder {
  Recorder() { registry.expect({{key, "mlx5_0"}}, 15s); }

  void pass(const std::function<void(Batch&)>& fill, Duration after = 5s, Duration took = 0s) {
    time.advance(after);
    Delivery delivery{.started = now(), .took = took};
    fill(delivery.batch);
    time.advance(took);
    registry.accept(key, delivery);
    registry.publish();
    peaks.follow(*registry.snapshot(), 60s);
  }

  void count(const Metric& metric, std::initializer_list<Value> values) {
    for (const Value& value : values) pass([&](Batch& batch) { batch.add(metric, {"1"}, value); });
  }

  void limit(const Option& option, std::string_view value) {
    REQUIRE(settings.set(option, value));
    registry.history().configure(settings);
  }

  Instant now() const { return time.clock().now(); }
  Evidence evidence(Duration window = 10min) const {
    return diagnose::evidence_of(registry.history(), *registry.snapshot(), window);
  }
  Observation only(Duration window = 10min) const {
    const Evidence found = evidence(window);
    REQUIRE(found.observations.size() == 1);
    return found.observations.front();
  }
  diagnose::Recording recording(Duration window = 10min) const {
    return diagnose::recording_of(registry.history(), *registry.snapshot(), window);
  }
  Series peak_series() const {
    Batch batch;
    peaks.describe(batch);
    return series_of(batch);
  }

  const SourceKey key{"rdma", "0000:18:00.0"};
  ManualClock time;
  Settings settings;
  Registry registry{time.clock(), [](bool, const std::string&) {}};
  diagnose::Peaks peaks;
};

uint64_t count_of(const Value& value) {
  return std::get<uint64_t>(value.number);
}

TEST_CASE("every reading comes back exactly, however series come, go and change places") {
  using Reading = std::tuple<const Metric*, std::string, Instant, decltype(Value::number)>;
  std::mt19937_64 random(1);
  const std::vector<Value> odd_values{0U, UINT64_MAX, uint64_t{1} << 63U, -1.5, 1e300, 5e-324, 7};
  std::vector<int> ports(40);
  std::iota(ports.begin(), ports.end(), 0);
  std::map<int, Value> values;

  Recorder recorder;
  std::vector<Reading> written;
  for (int pass = 0; pass < 100; ++pass) {
    if (pass % 7 == 0) std::ranges::shuffle(ports, random);
    recorder.pass([&](Batch& batch) {
      for (const int port : ports) {
        if (pass % 31 == 30 || (pass % 3 == 0 && random() % 4 == 0)) continue;
        Value& value = values.try_emplace(port, 0U).first->second;
        if (random() % 3 == 0) value = random();
        if (random() % 9 == 0) value = odd_values[random() % odd_values.size()];
        const Metric& metric = port % 2 == 0 ? kErrors : kLight;
        batch.add(metric, {port < 2 ? "" : std::to_string(port / 2)}, value);
        written.emplace_back(&metric, batch.labels(batch.samples().back()), recorder.now(),
                             value.number);
      }
    });
  }

  std::vector<Reading> read;
  std::set<size_t> numbers;
  recorder.registry.history().replay(
      Instant::min(), [](const Metric&) { return true; },
      [&](const History::Series& series, const Value& value, const Moment& moment) {
        read.emplace_back(&series.metric, series.labels, moment.earliest, value.number);
        numbers.insert(series.number);
      });
  std::ranges::sort(written);
  std::ranges::sort(read);
  CHECK((read == written));
  CHECK(numbers.size() == ports.size());
}

TEST_CASE("ten busy minutes of 8 adapters at one second fit in 8 MiB") {
  ManualClock time;
  History history(time.clock());
  BusyNode node;
  size_t series = 0;
  for (int second = 0; second <= 600; ++second) {
    time.advance(1s);
    series = 0;
    node.pass(time.clock().now(), 1s, [&](const SourceKey& key, std::shared_ptr<Batch> batch) {
      series += batch->samples().size();
      history.record(key, std::move(batch), time.clock().now(), 3ms);
    });
    history.forget_expired();
  }
  CHECK(series == 3000);
  CHECK(history.evicted_passes() == 0);
  CHECK(history.bytes() <= 8U << 20U);
  CHECK(history.bytes() > size_t{600} * 1000 * 2);  // the noise itself takes that much
}

TEST_CASE("past its bound the recorder drops the oldest passes, and counts them") {
  Recorder recorder;
  recorder.limit(kRecorderBytes, "65536");
  std::mt19937_64 random(1);
  size_t most_bytes = 0;
  for (unsigned pass = 1; pass <= 100; ++pass) {
    recorder.pass([&](Batch& batch) {
      batch.add(kErrors, {"1"}, pass);
      for (int port = 0; port < 150; ++port) batch.add(kLight, {std::to_string(port)}, random());
    });
    most_bytes = std::max(most_bytes, recorder.registry.history().bytes());
  }
  CHECK(most_bytes <= 65536);
  const Evidence evidence = recorder.evidence();
  const Observation& passes = evidence.named("errors_total").front();
  CHECK(count_of(passes.last) == 100);
  CHECK(passes.rise > 25);
  CHECK(count_of(passes.first) == recorder.registry.history().evicted_passes() + 1);
  CHECK(count_of(passes.first) > 1);
  CHECK(seconds(evidence.window) == passes.rise * 5);
}

TEST_CASE("a source that floods the recorder loses only its own past") {
  Recorder recorder;
  recorder.limit(kRecorderBytes, "65536");
  recorder.count(kErrors, {1U, 2U, 3U});
  for (int pass = 0; pass < 3; ++pass) {
    auto flood = std::make_shared<Batch>();
    for (int i = 0; i < 3000; ++i) flood->add(kLight, {fmt::format("{}-{}", pass, i)}, 1);
    recorder.registry.history().record({"sflow", "node"}, flood, recorder.now());
  }
  CHECK(recorder.registry.history().evicted_passes() == 2);
  CHECK(recorder.evidence().named("errors_total").front().rise == 2);
}

TEST_CASE("the recorder keeps its retention, and then lets go of a source that has gone") {
  Recorder recorder;
  const auto hour = [&] {
    for (unsigned pass = 0; pass < 720; ++pass) recorder.count(kErrors, {pass * 1000});
    return recorder.registry.history().bytes();
  };
  hour();
  CHECK(hour() < 12'000);
  CHECK(recorder.evidence().window == 10min);
  CHECK(recorder.registry.history().evicted_passes() == 0);

  recorder.registry.expect({}, 15s);
  recorder.time.advance(9min);
  recorder.registry.publish();
  CHECK(!recorder.only().current);
  CHECK(recorder.evidence(1min).observations.empty());
  recorder.time.advance(2min);
  recorder.registry.publish();
  CHECK(recorder.registry.history().bytes() == 0);
}

TEST_CASE("evidence is the change within its window, to the last bit of a count") {
  constexpr uint64_t kHuge = UINT64_MAX - 1000;
  Recorder recorder;
  recorder.count(kErrors, {0U, kHuge, kHuge + 1, kHuge + 11, kHuge + 12});
  const Observation seen = recorder.only(15s);
  CHECK(count_of(seen.first) == kHuge);
  CHECK(count_of(seen.last) == kHuge + 12);
  CHECK(seen.rise == 12);
  CHECK(seen.span == 15s);
  CHECK(seen.peak_per_second == 2);
  // A window shorter than the interval still has two passes.
  recorder.time.advance(3s);
  recorder.registry.publish();
  CHECK(recorder.only(1s).rise == 1);
}

TEST_CASE("a reset neither undoes a rise nor makes a peak") {
  Recorder recorder;
  recorder.count(kErrors, {1000U, 1010U, 900U, 905U});
  const Observation seen = recorder.only();
  CHECK(seen.resets == 1);
  CHECK(seen.rise == 10 + 900 + 5);
  CHECK(seen.peak_per_second == 2);
}

TEST_CASE("a gauge that came back to where it was shows where it has been") {
  Recorder recorder;
  recorder.count(kLight, {4, 4, 1, 6, 4});
  const Observation seen = recorder.only();
  CHECK(std::tuple(seen.least, seen.most, seen.changes) == std::tuple(1.0, 6.0, 3U));
}

TEST_CASE("the series of a stuck source end, and go on when it answers again") {
  Recorder recorder;
  recorder.count(kErrors, {10U, 15U});
  for (int second = 0; second < 15; ++second) {
    recorder.time.advance(1s);
    recorder.registry.publish();
  }
  CHECK(recorder.evidence().sources.at(0).state == State::stuck);
  CHECK(!recorder.only().current);
  recorder.count(kErrors, {35U});
  CHECK(recorder.only().current);
  CHECK(recorder.only().rise == 25);
  CHECK(recorder.only().peak_per_second == 1);
}

TEST_CASE("a pass that was slow to read makes no false peak") {
  Recorder recorder;
  const auto bytes = [&](Batch& batch, Duration wait) {
    const auto at = static_cast<uint64_t>((recorder.now() + wait).time_since_epoch() / 1s);
    batch.add(kBytes, {"mlx5_0", "1"}, 100 * at);
  };
  for (const Duration wait : {0s, 0s, 9s, 0s}) {
    recorder.pass([&](Batch& batch) { bytes(batch, wait); }, 5s, wait);
  }
  CHECK(recorder.only().peak_per_second == 100);
  CHECK(recorder.peak_series().at(
            R"(fabric_peak_transmit_bytes_per_second{device="mlx5_0",port="1"})") == 100);
}

TEST_CASE("a counter that is served from a cache has the rate of its readings") {
  Recorder recorder;
  Instant read_at;
  uint64_t value = 0;
  for (unsigned pass = 0; pass < 23; ++pass) {
    recorder.pass([&](Batch& batch) {
      if (pass % 6 == 0) std::tie(read_at, value) = std::pair(recorder.now(), pass * 500);
      as_read_at(read_at, batch, [&] { batch.add(kBytes, {"mlx5_0", "1"}, value); });
    });
  }
  for (const Duration window : {30s, 45s, 600s}) {
    CHECK(recorder.only(window).per_second() == 100);
    CHECK(recorder.only(window).peak_per_second == 100);
  }
  CHECK(
      !recorder.only(10s).per_second());  // it was not read in that time, which is not a rate of 0
  CHECK(recorder.recording().series.at(0).points.size() == 4);
  CHECK(recorder.peak_series().at(
            R"(fabric_peak_transmit_bytes_per_second{device="mlx5_0",port="1"})") == 100);
}

TEST_CASE("a virtual function that is read every 30 s has its true rate, and no peak gauge") {
  Node node;
  node.tree.add_pci_device("mlx5_0", "0000:18:00.0");
  node.tree.add_pci_device("mlx5_1", "0000:18:00.2", "0000:18:00.0");
  const auto send = [&](int packets) {
    for (const std::string device : {"mlx5_0", "mlx5_1"}) {
      node.tree.write("class/infiniband/" + device + "/ports/1",
                      {{"counters/port_xmit_data", std::to_string(packets)}});
    }
  };
  send(0);
  const auto collector = rdma::kType.sources(node.context()).front().open();

  Recorder recorder;
  for (int pass = 0; pass < 20; ++pass) {
    send(pass * 125);  // in words of four bytes
    recorder.pass([&](Batch& batch) {
      REQUIRE(collector->collect({node.settings, node.inventory, recorder.time.clock()}, batch));
    });
  }
  const Evidence evidence = recorder.evidence(60s);
  REQUIRE(evidence.named(kBytes.name).size() == 2);
  for (const Observation& seen : evidence.named(kBytes.name)) {
    CHECK(seen.per_second() == 100);
    CHECK(seen.peak_per_second == 100);
  }
  CHECK(recorder.peak_series() ==
        Series{{"fabric_peak_window_seconds", 60},
               {R"(fabric_peak_transmit_bytes_per_second{device="mlx5_0",port="1"})", 100}});
}

TEST_CASE("a peak adds up its counters, and stands for its window") {
  Recorder recorder;
  const auto peak_after = [&](unsigned sent, unsigned handled) {
    recorder.pass([&](Batch& batch) {
      batch.add(rdma::metric("fabric_rdma_cnp_sent_total"), {"mlx5_0", "1"}, sent);
      batch.add(rdma::metric("fabric_rdma_cnp_handled_total"), {"mlx5_0", "1"}, handled);
    });
    const Series series = recorder.peak_series();
    const auto found = series.find(R"(fabric_peak_cnps_per_second{device="mlx5_0",port="1"})");
    return found != series.end() ? found->second : -1;
  };
  CHECK(peak_after(7000, 7000) == -1);
  CHECK(peak_after(7400, 7100) == 100);
  CHECK(peak_after(7450, 7100) == 100);
  for (int pass = 0; pass < 11; ++pass) CHECK(peak_after(7450, 7100) == 100);
  CHECK(peak_after(7450, 7100) == 10);
  CHECK(peak_after(0, 0) == 0);
}

TEST_CASE("a recording keeps both ends of a flat stretch, at their wall-clock times") {
  Recorder recorder;
  recorder.count(kErrors, {1U, 1U, 1U, 1U, 2U, 3U, 3U, 3U});
  std::vector<std::pair<double, uint64_t>> points;
  const diagnose::Recording recording = recorder.recording();
  for (const auto& [time, value] : recording.series.at(0).points) {
    points.emplace_back(seconds(recorder.time.clock().wall() - time), count_of(value));
  }
  CHECK(points == decltype(points){{35, 1}, {20, 1}, {15, 2}, {10, 3}, {0, 3}});
  CHECK(!recording.truncated);
}

TEST_CASE("a recording that would be too large keeps its newest part, and says so") {
  Recorder recorder;
  for (unsigned pass = 1; pass <= 110; ++pass) {
    recorder.pass([&](Batch& batch) {
      for (int port = 0; port < 1000; ++port) batch.add(kErrors, {std::to_string(port)}, pass);
    });
  }
  const diagnose::Recording recording = recorder.recording();
  CHECK(recording.truncated);
  REQUIRE(recording.series.size() == 1000);
  const auto& points = recording.series.back().points;
  CHECK((points.size() > 80 && points.size() <= 100));
  CHECK(count_of(points.back().value) == 110);
  CHECK(count_of(points.front().value) == 111 - points.size());
}

TEST_CASE("a command reads even a virtual function at both ends of its window") {
  Node node;
  node.tree.add_pci_device("mlx5_1", "0000:18:00.2", "0000:18:00.0");
  node.tree.write("class/infiniband/mlx5_1/ports/1", {{"counters/port_xmit_data", "1"}});
  node.set(kCollectors, "rdma");
  const auto collection = cli::observe(node.settings, {}, 1s);
  REQUIRE(collection);
  const Registry& registry = (*collection)->registry();
  const Evidence evidence = diagnose::evidence_of(registry.history(), *registry.snapshot(), 1h);
  CHECK(evidence.window >= 1s);
  REQUIRE(evidence.named(kBytes.name).size() == 1);
  CHECK(evidence.named(kBytes.name).front().per_second() == 0);
  CHECK(std::ranges::max(registry.snapshot()->sources, {}, &SourceState::passes).passes > 2);
}

TEST_CASE("a command leaves the file's ports and probes to the daemon, unless a flag asks") {
  Node node;
  const auto on_with = [&](const std::vector<cli::Override>& flags) {
    const auto collection = cli::observe(node.settings, flags, 10ms);
    REQUIRE(collection);
    std::set<std::string> on;
    for (const SourceState& source : (*collection)->registry().snapshot()->sources) {
      if (source.state != State::off) on.insert(source.collector);
    }
    return on;
  };
  node.set(kCollectors, "rdma,drops,flows");
  node.set(sflow::kListen, "127.0.0.1:0");
  CHECK(on_with({}) == std::set<std::string>{"rdma"});
  CHECK(on_with({{"--sflow-listen", "sflow.listen", "127.0.0.1:0"}}) ==
        std::set<std::string>{"rdma", "sflow"});
}

// As version 1 wrote them.
constexpr std::string_view kEvidence =
    R"({"version":1,"node":"gpu-7","boot_id":"b","taken":1798200572.969,"window_seconds":60,)"
    R"("settled":true,"sources":[
{"collector":"rdma","source":"mlx5_0","state":"stuck","problems":[)"
    R"({"reason":"timeout","message":"\"[[hung"}]}],"observations":[
{"name":"errors_total","labels":{"port":"a\\\"\n","lane":"\u00e9"},"first":18446744073709551614,)"
    R"("last":18446744073709551615,"span_seconds":59.5,"current":true,"rise":1,)"
    R"("peak_per_second":0.2,"resets":0},
{"name":"light","labels":{},"first":4.0,"last":-1e-07,"span_seconds":0,"current":false,)"
    R"("least":-1e-07,"most":4,"changes":1}]}
)";
constexpr std::string_view kRecording = R"({"node":"gpu-7","truncated":true,"series":[
{"name":"errors_total","labels":{"port":"1"},"points":[[1798200570.973,18446744073709551615],)"
                                        R"([1798200571.000,0.5]]}]}
)";

TEST_CASE("evidence and history of version 1 are read, and written back with nothing lost") {
  const Result<Evidence> evidence = diagnose::evidence_from_json(kEvidence);
  REQUIRE(evidence);
  CHECK(count_of(evidence->observations.at(0).last) == UINT64_MAX);
  CHECK(evidence->observations.at(0).label("port") == "a\\\"\n");
  CHECK(evidence->sources.at(0).problems.at(0).cause == Cause::timeout);
  const std::string today = R"({"version":2,"node":"gpu-7","boot_id":"b","timestamp_seconds")";
  CHECK(to_json(*evidence) == today + std::string(kEvidence.substr(kEvidence.find(":1798"))));

  const auto recording = diagnose::recording_from_json(kRecording);
  REQUIRE(recording);
  CHECK(to_json(*recording) == kRecording);
}

TEST_CASE("evidence that cannot be read is refused with the cause") {
  const auto [from, to, cause] = GENERATE(table<std::string, std::string, std::string>({
      {R"("version":1)", R"("version":3)", "it has version 3"},
      {R"("boot_id")", R"("boot")", "'boot_id' not found"},
      {R"("stuck")", R"("\u001b[2J")", "unknown word"},
      {"59.5", "-1", "not a time"},
      {R"("resets":0)", R"("resets":-1)", "is not whole"},
      {"4.0", R"("4")", "must be number"},
      {"1}]}", "1}", "end of input"},
      {"60", std::string(100'000, '['), "nested too deeply"},
  }));
  std::string text(kEvidence);
  text.replace(text.rfind(from), from.size(), to);
  const Result<Evidence> evidence = diagnose::evidence_from_json(text);
  REQUIRE(!evidence);
  CHECK_THAT(evidence.error().message, Catch::Contains(cause) && !Catch::Contains("\x1b"));
}

TEST_CASE("a label comes out of the recorder as it went in") {
  Recorder recorder;
  const std::string name = "a=\"b\",\\n\nc\\";
  recorder.pass([&](Batch& batch) { batch.add(kBytes, {name, "1"}, 1U); });
  CHECK(recorder.only().labels == diagnose::Labels{{"device", name}, {"port", "1"}});
}

}  // namespace
}  // namespace fabricscope::test::recorder_test
