// What needs no driver. The requests themselves go through a real kernel in tests/lab/test_link.py.
#include "collectors/link/link.hpp"

#include <catch2/catch.hpp>

#include <cerrno>

#include "collectors/link/metrics.hpp"
#include "collectors/link/port_cache.hpp"
#include "collectors/link/statistic_map.hpp"
#include "fabricscope/text.hpp"
#include "fixture.hpp"
#include "sys/guarded_buffer.hpp"

namespace fabricscope::link::link_test {
namespace {

using Catch::Contains;
using test::Series;
using Table = std::vector<std::pair<std::string, uint64_t>>;

// Keyed as name or name/label, without the prefix that all have.
Series mapped(const Table& table, const StatisticMap::Choice& choice = {}) {
  std::vector<std::string_view> names;
  std::vector<uint64_t> values;
  for (const auto& [name, value] : table) {
    names.push_back(name);
    values.push_back(value);
  }
  Readings readings;
  StatisticMap(names, choice).read(values, readings);
  Series series;
  for (const auto& [metric, value, labels] : readings) {
    const std::string key = fmt::format("{}{}{}", metric->name.substr(sizeof "fabric_link"),
                                        labels[0].empty() ? "" : "/", labels[0]);
    if (!series.emplace(key, value.real()).second) FAIL("read twice: " << key);
  }
  return series;
}

Table capture(const std::string& file) {
  const auto text = sys::read_file("../shared/data/" + file, 1 << 20);
  REQUIRE(text);
  Table table;
  for (const std::string_view line : split(*text, '\n')) {
    const size_t colon = line.rfind(':');
    const auto value = parse_count(trim(line.substr(colon + 1)));
    if (value) table.emplace_back(line.substr(0, colon), *value);
  }
  REQUIRE_FALSE(table.empty());
  return table;
}

TEST_CASE("every vendor's pause time has one name, in seconds") {
  const char* name =
      GENERATE("rx_prio3_pause_duration", "pfc_pri3_rx_duration_us", "rx_pripause_3_1us_count");
  CHECK(mapped({{name, 2'500'000}}) == Series{{"pfc_received_seconds_total/3", 2.5}});
}

TEST_CASE("statistics that are parts of one meaning add up") {
  CHECK(mapped({{"tx_priority_3_xon.nic", 4}, {"tx_priority_3_xoff.nic", 5}}) ==
        Series{{"pfc_sent_total/3", 9}});
  CHECK(mapped({{"rx_prio0_buf_discard", 1}, {"rx_prio3_cong_discard", 2}}) ==
        Series{{"host_discards_total", 3}});
}

TEST_CASE("a lane's errors have another name than the port's, and lanes count from 1") {
  CHECK(mapped({{"rx_corrected_bits_phy", 9}, {"rx_err_lane_0_phy", 9}}) ==
        Series{{"fec_bit_errors_total", 9}, {"lane_fec_bit_errors_total/1", 9}});
}

TEST_CASE("what only looks like a common name has none") {
  CHECK(mapped({{"rx_bits", 1},
                {"rx_discard_packets_cos3", 1},
                {"rx_prio8_bytes", 1},
                {"rx_prio3_bytes_x", 1},
                {"rx_bytes", 1},
                {"", 1}})
            .empty());
}

TEST_CASE("bnxt_en's bytes are the port's, and those of its priorities, which repeat, are unused") {
  CHECK(mapped({{"rx_pfc_ena_frames_pri0", 1},
                {"rx_bytes", 70},
                {"tx_bytes", 80},
                {"rx_bytes_pri0", 70},
                {"rx_bytes_pri1", 70},
                {"tx_bytes_pri0", 80},
                {"tx_bytes_pri1", 80}}) == Series{{"pfc_received_total/0", 1},
                                                  {"receive_bytes_total", 70},
                                                  {"transmit_bytes_total", 80}});
}

TEST_CASE("a statistic of all ones is not counted, so it has no series") {
  CHECK(mapped({{"rx_crc_errors_phy", UINT64_MAX},
                {"link_xon_rx.nic", UINT64_MAX},
                {"link_xoff_rx.nic", 1}})
            .empty());
}

TEST_CASE("per-queue statistics are exported only on request, and nothing twice") {
  const Table table = {{"rx0_packets", 1}, {"rx_bytes_phy", 2}, {"outbound_pci_stalled_rd", 3}};
  CHECK(mapped(table) == Series{{"receive_bytes_total", 2}});
  CHECK(mapped(table, {{"*"}}) == Series{{"vendor_statistic_total/rx0_packets", 1},
                                         {"receive_bytes_total", 2},
                                         {"vendor_level/outbound_pci_stalled_rd", 3}});
}

TEST_CASE("names that repeat or would collide keep their own values") {
  const Table table = {{"drops#2", 1}, {"drops", 2},        {"drops", 3},       {"a\xff", 4},
                       {"a\xfe", 5},   {"rx_bytes_phy", 6}, {"rx_bytes_phy", 7}};
  CHECK(mapped(table, {{"*"}}) == Series{{"vendor_statistic_total/drops#2", 1},
                                         {"vendor_statistic_total/drops", 2},
                                         {"vendor_statistic_total/drops#3", 3},
                                         {"vendor_statistic_total/a\\xff", 4},
                                         {"vendor_statistic_total/a\\xfe", 5},
                                         {"receive_bytes_total", 6},
                                         {"vendor_statistic_total/rx_bytes_phy#2", 7}});
}

TEST_CASE("statistics on request are bounded, and crowd out no common one") {
  Table table(5000, {"rx_queue", 1});
  table.emplace_back("rx_crc_errors_phy", 7);
  const Series series = mapped(table, {{"*"}});
  CHECK(series.size() == 4096 + 1);
  CHECK(series.at("crc_errors_total") == 7);
}

TEST_CASE("an IPoIB netdev has its physical layer's counters and none of Ethernet's") {
  CHECK(mapped({{"rx_corrected_bits_phy", 9}, {"rx_crc_errors_phy", 0}, {"rx_prio0_bytes", 0}},
               {.infiniband = true}) == Series{{"fec_bit_errors_total", 9}});
}

TEST_CASE("the captures of mlx5, bnxt_en, ice and ionic map to the common names", "[.shared]") {
  const Series mlx5 = mapped(capture("ethtool-stats/mlx5_core.txt"));
  CHECK(mlx5.at("receive_bytes_total") == 2202570777997);
  CHECK(mlx5.at("priority_transmit_bytes_total/0") == 2662454044895);
  const Series bnxt = mapped(capture("ethtool-stats/bnxt_en.txt"));
  CHECK(bnxt.at("receive_bytes_total") == 577687185962088);
  CHECK(bnxt.at("transmit_bytes_total") == 770394433789550);
  CHECK(bnxt.at("receive_discards_total") == 49337);
  CHECK(bnxt.at("queue_discards_total") == 655430134);
  const Series ice = mapped(capture("ethtool-stats/ice.txt"));
  CHECK(ice.at("transmit_bytes_total") == 74057390445);
  CHECK(ice.at("receive_packets_total") == 3 + 12117610 + 32);  // its histogram of sizes
  const Series ionic = mapped(capture("amd-nic/ethtool_S_enp132s0.txt"));
  CHECK(ionic.at("receive_bytes_total") == 75542062581996);
  CHECK(ionic.at("transmit_packets_total") == 95668494684);

  // The manual's table. Netlink has the blocks of mlx5 and ice, and mlx5's capture has PFC off.
  const std::pair<std::vector<std::string>, std::string_view> rows[] = {
      {{"receive_bytes_total", "transmit_bytes_total", "receive_packets_total",
        "transmit_packets_total", "crc_errors_total", "pause_received_total", "pause_sent_total",
        "receive_discards_total", "transmit_discards_total"},
       "yyyy"},
      {{"fec_bit_errors_total", "symbol_errors_total"}, "yynn"},
      {{"fec_corrected_blocks_total", "fec_uncorrectable_blocks_total"}, "nynn"},
      {{"pfc_received_total/3", "pfc_sent_total/3"}, "nyyn"},
      {{"pfc_received_total", "pfc_sent_total"}, "nnny"},
      {{"pfc_received_seconds_total/3", "pfc_sent_seconds_total/3"}, "nyny"},
      {{"priority_receive_bytes_total/3", "priority_transmit_bytes_total/3"}, "ynnn"},
  };
  for (const auto& [names, expected] : rows) {
    for (const std::string& name : names) {
      std::string found;
      for (const Series* series : {&mlx5, &bnxt, &ice, &ionic})
        found += series->contains(name) ? 'y' : 'n';
      CAPTURE(name);
      CHECK(found == expected);
    }
  }
}

TEST_CASE("other drivers' captures get no common name that means something else", "[.shared]") {
  const char* driver =
      GENERATE("be2net", "bnx2", "bnx2x", "e1000e", "ena", "fsl_dpaa2_eth", "i40e", "i40e-v2.3.2k",
               "iavf", "r8169", "sfc", "tg3", "virtio_net", "vmxnet3");
  Series series = mapped(capture(fmt::format("ethtool-stats/{}.txt", driver)));
  // Several spell these as bnxt_en does, and mean the same.
  series.erase("pause_received_total");
  series.erase("pause_sent_total");
  CAPTURE(driver, series);
  CHECK(series.empty());
}

TEST_CASE("the line rate is that of IEEE 802.3's lanes") {
  CHECK(line_rate(25e9, 1, "baser") == 25.78125e9);
  CHECK(line_rate(100e9, 4, "rs") == 4 * 25.78125e9);
  CHECK(line_rate(100e9, 2, "rs") == 2 * 53.125e9);
  CHECK(line_rate(50e9, {}, "llrs") == 53.125e9);
  CHECK(line_rate(400e9, {}, "") == 4 * 106.25e9);
}

TEST_CASE("the kernel cannot write past a guarded buffer") {
  sys::GuardedBuffer buffer;
  const auto bytes = *buffer.reserve(100);
  const auto zeros = (*sys::Directory::open("/dev")).file("zero");
  CHECK(read(zeros->get(), bytes.data(), bytes.size() + 1) == std::ssize(bytes));
  CHECK(read(zeros->get(), bytes.data() + bytes.size(), 1) == -1);
  CHECK(errno == EFAULT);
}

TEST_CASE("the link collector asks nothing about a captured tree, and says so once") {
  test::Node node;
  node.tree.write("class/net/lo", {{"ifindex", "1"}});
  node.set(kIncludeNetdevs, "lo");
  const auto pass = node.pass(*kType.sources(node.context()).front().open());
  CHECK(pass.outcome.error().cause == Cause::unsupported);
  CHECK(pass.series.empty());
  CHECK(pass.problems.empty());
}

// A 400 Gb/s port whose answers are set by hand.
struct ScriptedPort {
  void answer(Topic topic, Readings& readings) const {
    if (topic == Topic::state) {
      readings.add(metric("fabric_link_up"), up);
      readings.add(metric("fabric_link_carrier_changes_total"), carrier_changes);
    } else if (topic == Topic::modes) {
      readings.add(metric("fabric_link_speed_bytes_per_second"), 50e9);
    } else if (topic == Topic::statistics) {
      readings.add(metric("fabric_link_fec_bit_errors_total"), errors);
      readings.add(metric("fabric_link_crc_errors_total"), 1);
      readings.add(metric("fabric_link_fec_bit_times_total"), counted_bits);
    } else if (topic == Topic::fec) {
      readings.add(metric("fabric_link_fec_info"), 1, {fec, "auto"});
    } else if (topic == Topic::standard_statistics) {
      readings.add(metric("fabric_link_crc_errors_total"), 2);
    }
  }

  // Asks about the first `topics` only, as when the budget runs out.
  void pass(size_t topics = kTopics.size()) {
    time.advance(5s);
    const Pace pace{time.clock(), 5s, 30s, 250ms};
    for (size_t number = 0; number < topics; ++number) {
      const auto topic = static_cast<Topic>(number);
      cache.refresh(topic, netdev, pace, [&](Readings& readings) -> Result<void> {
        ++asked[topic];
        if (topic == slow) time.advance(1s);
        if (refusals.contains(topic)) return system_failure(refusals[topic]);
        answer(topic, readings);
        return {};
      });
    }
    Batch batch;
    cache.publish(netdev, pace, batch);
    series = test::series_of(batch);
    problems = test::problems_of(batch);
  }

  void passes(int count, uint64_t errors_each = 0) {
    for (int done = 0; done < count; ++done) {
      errors += errors_each;
      pass();
    }
  }

  std::optional<double> value(std::string_view name) const {
    const auto found = series.find(fmt::format(R"(fabric_link_{}{{netdev="rail0"}})", name));
    return found == series.end() ? std::nullopt : std::optional(found->second);
  }

  bool up = true;
  uint64_t carrier_changes = 1;
  uint64_t errors = 1'000'000;
  std::optional<uint64_t> counted_bits;
  std::string fec = "rs";
  std::map<Topic, int> refusals;
  std::optional<Topic> slow;

  Netdev netdev{{"rail0", 7}};
  test::ManualClock time;
  PortCache cache;
  std::map<Topic, int> asked;
  Series series;
  TextList problems;
};

TEST_CASE_METHOD(ScriptedPort, "counters are read on every pass, and settings seldom") {
  passes(12);
  CHECK(asked[Topic::state] == 12);
  CHECK(asked[Topic::statistics] == 12);
  CHECK(asked[Topic::modes] == 2);
  CHECK(asked[Topic::standard_statistics] == 2);  // it adds nothing to the driver's own
  CHECK(value("speed_bytes_per_second") == 50e9);
}

TEST_CASE_METHOD(ScriptedPort, "the speed from before a flap is not served after it") {
  pass();
  carrier_changes += 2;
  pass(1);
  CHECK_FALSE(value("speed_bytes_per_second"));
  CHECK(value("crc_errors_total") == 1);
  pass();
  CHECK(asked[Topic::modes] == 2);
}

TEST_CASE_METHOD(ScriptedPort,
                 "a counter that cannot be read again is served for three intervals") {
  pass();
  for (int missed = 0; missed < 3; ++missed) pass(0);
  CHECK(value("crc_errors_total") == 1);
  pass(0);
  CHECK_FALSE(value("crc_errors_total"));
  CHECK_FALSE(value("up"));
  CHECK(value("speed_bytes_per_second"));
}

TEST_CASE_METHOD(ScriptedPort, "a counter whose source fails does not jump to another source") {
  pass();
  refusals[Topic::statistics] = EIO;
  pass();
  CHECK_FALSE(value("crc_errors_total"));
  CHECK(value("up") == 1);
  CHECK(problems == TextList{"rail0: statistics: input/output error"});
}

TEST_CASE_METHOD(ScriptedPort, "what a driver lacks takes one line, and is seldom asked again") {
  refusals = {{Topic::statistics, EOPNOTSUPP}, {Topic::dcb, EOPNOTSUPP}};
  passes(100);
  CHECK(problems == TextList{"rail0: the driver does not answer requests for statistics, dcb"});
  CHECK(asked[Topic::dcb] < 10);
  CHECK(value("crc_errors_total") == 2);
}

TEST_CASE_METHOD(ScriptedPort, "a slow request is made less often, and the others are not") {
  slow = Topic::statistics;
  passes(100);
  CHECK(asked[Topic::statistics] < 10);
  CHECK(asked[Topic::state] == 100);
  CHECK_THAT(problems.at(0), Contains("rail0: statistics: one request took longer"));
}

TEST_CASE_METHOD(ScriptedPort, "an IPoIB netdev is asked nothing about Ethernet") {
  netdev.infiniband = true;
  passes(2, 2125);
  CHECK(asked ==
        std::map<Topic, int>{{Topic::state, 2}, {Topic::modes, 1}, {Topic::statistics, 2}});
  CHECK(value("pre_fec_error_ratio") == Approx(1e-9));
}

TEST_CASE_METHOD(ScriptedPort, "the bit error rate is errors over line rate times seconds") {
  pass();
  CHECK(value("fec_bit_times_total") == 0);
  CHECK_FALSE(value("pre_fec_error_ratio"));
  passes(2, 2'125'000);
  CHECK(value("fec_bit_times_total") == 425e9 * 10);
  CHECK(value("pre_fec_error_ratio") == Approx(1e-6));

  SECTION("and forgets what is over a minute old") {
    passes(12, 2125);
    CHECK(value("pre_fec_error_ratio") == Approx(1e-9));
  }
  SECTION("and starts again when the driver's counter does") {
    errors = 0;
    pass();
    CHECK_FALSE(value("pre_fec_error_ratio"));
  }
  SECTION("and leaves out the time that the link is down, and its training") {
    up = false;
    passes(10);
    CHECK_FALSE(value("fec_bit_times_total"));
    up = true;
    passes(1, 1'000'000'000);
    passes(1, 2125);
    CHECK(value("fec_bit_times_total") == 425e9 * 15);
    CHECK(value("pre_fec_error_ratio") == Approx(1e-9));
  }
}

TEST_CASE_METHOD(ScriptedPort, "an adapter's own count of bits is the denominator") {
  counted_bits = 12345;
  passes(2);
  CHECK(value("fec_bit_times_total") == 12345);
}

TEST_CASE_METHOD(ScriptedPort,
                 "a link without FEC has no bit error rate, rather than a perfect one") {
  fec = "off";
  passes(3);
  CHECK_FALSE(value("fec_bit_times_total"));
  CHECK_FALSE(value("pre_fec_error_ratio"));
}

}  // namespace
}  // namespace fabricscope::link::link_test
