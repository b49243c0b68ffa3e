#include "serve/exposition.hpp"

#include <catch2/catch.hpp>
#include <prometheus/check_names.h>
#include <prometheus/histogram.h>
#include <prometheus/text_serializer.h>

#include <random>
#include <set>

#include "collectors/catalog.hpp"
#include "collectors/rdma/node_exporter.hpp"
#include "core/metrics.hpp"
#include "fabricscope/text.hpp"
#include "serve/api.hpp"
#include "serve/negotiation.hpp"

namespace fabricscope::test::exposition_test {
namespace {

using serve::Format;

constexpr Metric kBytes = counter("a_bytes_total", {"device", "port"}, "Bytes.");
constexpr Metric kLevel = gauge("b_level", {}, "A level.");

std::string render(std::initializer_list<const Batch*> batches,
                   Format format = Format::prometheus) {
  return serve::render({batches.begin(), batches.size()}, format);
}

// Two programs may spell one number differently, so each is spelled again the same way.
std::vector<std::string> normalised(std::string_view page) {
  std::vector<std::string> lines;
  for (const std::string_view line : split(page, '\n')) {
    const size_t space = line.rfind(' ');
    lines.push_back(line.starts_with('#')
                        ? std::string(line)
                        : fmt::format("{} {:.15g}", line.substr(0, space),
                                      parse_real(line.substr(space + 1)).value()));
  }
  return lines;
}

TEST_CASE("the page is what prometheus-cpp makes of the same samples") {
  std::mt19937_64 random(GENERATE(range(0U, 20U)));
  constexpr std::string_view kPieces[] = {"a", "\"", "\\", "\n", "{",
                                          "}", ",",  "=",  " ",  "\xC3\xA9"};
  Batch batch;
  prometheus::MetricFamily family{"a_bytes_total", "Bytes.", prometheus::MetricType::Counter};
  for (int port = 0; port < 50; ++port) {
    std::string device = "d";
    for (uint64_t n = random() % 8; n > 0; --n) device += kPieces[random() % std::size(kPieces)];
    const uint64_t count = random() >> (16 + random() % 48);
    const Value value =
        port % 2 == 0 ? Value(count) : Value(static_cast<double>(count % 100'000) / 64);
    batch.add(kBytes, {device, std::to_string(port)}, value);

    prometheus::ClientMetric& theirs = family.metric.emplace_back();
    theirs.label = {{"device", device}, {"port", std::to_string(port)}};
    theirs.counter.value = value.real();
  }
  CHECK(normalised(render({&batch})) ==
        normalised(prometheus::TextSerializer().Serialize({family})));
}

TEST_CASE("a histogram is what prometheus-cpp makes of the same observations, in both formats") {
  static constexpr double kBounds[] = {0.5, 64, 16'777'216};
  static constexpr Metric kSizes = histogram("c_bytes", {"device"}, kBounds, "Sizes.");
  Batch batch;
  prometheus::MetricFamily family{"c_bytes", "Sizes.", prometheus::MetricType::Histogram};
  for (const std::string_view device : {"", "a\"b"}) {
    prometheus::Histogram theirs({std::begin(kBounds), std::end(kBounds)});
    for (const double size : {0.25, 64.0, 3.0, 1e9}) theirs.Observe(size);
    family.metric.push_back(theirs.Collect());
    if (!device.empty()) family.metric.back().label = {{"device", std::string(device)}};
    batch.add_histogram(kSizes, {&device, 1}, std::array<uint64_t, 4>{1, 2, 0, 1}, 1e9 + 67.25);
  }
  // prometheus-cpp writes the count and the sum first, and Prometheus's own clients last.
  CHECK_THAT(normalised(render({&batch})),
             Catch::UnorderedEquals(normalised(prometheus::TextSerializer().Serialize({family}))));
  CHECK(render({&batch}, Format::open_metrics) == render({&batch}) + "# EOF\n");
  CHECK_THROWS(batch.add(kSizes, {"x"}, 1));
  CHECK_THROWS(batch.add_histogram(kLevel, {}, std::array<uint64_t, 1>{}, 0));
}

TEST_CASE("records come back by type, and reach the API as JSON whatever their text") {
  struct Drop : Record {
    std::vector<Field> fields() const override {
      return {{"port", "a\"\x1B\xFF"}, {"peer", ""}, {"bytes", UINT64_MAX}, {"share", 0.5}};
    }
  };
  struct Other : Record {
    std::vector<Field> fields() const override { return {{"known", true}}; }
  };
  const auto batch = std::make_shared<Batch>();
  batch->add(std::make_shared<Drop>());
  batch->add(std::make_shared<Other>());
  CHECK(batch->records<Drop>().size() == 1);

  const Snapshot snapshot{"n1", {{"drops", "node", State::up, {}, batch}}};
  CHECK(!serve::render_records(snapshot, "drop"));
  CHECK(serve::render_records(snapshot, "drops").value() ==
        R"({"node":"n1","sources":[{"collector":"drops","source":"node","state":"up",)"
        R"("problems":[]}],"records":[
{"port":"a\"\u001b\ufffd","peer":null,"bytes":18446744073709551615,"share":0.5},
{"known":true}]}
)");
}

TEST_CASE("families stay together across batches, and a repeated series is written once") {
  Batch first;
  first.add(kLevel, {}, -0.25);
  first.add(kBytes, {"x", "1"}, UINT64_MAX);
  Batch second;
  second.add(kBytes, {"x", "1"}, 2U);
  second.add(kBytes, {"y", ""}, 3U);

  CHECK(render({&first, &second}) == R"(# HELP a_bytes_total Bytes.
# TYPE a_bytes_total counter
a_bytes_total{device="x",port="1"} 18446744073709551615
a_bytes_total{device="y"} 3
# HELP b_level A level.
# TYPE b_level gauge
b_level -0.25
)");
}

TEST_CASE("OpenMetrics names a counter's family without _total, and ends in EOF") {
  Batch batch;
  batch.add(kBytes, {"x", ""}, 1U);
  CHECK(render({&batch}, Format::open_metrics) ==
        "# HELP a_bytes Bytes.\n# TYPE a_bytes counter\na_bytes_total{device=\"x\"} 1\n# EOF\n");
}

TEST_CASE("the client's weights decide the format and the encoding") {
  CHECK(serve::preferred_format("application/openmetrics-text;version=1.0.0;q=0.5,"
                                "text/plain;version=0.0.4;q=0.3,*/*;q=0.2") ==
        Format::open_metrics);
  CHECK(serve::preferred_format("application/openmetrics-text; q=0.2, text/plain") ==
        Format::prometheus);
  CHECK(serve::preferred_format("*/*") == Format::prometheus);
  CHECK(serve::accepts_gzip("deflate, GZIP"));
  CHECK(!serve::accepts_gzip("gzip;q=0"));
}

TEST_CASE("every declared metric is valid in both formats, and no two share a family") {
  std::vector<std::span<const Metric>> tables{own::kMetrics, rdma::node_exporter::kMetrics};
  for (const CollectorType* type : catalog()) tables.push_back(type->metrics);
  std::set<std::string_view> families;
  for (const auto table : tables) {
    for (const Metric& metric : table) {
      INFO(metric.name);
      CHECK(prometheus::CheckMetricName(std::string(metric.name)));
      CHECK(metric.help.find_first_of("\\\"\n|") == metric.help.npos);
      for (const auto label : metric.labels) CHECK(prometheus::CheckLabelName(std::string(label)));
      CHECK(families.insert(metric.name.substr(0, metric.name.rfind("_total"))).second);
    }
  }
}

}  // namespace
}  // namespace fabricscope::test::exposition_test
