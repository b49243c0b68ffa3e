#include "collectors/optics/optics.hpp"

#include <catch2/catch.hpp>

#include <cerrno>

#include "collectors/optics/reader.hpp"
#include "collectors/optics/samples.hpp"
#include "eeprom_images.hpp"
#include "fixture.hpp"
#include "formats/eeprom/dump.hpp"

namespace fabricscope::test::optics_test {
namespace {

using Catch::Contains;
using eeprom::Range;

// A reader, and a cage whose module can change between any two of its requests.
struct Bench {
  explicit Bench(Image image) : module(std::move(image)) {}

  Result<optics::Reading> read() {
    requests.clear();
    now += 30s;
    return reader.read([this](const Range& range) { return fetch(range); }, now, 30s);
  }

  Result<std::vector<uint8_t>> fetch(const Range& range) {
    if (requests.size() == swap_after) module = successor;
    requests.push_back(range);
    const size_t offset = linear_offset(range);
    if (offset >= module.bytes.size()) return system_failure(module.bytes.empty() ? EIO : EINVAL);
    std::string bytes = module.bytes.substr(offset, range.length);
    // ice_get_module_eeprom, in Linux 6.12.
    if (as_ice && range.page.number != 0 && bytes.size() > 8 && (bytes[2] & 4) != 0) {
      std::fill(bytes.begin() + 8, bytes.end(), 0);
    }
    return std::vector<uint8_t>(bytes.begin(), bytes.end());
  }

  Image module;
  Image successor;
  bool as_ice = false;
  std::optional<size_t> swap_after;
  std::vector<Range> requests;
  optics::ModuleReader reader;
  Instant now;
};

Series series_from(const eeprom::Module& module) {
  Batch batch;
  optics::add_module(module, {"mlx5_0", "1", "rail0"}, batch);
  Series series = series_of(batch);
  CHECK(series.size() == batch.samples().size());
  return series;
}

Series series_from(const Image& image) {
  return series_from(*decode_module(*eeprom::read_dump(image.bytes)));
}

std::string key(std::string_view name, std::string_view more = {}) {
  return fmt::format(R"(fabric_optics_{}{{device="mlx5_0",port="1",netdev="rail0"{}}})", name,
                     more);
}

TEST_CASE("a module's series are in base units, with its thresholds once") {
  const Series series = series_from(osfp_with_vdm());
  CHECK(series.at(key("info",
                      R"(,vendor="ACME",part_number="OSFP-2DR4",revision="C2",serial="O0001",)"
                      R"(firmware="3.14",standard="CMIS",form_factor="OSFP",media="optical",)"
                      R"(interface="2x400GBASE-DR4")")) == 1);
  CHECK(series.at(key("module_state", R"(,state="ready")")) == 1);
  CHECK(series.at(key("lane_state", R"(,lane="8",state="activated")")) == 1);
  CHECK(series.at(key("receive_power_watts", R"(,lane="8")")) == 0.8e-3);
  CHECK(series.at(key("bias_amperes", R"(,lane="1")")) == 0.08);
  CHECK(series.at(key("receive_power_threshold_watts", R"(,level="low_alarm")")) == 1e-5);
  CHECK(series.at(key("receive_margin_decibels")) == Approx(10));
  CHECK(series.at(key("pre_fec_error_ratio", R"(,side="media",lane="5")")) == 5e-11);
  CHECK(series.at(key("receive_snr_decibels", R"(,lane="2")")) == 21.5);
  CHECK(series_from(osfp()).size() <= 70);
}

TEST_CASE("darkness is 0 W, and nonsense thresholds are reported instead of exported") {
  const Image image = qsfp28().words(34, {0}).words(at(3, 176), {500, 34000, 0, 0});
  Batch batch;
  optics::add_module(*decode_module(*eeprom::read_dump(image.bytes)), {"mlx5_0", "1", "rail0"},
                     batch);
  const Series series = series_of(batch);
  CHECK(series.at(key("receive_power_watts", R"(,lane="1")")) == 0);
  CHECK(!series.contains(key("receive_power_threshold_watts", R"(,level="low_alarm")")));
  CHECK(!series.contains(key("receive_margin_decibels")));
  CHECK(problems_of(batch) ==
        std::vector<std::string>{
            "rail0: the thresholds for receive power are out of order; they are ignored"});
}

TEST_CASE("the bytes that the reader asks for give the same series as a whole dump") {
  const Image image = GENERATE(sfp(), qsfp28(), osfp(), osfp_with_vdm(), qsfp28().put(147, {0xA0}));
  Bench bench(image);
  CHECK(series_from(bench.read()->module) == series_from(image));
  CHECK(series_from(bench.read()->module) == series_from(image));
}

TEST_CASE("a module costs the requests that the manual lists") {
  const auto [image, first, later] =
      GENERATE(table<Image, size_t, size_t>({{sfp(), 7, 3},
                                             {qsfp28(), 12, 3},
                                             {osfp(), 12, 6},
                                             {osfp_with_vdm(), 17, 8},
                                             {osfp().put(2, {0x80}), 6, 2}}));
  Bench bench(image);
  REQUIRE(bench.read());
  CHECK(bench.requests.size() == first);
  REQUIRE(bench.read());
  CHECK(bench.requests.size() == later);
}

TEST_CASE("a module that is swapped after any request is never mixed with its successor") {
  const Image twin = osfp()
                         .put(166, "O0002")
                         .words(14, {20 * 256})
                         .words(at(0x11, 186), {9})
                         .words(at(2, 194), {150})
                         .put(at(1, 160), {0x0F});
  const auto [before, after] = GENERATE_COPY(table<Image, Image>(
      {{osfp(), twin}, {osfp(), qsfp28()}, {qsfp28(), osfp()}, {sfp(), qsfp28()}}));
  const bool known = GENERATE(false, true);
  for (size_t requests = 0; requests < 14; ++requests) {
    CAPTURE(known, requests);
    Bench bench(before);
    if (known) REQUIRE(bench.read());
    bench.successor = after;
    bench.swap_after = requests;
    if (const auto reading = bench.read()) {
      CHECK(series_from(reading->module) == series_from(bench.module));
    } else {
      CHECK_THAT(reading.error().message, Contains("while it was being read"));
    }
    bench.module = after;
    CHECK(series_from(bench.read()->module) == series_from(after));
  }
}

TEST_CASE("a module that is pulled after any request gives a reason, and is not asked on and on") {
  const Image empty = GENERATE(Image{}, Image{std::string(at(0x30, 128), '\xFF')});
  for (size_t requests = 0; requests < 12; ++requests) {
    CAPTURE(requests);
    Bench bench(osfp());
    bench.successor = empty;
    bench.swap_after = requests;
    const auto reading = bench.read();
    REQUIRE(!reading);
    CHECK_THAT(reading.error().message,
               Contains("cage is empty") || Contains("being read") || Contains("blank"));
    if (empty.bytes.empty()) CHECK(bench.requests.size() <= requests + 2);
  }
}

TEST_CASE("a page that the driver refuses is named, asked for ever less, and used once it comes") {
  Bench bench({osfp().bytes.substr(0, 640)});
  int asked = 0;
  for (int pass = 0; pass < 20; ++pass) {
    const auto reading = bench.read();
    CHECK(reading->module.temperature_celsius == 55);
    CHECK(reading->module.lanes.empty());
    CHECK_THAT(reading->gaps.at(0).message, Contains("does not read page 11h"));
    asked +=
        static_cast<int>(std::ranges::count(bench.requests, eeprom::PageId{0x11}, &Range::page));
  }
  CHECK(asked <= 6);

  bench.module = osfp();
  bench.now += Backoff::kLongest;
  const auto reading = bench.read();
  CHECK(reading->module.lanes.size() == 8);
  CHECK(reading->gaps.empty());
}

TEST_CASE("thresholds come whole through ice, which takes their third byte for the flat bit") {
  Bench bench(qsfp28().words(at(3, 130), {-10 * 256}));  // 0xF6, with bit 2
  bench.as_ice = true;
  const auto thresholds = bench.read()->module.thresholds;
  CHECK(thresholds.temperature.low_alarm == -10);
  CHECK(thresholds.rx_power.low_alarm == 5e-5);
  CHECK(thresholds.tx_power.low_alarm == 7e-5);
}

TEST_CASE("a CMIS module behind ionic, which logs each request, is asked ever less") {
  const Image image = GENERATE(osfp(), osfp().put(2, {0x80}));
  Bench bench({image.bytes.substr(0, 256)});
  for (const Duration rest : {1min, 2min, 4min, 8min, 10min, 10min}) {
    CHECK(bench.read()->rest == rest);
  }
  bench.module = osfp().put(166, "O0002");
  CHECK(bench.read()->rest == 0s);
}

TEST_CASE("ice's refusal of a CMIS module is not called an empty cage outright") {
  const auto reading = optics::ModuleReader().read(
      [](const Range&) -> Result<std::vector<uint8_t>> { return system_failure(EINVAL); }, {}, 30s);
  CHECK_THAT(reading.error().message, Contains("or the driver cannot read this kind"));
}

TEST_CASE("a placeholder for a low alarm gives no margin, and a reason that is no fault") {
  const Image image = qsfp28().words(at(3, 178), {1});
  Batch batch;
  optics::add_module(*decode_module(*eeprom::read_dump(image.bytes)), {"mlx5_0", "1", "rail0"},
                     batch);
  CHECK(!series_of(batch).contains(key("receive_margin_decibels")));
  CHECK(series_of(batch).contains(key("transmit_margin_decibels")));
  CHECK_THAT(problems_of(batch).at(0), Contains("low alarm for receive power is a placeholder"));
  CHECK(batch.problems().front().cause == Cause::unsupported);
}

TEST_CASE("pages that were read before a module was ready are read again") {
  Bench bench(qsfp28().put(2, {0x01}).words(at(3, 178), {0}));
  REQUIRE(bench.read());
  bench.module = qsfp28();
  CHECK(bench.read()->module.thresholds.rx_power.low_alarm == 5e-5);
}

TEST_CASE("no driver is asked about a captured sysfs") {
  Node node;
  const Pass pass = node.pass(*optics::kType.sources(node.context()).at(0).open());
  REQUIRE(!pass.outcome);
  CHECK(pass.outcome.error().cause == Cause::unsupported);
  CHECK(pass.series.empty());
}

}  // namespace
}  // namespace fabricscope::test::optics_test
