#include "diagnose/sheet/sheet.hpp"

#include <catch2/catch.hpp>
#include <fmt/format.h>

#include "diagnose/sheet/values.hpp"
#include "diagnose/sheet/write.hpp"
#include "evidence_fixture.hpp"
#include "formats/cabling/identity.hpp"

namespace fabricscope::test::sheet_test {
namespace {

constexpr const char* kAsPlanned = "";

using Catch::Contains;
using diagnose::Verdict;
namespace sheet = diagnose::sheet;

// gpu1's rows on one line, or the error.
std::string rows_in(const std::string& text) {
  const Result<sheet::Sheet> read = sheet::read_for_node(text, "gpu1");
  if (!read) return read.error().message;
  std::vector<std::string> rows;
  for (const sheet::Row& row : read->rows)
    rows.push_back(fmt::format("{}>{}", row.port(), title_of(row.far)));
  return fmt::format("{}", fmt::join(rows, "; "));
}

TEST_CASE("a cell that is too long is cut between two characters") {
  std::string label;
  for (int letter = 0; letter < 100; ++letter) label += "€";
  const auto read = sheet::read_for_node("port,switch,label\nrail0,leaf0," + label, "gpu1");
  REQUIRE(read);
  CHECK(read->rows.at(0).label == label.substr(0, 258));
}

// Each of three rails hears port 1 of the leaf with that number.
std::string cabled(std::string_view leaves) {
  std::string lines = "rails 3\n";
  for (size_t rail = 0; rail < leaves.size(); ++rail) {
    if (leaves[rail] == '-') continue;
    lines += fmt::format(
        "mlx5_{} neighbor_info kind=switch switch=leaf{}.example.com switch_port=Ethernet1/1\n",
        rail, leaves[rail]);
  }
  return lines;
}

constexpr const char* kThree =
    "port,switch,switch "
    "port,label\nrail0,leaf0,Eth1/1,C-0\nmlx5_1,LEAF1,1/1,C-1\n12:00.0,leaf2,Et1/1,C-2\n";

Verdict against(const std::string& lines, const std::string& text = kThree) {
  Result<sheet::Sheet> read = sheet::read_for_node(text, evidence_from("rails 1").node);
  if (!read) FAIL(read.error().message);
  return verdict_on(lines, {.sheet = std::make_shared<sheet::Sheet>(*read)});
}

TEST_CASE("a sheet reads the same in each layout that people keep") {
  const std::string text = GENERATE(
      "host,port,switch,switch_port\ngpu1,rail0,leaf0,swp1\ngpu1,rail1,leaf1,swp1\ngpu2,rail0,"
      "leaf0,swp2",
      "Switch Name;Port;Server;Port\nleaf0;swp1;GPU1;rail0\nleaf1;swp1;gpu1.example.com;rail1\n",
      "Source Device,Source Port,Destination Device,Destination "
      "Port\ngpu1,rail0,leaf0,swp1\nleaf1,swp1,gpu1,rail1\n",
      "A-Side Device,A-Side Port,Z-Side Device,Z-Side "
      "Port\nleaf0,swp1,gpu1,rail0\ngpu1,rail0,leaf0,swp1\ngpu1,rail1,leaf1,swp1\n",
      "Source,,Destination,\nDevice,Port,Device,Port\ngpu1,rail0,leaf0,swp1\ngpu1,rail1,leaf1,"
      "swp1\n",
      "Device,Interface,Switch,Switch Port\ngpu1,rail0,leaf0,swp1\ngpu1,rail1,leaf1,swp1\n",
      "Node,Local Port,Expected Neighbour,Remote "
      "Port\ngpu1,rail0,leaf0,swp1\ngpu1,rail1,leaf1,swp1\n",
      "#,Host,Rail,Netdev,Switch,\"Switch\nport\"\n1,gpu1,0,rail0,leaf0,swp1\n#2,,1,rail1,leaf1,"
      "swp1\n",
      "host,port,switch,port\nRack "
      "12,,,\ngpu1,rail0,leaf0,swp1\n,rail1,leaf1,swp1\n,rail2,spare,\n,,leaf1,swp9\nTotal,2,,\n",
      "host,port,switch,port,speed\ngpu1,rail0,leaf0,swp1,\ngpu1,rail1,leaf1,swp1,\ngpu2,rail1,"
      "leaf1,swp2,fast\n",
      "from,to\ngpu1:rail0,leaf0:swp1\nleaf1:swp1,gpu1:rail1\n",
      "gpu1 rail0 leaf0 swp1\ngpu1 rail1 leaf1 swp1\n",
      "| Port | Switch | Switch port |\n|---|---|---|\n| rail0 | leaf0 | swp1 |\n| rail1 | leaf1 | "
      "swp1 |\n",
      "- {host: gpu1, port: rail0, switch: leaf0, switch_port: swp1}\n- {a: 'leaf1:swp1', b: "
      "'gpu1:rail1'}\n",
      "gpu1:\n  rail0: {switch: leaf0, port: swp1}\n  rail1: leaf1 swp1\ngpu2:\n  rail0: "
      "leaf0:swp2\n",
      "ports:\n  rail0:\n    switch: {name: leaf0, port: swp1}\n  rail1: {neighbor: leaf1, "
      "neighbor_port: swp1}\n",
      "site: x\nnodes:\n- name: gpu1\n  ports:\n  - {name: rail0, switch: leaf0, switch_port: "
      "swp1}\n"
      "  - {name: rail1, switch: leaf1, switch_port: swp1, notes: [new]}\n",
      "links:\n- {port: rail0, switch: leaf0}\n- {port: rail1, switch: leaf1}\nhost: "
      "gpu1\nswitch_port: swp1\n",
      R"({"cables": [["gpu1:rail0", "leaf0:swp1"], ["gpu1:rail1", "leaf1:swp1"]]})");
  INFO(text);
  CHECK(rows_in(text) == "rail0>leaf0 swp1; rail1>leaf1 swp1");
}

TEST_CASE("an ambiguous sheet gets the row and the cause") {
  const auto [rows, message] = GENERATE(table<std::string, std::string>({
      {"gpu1,rail0,leaf0,swp1,\ngpu1,RAIL0,leaf1,swp1,\n",
       R"(line 3: "RAIL0" leads to "leaf1 swp1" here, and to "leaf0 swp1" on line 2)"},
      {"gpu1,rail0,leaf0,Eth1/1,\ngpu2,rail0,leaf0,Ethernet1/1,\n",
       R"(line 3: "leaf0 Ethernet1/1" takes the cable of "gpu2 rail0" here)"},
      {"gpu1,rail0,leaf0,1,400G\ngpu1,rail0,leaf0,1,200G\n",
       R"(line 3: the speed of "rail0" is "200G" here)"},
      {"gpu1,rail0,leaf0,swp1,2x200G\n", R"(line 2: the speed "2x200G" is not one)"},
      {"gpu1,rail0,leaf0,01-Jan,\n", R"(line 2: the port "01-Jan" is a date)"},
      {"gpu1,rail0,leaf0,1/1/2025,\n", "is a date"},
      {"gpu1,rail0,,swp1,\n", "line 2: has a port but no switch"},
      {"gpu1.east,rail0,,,\ngpu1.west,rail1,,,\n",
       R"(line 3: this node may be "gpu1.west", or "gpu1.east" of line 2)"},
      {"gpu1,rail0,leaf0,swp1,2,5G\n", "line 2: has 6 cells under 5 headings"},
      {"gpu1,rail0,lea", "line 2: has 3 of 5 cells; is the file cut off?"},
      {"gpu1,\"rail0,leaf0,swp1,\n", "line 2: a quote is not closed"},
      {"", "line 1: no cable follows"},
  }));
  CHECK_THAT(rows_in("host,port,switch,switch_port,speed\n" + rows), Contains(message));
}

TEST_CASE("a speed is the same in each spelling") {
  for (const char* speed :
       {"400G", "400 Gb/s", "400GbE", "400 GBIT/S", "400", "400.0", "400000", "400,000 Mbps",
        "0,4T", "400000000", "4E+11", "NDR", "4X NDR", "400 Gb/sec (4X NDR)", "400GBASE-DR4"}) {
    INFO(speed);
    CHECK(sheet::gigabits_of(speed) == 400);
  }
  CHECK(sheet::gigabits_of("1600") == 1600);
  for (const char* speed :
       {"fast", "100G/200G", "100/200G", "100G or 200G", "4x100G", "0", "-400G"}) {
    INFO(speed);
    CHECK(!sheet::gigabits_of(speed));
  }
}

TEST_CASE("a switch's port may be shortened but not mistaken") {
  for (const char* port : {"Eth1/1", "et 1/1", "e1/01", "1/1"})
    CHECK(cabling::is_same_port(port, "Ethernet1/1"));
  for (const char* port : {"Eth1/10", "Eth11", "Eth1/1/1", "swp1/1"})
    CHECK(!cabling::is_same_port(port, "Ethernet1/1"));
  CHECK(cabling::is_same_port("Port 7", "7"));

  const std::string sonic =
      "rails 1\nmlx5_0 neighbor_info switch=leaf0 switch_port=Ethernet8 switch_port_id=Eth3(Port3)";
  const auto summary = [&](const char* port) {
    return summary_of(
        against(sonic, fmt::format("port,switch,switch_port\nrail0,leaf0,{}\n", port)));
  };
  CHECK(summary("Ethernet8").empty());
  CHECK(summary("Eth3").empty());
  CHECK(summary("Eth8") == "warning miswired mlx5_0/1 (rail0)");
  CHECK(summary("Ethernet3") == "warning miswired mlx5_0/1 (rail0)");
}

TEST_CASE("a node that is cabled as its sheet says has no finding") {
  CHECK(summary_of(against(cabled("012"))).empty());
  CHECK(summary_of(against(cabled("012"), "device,port,switch\nmlx5_0,1,leaf0\n")).empty());
  CHECK(summary_of(against(cabled("012"), "port,switch,network\nBMC,oob1,\neno1,oob1,mgmt\n"))
            .empty());
}

TEST_CASE("two swapped cables are one fault, with the symptoms and the owners of both") {
  const Verdict verdict = against(cabled("102") +
                                  "mlx5_1 rdma_ack_timeouts_total 0..6000\n"
                                  "mlx5_1 owner_contexts slurm_job=42");
  REQUIRE(summary_of(verdict) == "critical swapped_cables mlx5_0/1 (rail0)");
  const diagnose::Finding& swap = verdict.findings[0];
  CHECK_THAT(
      swap.evidence,
      Contains(
          "rail0 leads to leaf1.example.com Ethernet1/1, not leaf0 Eth1/1 (line 2, cable C-0)") &&
          Contains("rail1 leads to leaf0.example.com"));
  CHECK_THAT(swap.next, Contains("Swap the cables at rail0 and rail1"));
  CHECK(swap.symptoms.size() == 1);
  CHECK(swap.owners.size() == 1);
}

TEST_CASE("a ring of three says where each cable goes") {
  const Verdict verdict = against(cabled("201"));
  REQUIRE(summary_of(verdict) == "critical swapped_cables mlx5_0/1 (rail0)");
  CHECK(verdict.findings[0].next ==
        "Move each cable on: from rail0 to rail2, from rail2 to rail1, from rail1 to rail0.");
}

TEST_CASE("a cable in another node's switch port names that node") {
  const Verdict verdict = against(
      cabled("0"),
      fmt::format("host,port,switch,switch_port\n{},rail0,leaf0,Eth1/2\nother,rail0,leaf0,Eth1/1\n",
                  evidence_from("rails 1").node));
  REQUIRE(summary_of(verdict) == "warning miswired mlx5_0/1 (rail0)");
  CHECK_THAT(verdict.findings[0].evidence, Contains("gives that port to other rail0 (line 3)"));
}

TEST_CASE("what cannot be compared with the sheet is never ok") {
  CHECK(summary_of(against(cabled("0-2"))) == "unknown sheet_unverified mlx5_1/1 (rail1)");
  CHECK(summary_of(against(cabled("1-2"))) ==
        "critical miswired mlx5_0/1 (rail0); unknown sheet_unverified mlx5_1/1 (rail1)");
  for (const char* text :
       {"host,port\nanother,rail0\n", "port,module\nrail0,MMA4Z00\n", "port\nuplink A\nwan\n",
        "port,switch\nNIC-A,leaf0\n", "netdev,pci\nrail0,11:00.0\n",
        "port,switch\nrail0,leaf0\nmlx5_0,leaf1\n"}) {
    INFO(text);
    CHECK(against(cabled("012"), text).status == diagnose::Severity::unknown);
  }
}

TEST_CASE("a port in the sheet must be there and up") {
  const std::string down =
      cabled("0-2") + "mlx5_1 rdma_port_state 1\nmlx5_1 rdma_port_physical_state 3";
  CHECK(summary_of(verdict_on(down)).empty());
  const Verdict verdict = against(down);
  REQUIRE(summary_of(verdict) == "critical link_down mlx5_1/1 (rail1)");
  CHECK(verdict.findings[0].cable == diagnose::Cable{"LEAF1", "1/1", "", "C-1"});
  CHECK(summary_of(against(down + "\nmlx5_1 rdma_link_downed_total 1")) == summary_of(verdict));
  CHECK(summary_of(against("rails 3", "port\nrail3\n")) == "critical missing_port rail3");
}

TEST_CASE("a port that is left out or whose netdev a Pod has is not missing") {
  CHECK(summary_of(against("rails 1\nset devices.exclude mlx5_1", "port\nmlx5_0\nmlx5_1\n")) ==
        kAsPlanned);
  for (const char* lines : {"rails 1\nset devices.exclude mlx5_1", "rails 1\nadapter mlx5_1"})
    CHECK(summary_of(against(lines, "port\nrail0\nrail1\n")) == "unknown sheet_unclear");
}

TEST_CASE("one cause is one finding, however many rows it touches") {
  CHECK(summary_of(against("node rdma_devices 0")) == "critical missing_port");
  const Verdict deaf = against(cabled("---"));
  REQUIRE(summary_of(deaf) == "unknown sheet_unverified mlx5_0/1 (rail0)");
  CHECK(deaf.findings[0].symptoms.size() == 2);
  CHECK(deaf.findings[0].cable == diagnose::Cable{.label = "C-0"});
}

TEST_CASE("the sheet names the far end of a faulty cable that hears none") {
  const Verdict verdict = against(cabled("01-") + "mlx5_2 link_crc_errors_total 12..24");
  CHECK(verdict.findings.at(0).cable == diagnose::Cable{"leaf2", "Et1/1", "", "C-2"});
}

TEST_CASE("a cable's label is in the findings of other checks") {
  const Verdict verdict = against(cabled("012") + "mlx5_2 link_crc_errors_total 12..24");
  REQUIRE(verdict.findings.size() == 1);
  CHECK(verdict.findings[0].check == "crc_errors");
  CHECK(verdict.findings[0].cable.label == "C-2");
}

TEST_CASE("the sheet and not the siblings says what speed and firmware are right") {
  const std::string odd =
      "rails 3\nadapter mlx5_3 netdev=rail3 firmware=28.40.1\nmlx5_3 "
      "rdma_port_speed_bytes_per_second 25e9";
  CHECK(verdict_on(odd).findings.size() == 2);
  CHECK(summary_of(against(odd + "\n* link_lanes 4\nmlx5_3 link_lanes 2",
                           "port,speed,fw\nrail3,200G,28.40.1\n")) == kAsPlanned);
  CHECK(summary_of(against(odd, "port,speed,fw\nrail3,HDR,v28.40.1\n")).empty());
  CHECK(summary_of(against(odd, "port,speed,fw\nrail3,400G,28.39.1002\n")) ==
        "critical link_speed mlx5_3/1 (rail3); warning wrong_firmware mlx5_3");
}

TEST_CASE("a module is known by its part, its kind or its serial number") {
  const auto summary = [](const char* cells) {
    return summary_of(
        against("rails 1\nmlx5_0 optics_info vendor=NVIDIA part_number=MMS4X00-NS400 serial=MT01 "
                "firmware=46.1 "
                "form_factor=OSFP interface=400GBASE-DR4",
                fmt::format("port,transceiver,serial number,module fw\nrail0,{}\n", cells)));
  };
  for (const char* cells :
       {"mms4x00-ns400,mt01,46.1", "Nvidia MMS4X00-NS400,,", "OSFP 400G DR4,,", "400G-DR4,,"})
    CHECK(summary(cells).empty());
  for (const char* cells : {"MMS4X00-NS,,", "400G SR4,MT02,", ",MT02,"})
    CHECK(summary(cells) == "warning wrong_module mlx5_0/1 (rail0)");
  CHECK(summary(",,47.0") == "warning wrong_firmware mlx5_0/1 (rail0)");
}

TEST_CASE("a first sheet checks clean whatever the switches call themselves, and runs no formula") {
  const std::string name = GENERATE("=cmd|' /C calc'!A0", "+1", "@SUM(A1)", "a;=1+1", "a,b",
                                    "gpu[1-2]", "#1", "NA", "'x", "Zürich", "-");
  const std::string lines = fmt::format(
      "rails 2\nmlx5_0 neighbor_info \"switch={0}\" switch_port=1/1\n"
      "mlx5_0 optics_info \"part_number={0}\" serial=001234567890123456",
      name);
  const std::string csv = sheet::sheet_of(evidence_from(lines)).csv;
  INFO(csv);
  CHECK_THAT(csv, !Catch::Matches("[^]*[,;\n]\"?[-=+@][^]*") && Contains(",'1/1,400G,") &&
                      Contains(",'0012"));
  CHECK(summary_of(against(lines, csv)).empty());
  CHECK(against("rails 2\nmlx5_0 neighbor_info switch=other switch_port=1/1", csv)
            .findings.at(0)
            .check == "miswired");
}

}  // namespace
}  // namespace fabricscope::test::sheet_test
