#include "collectors/rdma/rdma.hpp"

#include <catch2/catch.hpp>

#include <filesystem>

#include "collectors/adapters.hpp"
#include "collectors/rdma/port_reader.hpp"
#include "fixture.hpp"

namespace fabricscope::test::rdma_test {
namespace {

constexpr const char* kPort = "class/infiniband/mlx5_0/ports/1";

std::string on_port(std::string_view metric, std::string_view device = "mlx5_0") {
  return fmt::format(R"(fabric_rdma_{}{{device="{}",port="1"}})", metric, device);
}

std::string on_file(std::string_view metric, std::string_view file) {
  return fmt::format(R"(fabric_rdma_{}{{device="mlx5_0",port="1",counter="{}"}})", metric, file);
}

std::string reads_of(std::string_view kind) {
  return fmt::format(R"(fabric_rdma_reads_total{{source="mlx5_0",kind="{}"}})", kind);
}

// One adapter and the collector of its thread.
struct Adapter : Node {
  Adapter() {
    tree.add_pci_device("mlx5_0", "0000:18:00.0");
    collector = rdma::kType.sources(context()).front().open();
  }

  Pass read() { return pass(*collector); }
  Pass read(Tree::Files files) {
    tree.write(kPort, files);
    return read();
  }

  std::unique_ptr<Collector> collector;
};

TEST_CASE("data counters are multiplied by four at any width, and byte counters are not") {
  const char* rate = GENERATE("25 Gb/sec (1X EDR)", "200 Gb/sec (2X NDR)", "120 Gb/sec (12X QDR)");
  const Pass pass = Adapter().read(
      {{"rate", rate}, {"counters/port_xmit_data", "1000"}, {"hw_counters/rx_bytes", "1000"}});
  CHECK(pass.series.at(on_port("transmit_bytes_total")) == 4000);
  CHECK(pass.series.at(on_port("receive_bytes_total")) == 1000);
}

TEST_CASE("rates are read as the kernel prints them") {
  CHECK(rdma::parse_rate("2.5 Gb/sec (1X SDR)")->bytes_per_second == 312'500'000);
  CHECK(rdma::parse_rate("10 Gb/sec (4X)")->lanes == 4);
  CHECK(!rdma::parse_rate("100 Gb/sec")->lanes);
  CHECK(!rdma::parse_rate("fast"));
}

TEST_CASE("every vendor's congestion notifications have one name") {
  const std::string file =
      GENERATE("np_cnp_sent", "tx_cnp_pkts", "np_cnp_pkts", "cnpSent", "tx_rdma_cnp_pkts");
  const Pass pass = Adapter().read({{"hw_counters/" + file, "7"}});
  CHECK(pass.series.at(on_port("cnp_sent_total")) == 7);
  CHECK(!pass.series.contains(on_file("vendor_counter_total", file)));
}

TEST_CASE("bytes that irdma counts by IP version are added, and are absent if a part is") {
  Adapter adapter;
  const Pass both =
      adapter.read({{"hw_counters/ip4OutOctets", "30"}, {"hw_counters/ip6OutOctets", "12"}});
  CHECK(both.series.at(on_port("transmit_bytes_total")) == 42);
  SECTION("unreadable") {
    adapter.tree.write(kPort, {{"hw_counters/ip6OutOctets", ""}});
  }
  SECTION("gone") {
    adapter.tree.remove(std::string(kPort) + "/hw_counters/ip6OutOctets");
    std::filesystem::last_write_time(adapter.tree.path(kPort) + "/hw_counters", {});
  }
  SECTION("filtered out") {
    adapter.set(rdma::kExcludeCounters, "ip6*");
  }
  CHECK(!adapter.read().series.contains(on_port("transmit_bytes_total")));
}

TEST_CASE("of two files with one meaning, one is exported and the other is not read") {
  const Pass pass =
      Adapter().read({{"hw_counters/tx_bytes", "40"}, {"counters/port_xmit_data", "9"}});
  CHECK(pass.series.at(on_port("transmit_bytes_total")) == 40);
  CHECK(pass.series.at(reads_of("counters")) == 0);
}

TEST_CASE("mlx4's wide counter takes over where the narrow one has stuck") {
  const Pass pass = Adapter().read({{"counters/port_rcv_packets", "4294967295"},
                                    {"counters_ext/port_rcv_packets_64", "5000000000"}});
  CHECK(pass.series.at(on_port("receive_packets_total")) == 5e9);
  CHECK(!pass.series.contains(on_file("counter_saturated", "port_rcv_packets")));
}

TEST_CASE("a device's own counters have no port, and never repeat its ports'") {
  Adapter adapter;
  adapter.tree.write(
      "class/infiniband/mlx5_0/hw_counters",
      {{"rq_num_oos", "5"}, {"rq_num_lle", "7"}, {"sent_cnps", "3"}, {"submitted_cmds", "8"}});
  const Series series =
      adapter.read({{"hw_counters/rq_num_oos", "5"}, {"hw_counters/rq_num_lle", "7"}}).series;
  CHECK(series.at(R"(fabric_rdma_cnp_sent_total{device="mlx5_0"})") == 3);
  CHECK(series.at(
            R"(fabric_rdma_vendor_counter_total{device="mlx5_0",counter="submitted_cmds"})") == 8);
  CHECK(series.at(on_port("out_of_sequence_total")) == 5);
  CHECK(series.at(on_file("vendor_counter_total", "rq_num_lle")) == 7);
  CHECK(!series.contains(
      R"(fabric_rdma_vendor_counter_total{device="mlx5_0",counter="rq_num_lle"})"));
  CHECK(!series.contains(R"(fabric_rdma_out_of_sequence_total{device="mlx5_0"})"));
}

TEST_CASE("an unknown counter and a near relative appear under their own names") {
  const std::string file = GENERATE("brand_new", "SwLinkUp,32", "RNR sent", "rx_drops");
  const Pass pass = Adapter().read({{"hw_counters/" + file, "3"}});
  CHECK(pass.series.at(on_file("vendor_counter_total", file)) == 3);
}

TEST_CASE("a level is not called a counter, and a setting is not exported") {
  const Pass pass = Adapter().read({{"hw_counters/active_qps", "4"},
                                    {"hw_counters/watermark_mrs", "9"},
                                    {"hw_counters/lifespan", "10"}});
  CHECK(pass.series.at(on_file("vendor_value", "active_qps")) == 4);
  CHECK(pass.series.at(on_file("vendor_value", "watermark_mrs")) == 9);
  for (const auto& [key, value] : pass.series) {
    CHECK(key.find("vendor_counter_total") == key.npos);
    CHECK(key.find("lifespan") == key.npos);
  }
}

TEST_CASE("a counter stuck at its maximum is reported as saturated") {
  const auto [file, most] =
      GENERATE(table<std::string, uint64_t>({{"local_link_integrity_errors", 15},
                                             {"link_downed", 255},
                                             {"symbol_error", 65535},
                                             {"port_xmit_wait", 4294967295},
                                             {"port_xmit_data", 4294967295}}));
  Adapter adapter;
  Series below = adapter.read({{"counters/" + file, std::to_string(most - 1)}}).series;
  CHECK(below[on_file("counter_saturated", file)] == 0);
  const Pass at = adapter.read({{"counters/" + file, std::to_string(most)}});
  CHECK(at.series.at(on_file("counter_saturated", file)) == 1);
}

TEST_CASE("a 32-bit wrap is carried, and a reset stays a reset") {
  Adapter adapter;
  const auto after = [&](const char* queue_counter, const char* packets) {
    return adapter
        .read({{"hw_counters/out_of_sequence", queue_counter},
               {"counters/port_rcv_packets", packets}})
        .series.at(on_port("out_of_sequence_total"));
  };
  after("4294967290", "100");

  SECTION("a wrap, twice") {
    CHECK(after("5", "200") == 4294967301);
    CHECK(after("4294967295", "300") == 8589934591);
    CHECK(after("0", "400") == 8589934592);
  }
  SECTION("a wrap below per-QP counters that the kernel adds on top") {
    after("9294967290", "200");
    CHECK(after("5000000005", "300") == 9294967301);
  }
  SECTION("a fall together with the 64-bit counters") {
    CHECK(after("5", "3") == 5);
  }
  SECTION("a fall from far below the top, which also forgets earlier wraps") {
    after("1000", "200");
    CHECK(after("2", "300") == 2);
  }
  SECTION("a fall that would take more messages than any adapter handles") {
    adapter.set(kInterval, "1s");
    CHECK(after("1000000000", "200") == 1e9);
  }
}

TEST_CASE("a carried wrap survives a rename and a reload of the settings") {
  Adapter adapter;
  adapter.read({{"hw_counters/out_of_buffer", "4294967295"}});
  adapter.read({{"hw_counters/out_of_buffer", "1"}});
  adapter.tree.rename("class/infiniband/mlx5_0", "class/infiniband/rail0");
  adapter.set(rdma::kExcludeCounters, "something_else");
  const Series series = adapter.read().series;
  CHECK(series.at(on_port("out_of_buffer_total", "rail0")) == 4294967297);
  CHECK(!series.contains(on_port("out_of_buffer_total")));
}

TEST_CASE("a carried wrap survives the absence of its file or its folder") {
  const std::string what =
      std::string(kPort) + GENERATE("/hw_counters/out_of_buffer", "/hw_counters");
  Adapter adapter;
  adapter.read({{"hw_counters/out_of_buffer", "4294967295"}});
  std::filesystem::last_write_time(adapter.tree.path(kPort) + "/hw_counters", {});
  adapter.read({{"hw_counters/out_of_buffer", "1"}});
  adapter.tree.rename(what, "aside");
  for (int i = 0; i < 3; ++i) {
    const Pass pass = adapter.read();
    CHECK(!pass.series.contains(on_port("out_of_buffer_total")));
    CHECK(pass.problems.size() == 1);
  }
  adapter.tree.rename("aside", what);
  CHECK(adapter.read().series.at(on_port("out_of_buffer_total")) == 4294967297);
}

TEST_CASE("a reset that came while a file could not be read is no wrap") {
  Adapter adapter;
  adapter.read({{"hw_counters/packet_seq_err", "4294966296"}, {"counters/port_xmit_data", "9"}});
  adapter.read({{"hw_counters/packet_seq_err", ""}, {"counters/port_xmit_data", "0"}});
  const Pass pass = adapter.read({{"hw_counters/packet_seq_err", "0"}});
  CHECK(pass.series.at(on_port("sequence_naks_received_total")) == 0);
}

TEST_CASE("a device that is renamed before the inventory knows keeps its series for that pass") {
  Adapter adapter;
  adapter.read({{"counters/link_downed", "2"}});
  adapter.tree.rename("class/infiniband/mlx5_0", "class/infiniband/rail0");
  const Context behind{adapter.settings, adapter.inventory, adapter.time.clock()};
  Batch batch;
  CHECK(adapter.collector->collect(behind, batch));
  CHECK(series_of(batch).at(on_port("link_downed_total")) == 2);
  CHECK(batch.problems().empty());

  batch.clear();
  CHECK(!adapter.collector->collect(behind, batch));
  CHECK(!series_of(batch).contains(on_port("link_downed_total")));
}

TEST_CASE("a bad file costs its own series and is reported") {
  const auto [content, complaint] = GENERATE(table<std::string, std::string>({
      {"N/A (no PMA)", "holds \"N/A (no PMA)\", not a number"},
      {"", "is empty"},
      {"-1", R"(holds "-1", not a number)"},
      {"18446744073709551615", "the driver has no value"},
  }));
  const Pass pass =
      Adapter().read({{"counters/symbol_error", content}, {"counters/link_downed", "2"}});
  CHECK(pass.outcome);
  CHECK(!pass.series.contains(on_port("symbol_errors_total")));
  CHECK(pass.series.at(on_port("link_downed_total")) == 2);
  CHECK(pass.problems == std::vector{"mlx5_0: ports/1/counters/symbol_error: " + complaint});
}

TEST_CASE("a file that vanishes is not served from its kept descriptor") {
  Adapter adapter;
  adapter.tree.write(kPort, {{"counters/symbol_error", "1"}, {"counters/link_downed", "2"}});
  // A folder's time moves in ticks, and this test can be over within one.
  std::filesystem::last_write_time(adapter.tree.path(kPort) + "/counters", {});
  for (int i = 0; i < 3; ++i) adapter.read();
  adapter.tree.remove(std::string(kPort) + "/counters/symbol_error");
  const Pass pass = adapter.read();
  CHECK(!pass.series.contains(on_port("symbol_errors_total")));
  CHECK(pass.series.at(on_port("link_downed_total")) == 2);
  const std::vector<std::string> gone{
      "mlx5_0: ports/1/counters/symbol_error: no such file or directory"};
  CHECK(pass.problems == gone);
  CHECK(adapter.read().problems == gone);
}

TEST_CASE("a failing file is tried ever more rarely, and again at once when the port comes up") {
  Adapter adapter;
  Pass pass = adapter.read({{"counters/symbol_error", "N/A"}, {"state", "1: DOWN"}});
  for (int i = 0; i < 99; ++i) pass = adapter.read();
  CHECK(pass.series.at(reads_of("counters")) == 7);  // at 0, 5, 15, 35, 75, 155 and 315 s
  CHECK(pass.problems.size() == 1);

  pass = adapter.read({{"counters/symbol_error", "3"}, {"state", "4: ACTIVE"}});
  CHECK(pass.series.at(on_port("symbol_errors_total")) == 3);
  CHECK(pass.problems.empty());
}

TEST_CASE("a device with no board, model or counters is still described") {
  const Pass pass = Adapter().read();
  CHECK(pass.problems.empty());
  CHECK(pass.series.at(on_port("port_state")) == 4);
  CHECK(pass.series.contains(
      R"(fabric_rdma_device_info{device="mlx5_0",driver="mlx5_core",pci_address="0000:18:00.0",function="pf"})"));
}

TEST_CASE("virtual functions are read every 30 s, spread over the passes, and always exported") {
  Adapter adapter;
  for (int vf = 1; vf <= 60; ++vf) {
    const std::string name = fmt::format("vf{:02}", vf);
    adapter.tree.add_pci_device(name, fmt::format("0000:19:{:02x}.0", vf), "0000:18:00.0");
    adapter.tree.write("class/infiniband/" + name, {{"ports/1/counters/link_downed", "1"}});
  }
  double reads = adapter.read().series.at(reads_of("counters"));
  CHECK(reads == 60);

  for (int pass = 0; pass < 12; ++pass) {
    const Series series = adapter.read().series;
    CHECK(series.at(reads_of("counters")) - reads <= 15);
    CHECK(series.at(on_port("link_downed_total", "vf60")) == 1);
    reads = series.at(reads_of("counters"));
  }
  CHECK(reads == 3 * 60);

  adapter.set(kInterval, "5s");
  CHECK(adapter.read().series.at(reads_of("counters")) == 4 * 60);
}

TEST_CASE("no more descriptors are kept than the setting allows") {
  const auto open_descriptors = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  };
  Adapter adapter;
  for (int i = 0; i < 20; ++i)
    adapter.tree.write(kPort, {{fmt::format("hw_counters/c{}", i), "1"}});
  const auto before = open_descriptors();
  for (const int allowed : {12, 5, 0}) {
    adapter.set(rdma::kKeptDescriptors, std::to_string(allowed));
    adapter.read();
    adapter.read();
    CHECK(open_descriptors() - before == allowed);
  }
}

TEST_CASE("past 64 adapters the rest share a thread, and no device is left out") {
  Node node;
  for (int i = 0; i < 70; ++i)
    node.tree.write(fmt::format("class/infiniband/d{:02}", i), {{"x", ""}});
  const Context context = node.context();
  size_t devices = 0;
  const auto sources = source_per_adapter(context.inventory, [&](const AdapterGroup& group) {
    devices += group.devices(context.inventory).size();
    return nullptr;
  });
  for (const Source& source : sources) source.open();
  CHECK(sources.size() == 65);
  CHECK(sources.back().name == "other");
  CHECK(devices == 70);
}

}  // namespace
}  // namespace fabricscope::test::rdma_test
