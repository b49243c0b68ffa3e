#include "collectors/pci/pci.hpp"

#include <catch2/catch.hpp>

#include "fixture.hpp"

namespace fabricscope::test::pci_test {

namespace {

// A root port, a switch's upstream and downstream ports, and the adapter.
const std::string kRoot = "devices/pci0000:15/0000:15:01.0";
const std::string kUpstream = kRoot + "/0000:16:00.0";
const std::string kSlot = kUpstream + "/0000:17:00.0";
const std::string kAdapter = kSlot + "/0000:18:00.0";

// What the kernel logs for such links: "504.112 Gb/s available PCIe bandwidth (32.0 GT/s PCIe x16
// link)". It rounds each lane down to a whole Mb/s.
Approx gigabits(double rate) {
  return Approx(rate * 1e9 / 8).epsilon(1e-4);
}

struct Server : Node {
  Server() {
    for (const std::string& folder : {kRoot, kUpstream, kSlot}) {
      set_mode(folder, "max", "32.0", "16");
      set_mode(folder, "current", "32.0", "16");
    }
    add_function("mlx5_0", kAdapter);
    collector = pci::kType.sources(context()).at(0).open();
  }

  void add_function(const std::string& name, const std::string& folder) const {
    tree.link("class/infiniband/" + name, folder + "/infiniband/" + name);
    tree.link(folder + "/infiniband/" + name + "/device", folder);
    tree.write(folder, {{"vendor", "0x15b3"}, {"device", "0x1021"}, {"numa_node", "1"}});
    set_mode(folder, "max", "32.0", "16");
    set_mode(folder, "current", "32.0", "16");
    set_errors(folder, "RxErr 0\nTOTAL_ERR_COR 0");
  }

  void set_mode(const std::string& folder, const std::string& which, const std::string& speed,
                const std::string& lanes) const {
    tree.write(folder,
               {{which + "_link_speed", speed + " GT/s PCIe"}, {which + "_link_width", lanes}});
  }

  void set_errors(const std::string& folder, const std::string& correctable) const {
    tree.write(folder, {{"aer_dev_correctable", correctable},
                        {"aer_dev_nonfatal", "CmpltTO 0\nTOTAL_ERR_NONFATAL 0"},
                        {"aer_dev_fatal", "DLP 0\nTOTAL_ERR_FATAL 0"}});
  }

  void collect() { last = pass(*collector); }

  static std::string key(const std::string& name, const std::string& labels) {
    return "fabric_pci_" + name + R"({device="mlx5_0")" + (labels.empty() ? "" : ",") + labels +
           "}";
  }
  bool has(const std::string& name, const std::string& labels = {}) const {
    return last.series.contains(key(name, labels));
  }
  double value(const std::string& name, const std::string& labels = {}) const {
    return last.series.at(key(name, labels));
  }

  std::unique_ptr<Collector> collector;
  Pass last;
};

using Problems = std::vector<std::string>;

}  // namespace

TEST_CASE_METHOD(Server, "a Gen5 x16 adapter has its place and its whole bandwidth") {
  collect();
  CHECK(last.problems.empty());
  CHECK(has("info", R"(pci_address="0000:18:00.0",vendor_id="0x15b3",device_id="0x1021",)"
                    R"(root_port="0000:15:01.0")"));
  CHECK(value("numa_node") == 1);
  CHECK(value("link_lanes") == 16);
  CHECK(value("link_speed_transfers_per_second") == 32e9);
  CHECK(value("path_bandwidth_bytes_per_second") == gigabits(504.112));
  CHECK(value("path_max_bandwidth_bytes_per_second") == gigabits(504.112));
}

TEST_CASE_METHOD(Server, "a Gen5 card in a Gen4 slot is told from a link that trained down") {
  set_mode(kAdapter, "current", "16.0", "16");
  collect();
  CHECK(value("path_bandwidth_bytes_per_second") == gigabits(252.048));
  CHECK(value("path_max_bandwidth_bytes_per_second") == gigabits(504.112));

  set_mode(kSlot, "max", "16.0", "16");
  collect();
  CHECK(value("link_max_speed_transfers_per_second") == 32e9);
  CHECK(value("slot_max_speed_transfers_per_second") == 16e9);
  CHECK(value("path_max_bandwidth_bytes_per_second") == value("path_bandwidth_bytes_per_second"));
}

TEST_CASE_METHOD(Server, "a link that trains down after a steady time shows on the next pass") {
  for (int steady = 0; steady < 4; ++steady) collect();
  set_mode(GENERATE(kAdapter, kUpstream), "current", "32.0", "8");
  collect();
  CHECK(value("path_bandwidth_bytes_per_second") == gigabits(252.056));
}

TEST_CASE_METHOD(Server, "a narrow link above a switch is found and named") {
  set_mode(kUpstream, "current", "5.0", "8");
  collect();
  CHECK(value("link_lanes") == 16);
  CHECK(value("path_bandwidth_bytes_per_second") == gigabits(32));
  CHECK(value("path_max_bandwidth_bytes_per_second") == gigabits(504.112));
  CHECK(has("path_narrowest_info", R"(bridge="0000:15:01.0")"));
}

TEST_CASE_METHOD(Server, "a bridge that claims nothing, or too little, does not lower the best") {
  tree.write(kSlot, {{"max_link_speed", "Unknown"}, {"max_link_width", "255"}});
  set_mode(kRoot, "max", "16.0", "32");
  tree.write(kAdapter, {{"current_link_speed", "32 GT/s"}, {"numa_node", "-1"}});
  collect();
  CHECK(value("path_max_bandwidth_bytes_per_second") == gigabits(504.112));
  CHECK_FALSE(has("slot_max_lanes"));
  CHECK_FALSE(has("slot_max_speed_transfers_per_second"));
  CHECK_FALSE(has("numa_node"));
}

TEST_CASE_METHOD(Server, "a link that cannot be read has a reason and no number") {
  const auto [width, reason] = GENERATE(table<std::string, std::string>({
      {"63", "reads as all ones, so it has fallen off the bus; see dmesg"},
      {"0", "its PCIe link is down; see dmesg, and reseat the adapter"},
      {"16", "the kernel does not know its PCIe link's speed"},
      {"wide", R"(current_link_width: holds "wide", not a number)"},
  }));
  tree.write(
      kAdapter,
      {{"current_link_speed", "Unknown"}, {"current_link_width", width}, {"sriov_totalvfs", "8"}});
  collect();
  CHECK(last.problems == Problems{"mlx5_0: 0000:18:00.0: " + reason});
  CHECK_FALSE(has("link_lanes"));
  CHECK_FALSE(has("path_bandwidth_bytes_per_second"));
  CHECK(has("aer_errors_total", R"(severity="fatal")"));
}

TEST_CASE_METHOD(Server, "a link that is down is told from a virtual function in a guest") {
  set_mode(kAdapter, "current", "Unknown", "0");
  std::string reason = "usual for a virtual function in a guest";
  SECTION("whose bridge has trained") {}
  SECTION("whose bridge is QEMU's, and mirrors it") {
    set_mode(kSlot, "current", "2.5", "0");
    tree.write(kSlot, {{"vendor", "0x1b36"}});
  }
  SECTION("by a real bridge") {
    set_mode(kSlot, "current", "2.5", "0");
    reason = "its PCIe link is down";
  }
  SECTION("and from a function that claims no link") {
    set_mode(kAdapter, "max", "Unknown", "0");
    reason = "shows no PCIe link, which is usual in a virtual machine";
  }
  collect();
  CHECK_THAT(last.problems.at(0), Catch::Contains(reason));
}

TEST_CASE_METHOD(Server, "the transceiver's sensor is left to the optics collector") {
  const std::string label = GENERATE("Module0", "sensor64");
  tree.write(kAdapter + "/hwmon/hwmon4", {{"temp1_input", "61000"},
                                          {"temp1_label", "sensor0"},
                                          {"temp2_input", "0"},
                                          {"temp2_label", label}});
  collect();
  CHECK(value("temperature_celsius", R"(sensor="sensor0")") == 61);
  CHECK_FALSE(has("temperature_celsius", "sensor=\"" + label + '"'));
}

TEST_CASE_METHOD(Server, "sensors past the bound are reported on every pass") {
  for (int sensor = 1; sensor <= 9; ++sensor) {
    tree.write(kAdapter + "/hwmon/hwmon4", {{fmt::format("temp{}_input", sensor), "61000"}});
  }
  for (int pass = 0; pass < 4; ++pass) {
    collect();
    CHECK(last.problems == Problems{"mlx5_0: has over 8 sensors; the rest are left out"});
  }
}

TEST_CASE_METHOD(Server, "AER errors are the kernel's total, and causes appear once seen") {
  set_errors(kAdapter, "RxErr 5\nBad TLP 4\nBadDLLP 0\ndev_cor_errs_bit[3] 1\nTOTAL_ERR_COR 7");
  collect();
  CHECK(value("aer_errors_total", R"(severity="correctable")") == 7);
  CHECK(value("aer_errors_total", R"(severity="nonfatal")") == 0);
  CHECK(value("aer_causes_total", R"(severity="correctable",cause="RxErr")") == 5);
  CHECK(value("aer_causes_total", R"(severity="correctable",cause="Bad TLP")") == 4);
  CHECK_FALSE(has("aer_causes_total", R"(severity="correctable",cause="BadDLLP")"));

  set_errors(kAdapter, GENERATE("RxErr 5\nBadT", "RxErr 5\nRxErr 2\nTOTAL_ERR_COR 7",
                                "\xb5 5\n\xb6 2\nTOTAL_ERR_COR 7"));
  collect();
  CHECK_FALSE(has("aer_errors_total", R"(severity="correctable")"));
  CHECK(last.problems ==
        Problems{"mlx5_0: aer_dev_correctable: is not a list of counts that ends in a total"});

  tree.remove(kAdapter + "/aer_dev_correctable");
  collect();
  CHECK(last.problems == Problems{"mlx5_0: the kernel keeps no AER counts for it"});
}

TEST_CASE_METHOD(Server, "each physical function is read once, and so is the slot that two share") {
  set_errors(kSlot, "RxErr 3\nTOTAL_ERR_COR 3");
  add_function("mlx5_1", kSlot + "/0000:18:00.1");
  add_function("smi_0", kAdapter);
  add_function("mlx5_2", kSlot + "/0000:18:00.2");
  tree.link(kSlot + "/0000:18:00.2/physfn", kAdapter);
  tree.write("class/infiniband/rxe0", {{"parent", "eth0"}});

  const auto sources = pci::kType.sources(context());
  REQUIRE(sources.size() == 2);
  CHECK(sources[1].name == "mlx5_1");
  collect();
  CHECK(value("slot_aer_errors_total", R"(severity="correctable")") == 3);
  const Series second = pass(*sources[1].open()).series;
  CHECK(second.contains(R"(fabric_pci_link_lanes{device="mlx5_1"})"));
  CHECK_FALSE(
      second.contains(R"(fabric_pci_slot_aer_errors_total{device="mlx5_1",severity="fatal"})"));
}

TEST_CASE_METHOD(Server, "sensors whose labels would come out alike get names of their own") {
  const std::string labels[] = {"a", "a_3", "a", "\xb5", "\xb6", std::string(300, 'x')};
  for (int number = 0; const std::string& label : labels) {
    const std::string stem = fmt::format("temp{}", ++number);
    tree.write(kAdapter + "/hwmon/hwmon4",
               {{stem + "_input", fmt::format("{}000", number)}, {stem + "_label", label}});
  }
  collect();
  for (int number = 0; const char* name : {"a", "a_3", "a_3_3", "temp4", "temp5", "temp6"}) {
    CHECK(value("temperature_celsius", fmt::format(R"(sensor="{}")", name)) == ++number);
  }
}

TEST_CASE_METHOD(Server, "temperatures are read on their own interval, and each has a name") {
  const std::string chip = kAdapter + "/hwmon/hwmon4";
  tree.write(chip, {{"temp1_input", "61000"},
                    {"temp1_crit", "105000"},
                    {"temp1_label", "asic"},
                    {"temp2_input", "-2500"},
                    {"temp2_crit", "0"},
                    {"temp3_input", "40000"},
                    {"temp3_label", "asic"}});
  collect();
  CHECK(value("temperature_celsius", R"(sensor="asic")") == 61);
  CHECK(value("temperature_critical_celsius", R"(sensor="asic")") == 105);
  CHECK(value("temperature_celsius", R"(sensor="temp2")") == -2.5);
  CHECK_FALSE(has("temperature_critical_celsius", R"(sensor="temp2")"));
  CHECK(value("temperature_celsius", R"(sensor="asic_3")") == 40);

  tree.write(chip, {{"temp1_input", "70000"}});
  collect();
  CHECK(value("temperature_celsius", R"(sensor="asic")") == 61);
  time.advance(30s);
  collect();
  CHECK(value("temperature_celsius", R"(sensor="asic")") == 70);
}

TEST_CASE_METHOD(Server, "a sensor that keeps failing is left alone for a while, and says why") {
  const std::string chip = kAdapter + "/hwmon/hwmon4";
  const Problems reason = {R"(mlx5_0: hwmon/hwmon4/temp1_input: holds "hot", not a number)"};
  tree.write(chip, {{"temp1_input", "61000"}});
  collect();
  tree.write(chip, {{"temp1_input", "hot"}});
  time.advance(30s);
  collect();
  CHECK_FALSE(has("temperature_celsius", R"(sensor="temp1")"));
  collect();

  tree.write(chip, {{"temp1_input", "62000"}});
  time.advance(30s);
  collect();
  CHECK(last.problems == reason);
  time.advance(30s);
  collect();
  CHECK(last.problems.empty());
  CHECK(value("temperature_celsius", R"(sensor="temp1")") == 62);
}

TEST_CASE("the nearest GPU is found by the PCI tree, and else by NUMA distance") {
  const auto [folder, node, nearest] = GENERATE(table<std::string, std::string, std::string>({
      {kUpstream + "/0000:17:01.0/0000:19:00.0", "1", "switch"},
      {"devices/pci0000:40/0000:40:01.0/0000:41:00.0", "0", "socket"},
      {"devices/pci0000:80/0000:80:01.0/0000:81:00.0", "2", "remote"},
  }));
  Server server;
  server.tree.write(folder, {{"class", "0x030200"}, {"numa_node", node}});
  server.tree.link("bus/pci/devices/gpu", folder);
  server.tree.write("devices/system/node",
                    {{"has_cpu", "0-2,4"}, {"node1/distance", "12 10 32 32 32"}});
  server.tree.write(kAdapter, {{"iommu_group/type", "identity"}});
  server.collect();
  CHECK(server.has("platform_info",
                   R"(machine="physical",iommu="passthrough",nearest_gpu=")" + nearest + '"'));
  CHECK(server.value("platform_numa_nodes") == 4);
}

}  // namespace fabricscope::test::pci_test
