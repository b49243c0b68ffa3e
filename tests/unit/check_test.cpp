#include <catch2/catch.hpp>

#include "cli/check_text.hpp"
#include "diagnose/checks/known_ports.hpp"
#include "diagnose/checks/port_memory.hpp"
#include "diagnose/checks/table.hpp"
#include "diagnose/checks/verdict_json.hpp"
#include "diagnose/status.hpp"
#include "evidence_fixture.hpp"
#include "sys/directory.hpp"

namespace fabricscope::test::check_test {

using namespace diagnose;
using Catch::Contains;
using Words = std::vector<std::string>;

namespace {

// A comparison shows what was found, which empty() would not.
constexpr const char* kNoFinding = "";

// Four busy rails with old errors. The second has a module, a neighbour and a job.
const std::string kNode = R"(
  rails 4
  * rdma_transmit_bytes_total 1e15..1.0006e15
  * rdma_receive_bytes_total 1e15..1.0006e15
  * rdma_transmit_packets_total 1e9..1.1e9
  * rdma_receive_packets_total 1e9..1.1e9
  * rdma_link_downed_total 3
  * rdma_symbol_errors_total 900
  * rdma_ack_timeouts_total 1e6
  * link_up 1
  * link_mtu_bytes 9000
  * link_crc_errors_total 12
  * link_fec_bit_times_total 0..2.55e13
  * link_fec_bit_errors_total 1e12..1.0000001e12
  * neighbor_entries network=scale-out 1
  mlx5_1 neighbor_info kind=switch switch=leaf1 switch_port=Ethernet1/2
  mlx5_1 owner_contexts slurm_job=4711 user=ada
  mlx5_1 optics_info serial=C0001
  mlx5_1 optics_receive_power_threshold_watts level=low_alarm 1e-4
  mlx5_1 optics_receive_power_watts lane=1 1e-3
  mlx5_1 optics_receive_power_watts lane=2 1e-3
  mlx5_1 optics_receive_power_watts lane=3 1e-3
  mlx5_1 optics_receive_power_watts lane=4 1e-3
)";

const std::string kSecondIsDown = R"(
  mlx5_1 rdma_port_state 1
  mlx5_1 link_up 0
)";

std::string found(const std::string& lines) {
  return summary_of(verdict_on(kNode + lines));
}

std::vector<KnownPort> learnt_from(const std::string& lines, std::vector<KnownPort> before = {}) {
  const Evidence evidence = evidence_from(lines);
  return learn_ports(before, NodeView(evidence), {});
}

struct Fault {
  const char* lines;
  const char* finding;  // on the second rail, unless it names a place
};

constexpr Fault kFaults[] = {
    {"mlx5_1 rdma_port_state 1", "critical link_down"},
    {"mlx5_1 rdma_link_downed_total 3..4", "critical link_flap"},
    {"mlx5_1 link_carrier_changes_total 2..4", "critical link_flap"},
    {"mlx5_1 link_down_events_total 0..1", "critical link_flap"},
    {"mlx5_1 rdma_port_speed_bytes_per_second 50e9..25e9", "critical link_speed"},
    {"mlx5_1 link_lanes 4..2", "critical link_width"},
    {"* link_lanes 4\nmlx5_1 link_lanes 2", "warning link_width"},
    {"mlx5_1 rdma_port_speed_bytes_per_second 25e9", "warning odd_speed"},
    {"mlx5_1 rdma_port_speed_bytes_per_second 25e9\nset checks.speed_gbps 400",
     "critical link_speed"},
    {"mlx5_1 link_mtu_bytes 1500", "warning odd_mtu"},
    {"mlx5_1 link_fec_bit_errors_total 0..1e8", "warning odd_error_rate"},
    {"mlx5_1 link_fec_bit_errors_total 0..1e9", "warning pre_fec_ber"},
    {"mlx5_1 link_fec_bit_errors_total 0..1e10", "critical pre_fec_ber"},
    {"mlx5_1 link_fec_uncorrectable_blocks_total 0..1", "warning uncorrectable_blocks"},
    {"mlx5_1 link_crc_errors_total 12..24", "warning crc_errors"},
    {"mlx5_1 link_crc_errors_total 12..1000", "critical crc_errors"},
    {"mlx5_1 link_crc_errors_total 12..5", "warning crc_errors"},  // a reset hides nothing
    {"mlx5_1 rdma_symbol_errors_total 900..901", "warning symbol_errors"},
    {"mlx5_1 rdma_symbol_errors_total 900..1021", "critical symbol_errors"},
    {"mlx5_1 rdma_local_link_integrity_errors_total 0..1", "critical link_errors"},
    {"mlx5_1 rdma_link_error_recoveries_total 0..1\nwindow 2", "warning link_errors"},
    {"mlx5_1 rdma_icrc_errors_total 0..1", "warning icrc_errors"},
    {"mlx5_1 optics_receive_power_watts lane=3 1.2e-4", "warning lane_power"},
    {"mlx5_1 optics_receive_power_watts lane=3 0.9e-4", "critical lane_power"},
    {"mlx5_1 optics_receive_power_watts lane=3 0", "warning lane_power"},
    {"mlx5_1 optics_receive_power_watts lane=3 3e-4", "warning odd_lane"},
    {"mlx5_1 link_fec_bit_errors_total 0..2e8\n"
     "mlx5_1 link_lane_fec_bit_errors_total lane=1 0..10\n"
     "mlx5_1 link_lane_fec_bit_errors_total lane=2 0..2e8",
     "warning odd_lane"},
    {"mlx5_1 optics_temperature_celsius 70", "warning module_temperature"},
    {"mlx5_1 optics_temperature_celsius 76", "critical module_temperature"},
    {"mlx5_1 optics_module_state state=fault", "critical module_fault"},
    {"mlx5_1 optics_voltage_volts 2.9\n"
     "mlx5_1 optics_voltage_threshold_volts level=low_alarm 3\n"
     "mlx5_1 optics_voltage_threshold_volts level=high_alarm 3.6",
     "warning module_voltage"},
    {"mlx5_1 rdma_counter_saturated counter=symbol_error 1", "warning saturated_counter"},
    {"mlx5_1 link_pfc_received_seconds_total priority=3 0..6", "warning pause_received"},
    {"mlx5_1 link_pfc_sent_total priority=3 0..1e6", "warning pause_sent"},
    {"mlx5_1 link_pfc_received_seconds_total priority=3 0..45", "critical pause_storm"},
    {"mlx5_1 link_pause_storm_errors_total 0..1", "critical pause_storm"},
    {"mlx5_1 rdma_cnp_handled_total 0..5e6", "warning cnp_rate"},
    {"mlx5_1 rdma_sequence_naks_received_total 0..1e6", "warning retransmits"},
    {"mlx5_1 rdma_ack_timeouts_total 0..61", "warning retransmits"},
    {"mlx5_1 rdma_retries_exceeded_total 0..1", "warning retries_exceeded"},
    {"mlx5_1 rdma_out_of_buffer_total 0..1000", "warning out_of_buffer"},
    {"mlx5_1 rdma_out_of_buffer_total port= 0..1000", "warning out_of_buffer"},  // switchdev
    {"mlx5_1 link_receive_discards_total 0..1e4", "warning discards"},
    {"mlx5_1 kernel_flow_drops_total reason=acl 0..9", "warning kernel_drops"},
    {"problem rdma mlx5_1 denied mlx5_1: ports/1/counters/symbol_error: permission denied",
     "unknown unreadable"},
    {"mlx5_1 pci_aer_errors_total severity=fatal 0..1", "critical pcie_errors mlx5_1"},
    {"mlx5_1 pci_slot_aer_errors_total severity=correctable 0..99", "warning pcie_errors mlx5_1"},
    {"mlx5_1 devlink_reporter_healthy reporter=fw_fatal 0", "critical adapter_health mlx5_1"},
    {"mlx5_1 devlink_reporter_healthy reporter=fw 1..0", "critical adapter_health mlx5_1"},
    {"mlx5_1 devlink_reporter_healthy reporter=fw 0", "warning adapter_errors mlx5_1"},
    {"mlx5_1 devlink_reporter_errors_total reporter=tx 0..1", "warning adapter_errors mlx5_1"},
    {"mlx5_1 pci_temperature_celsius sensor=asic 102\n"
     "mlx5_1 pci_temperature_critical_celsius sensor=asic 105",
     "warning adapter_temperature mlx5_1"},
    {"source rdma mlx5_1 stuck\nsource pci mlx5_1 stuck", "unknown adapter_hung mlx5_1"},
};

// Each is below its threshold, or no fault at all.
constexpr const char* kHarmless[] = {
    "",
    "mlx5_1 link_carrier_changes_total 1..2\nmlx5_1 rdma_port_state 1..4\n"
    "mlx5_1 rdma_port_speed_bytes_per_second 100e9..50e9",
    "mlx5_1 rdma_cnp_handled_total 0..5e5",
    "mlx5_1 rdma_sequence_naks_received_total 0..100",
    "mlx5_1 rdma_ack_timeouts_total 0..59",
    "mlx5_1 link_pfc_received_seconds_total priority=3 0..1\n"
    "mlx5_1 link_pfc_received_total priority=3 0..1e6",
    "mlx5_1 pci_aer_errors_total severity=correctable 0..5",
    "mlx5_1 pci_aer_errors_total severity=fatal 7",
    "mlx5_1 rdma_counter_saturated counter=port_xmit_wait 1",
    "mlx5_1 optics_temperature_celsius 70\n"
    "mlx5_1 optics_temperature_threshold_celsius level=high_warning 75",
    "mlx5_1 optics_receive_power_watts lane=4 0\nmlx5_1 optics_lane_state lane=4 state=deactivated",
    "mlx5_1 optics_receive_power_watts lane=4 0\nmlx5_1 link_lanes 2",
    "adapter mlx5_8 board=BF3 firmware=32.1\nmlx5_8 rdma_port_speed_bytes_per_second 25e9\n"
    "mlx5_8 neighbor_entries network=scale-out 1",
    "adapter mlx5_8 netdev=stor0 firmware=28.1\nmlx5_8 rdma_port_speed_bytes_per_second 25e9\n"
    "mlx5_8 neighbor_entries network=storage 1",
    "source optics node off",
    "problem optics node missing rail0: no module answers",
    "problem link node unsupported rail0: the driver does not answer requests for fec",
    "mlx5_1 link_crc_errors_total 12..24\nset checks.skip crc_errors",
    "mlx5_1 link_crc_errors_total 12..24\nset checks.skip link@rail1",
    "mlx5_1 link_crc_errors_total 12..24\nset checks.errors_per_second_warning 1",
    "mlx5_1 rdma_port_state 1\nset checks.unused_ports 0000:11:00.0",
};

}  // namespace

TEST_CASE("a stuck mesh of probes is no adapter") {
  CHECK(found("source probe mesh stuck") == "unknown unreadable");
}

TEST_CASE("each fault is one finding, which names both ends, the module, the job and a next step") {
  for (const auto& [lines, finding] : kFaults) {
    INFO(lines);
    const Verdict verdict = verdict_on(kNode + lines);
    const std::string expected = finding;
    CHECK(summary_of(verdict) == expected + (expected.ends_with("_1") ? "" : " mlx5_1/1 (rail1)"));
    for (const Finding& one : verdict.findings) {
      CHECK(one.cable == Cable{"leaf1", "Ethernet1/2", "C0001", ""});
      CHECK(one.owners == Words{"job 4711"});
      CHECK(one.next.ends_with('.'));
      CHECK(verdict.status == one.severity);
    }
  }
}

TEST_CASE("old errors, mild congestion, other kinds of adapter and skipped checks are no finding") {
  for (const char* lines : kHarmless) {
    INFO(lines);
    CHECK(found(lines) == kNoFinding);
  }
}

TEST_CASE("evidence gives both values, the window and the traffic") {
  CHECK(verdict_on(kNode + "mlx5_1 link_crc_errors_total 12..24").findings.at(0).evidence ==
        "CRC errors rose from 12 to 24 in 60 s, over 1.2 TB");
}

TEST_CASE("a dim lane explains the errors and the loss on its own link, and takes their severity") {
  const Verdict verdict = verdict_on(kNode + R"(
    mlx5_0 rdma_ack_timeouts_total 0..100
    mlx5_1 optics_receive_power_watts lane=3 1.2e-4
    mlx5_1 link_fec_bit_errors_total 0..1e10
    mlx5_1 link_crc_errors_total 12..24
    mlx5_1 rdma_ack_timeouts_total 0..100)");
  REQUIRE(summary_of(verdict) ==
          "critical lane_power mlx5_1/1 (rail1); warning retransmits mlx5_0/1 (rail0)");
  CHECK(verdict.findings[0].evidence ==
        "Lane 3 receives -9.2 dBm, 0.8 dB above the module's low alarm of -10.0 dBm");
  CHECK(verdict.findings[0].symptoms.size() == 5);
  CHECK(verdict.findings[0].scope == Scope::node);
  CHECK(verdict.findings[1].scope == Scope::fabric);
}

TEST_CASE("a pause storm never makes a fault of the node critical") {
  CHECK(found("mlx5_1 rdma_port_speed_bytes_per_second 25e9\n"
              "mlx5_1 link_pfc_received_seconds_total priority=3 0..45") ==
        "critical pause_storm mlx5_1/1 (rail1); warning odd_speed mlx5_1/1 (rail1)");
}

TEST_CASE("a peer that stops answering does not make a warning a reason to drain this node") {
  const std::string lossy = kNode + R"(
    mlx5_1 probe_peer_state peer=a state=reachable
    mlx5_1 probe_sent_total peer=a 0..60
    mlx5_1 probe_lost_total peer=a 0..20
  )";
  const Verdict slight = verdict_on(lossy + "mlx5_1 link_crc_errors_total 12..13");
  REQUIRE(summary_of(slight) == "critical crc_errors mlx5_1/1 (rail1)");
  CHECK(slight.findings[0].scope == Scope::fabric);
  CHECK(verdict_on(lossy + "mlx5_1 link_crc_errors_total 12..9999").findings.at(0).scope ==
        Scope::node);
}

TEST_CASE("a link that is just coming up may bounce once, and count errors while it trains") {
  const std::string booting = "mlx5_1 rdma_port_state 1..4\nmlx5_1 link_up 0..1\n";
  CHECK(found(booting + "mlx5_1 link_carrier_changes_total 1..4\n"
                        "mlx5_1 link_pcs_symbol_errors_total 0..1e6") ==
        "warning link_flap mlx5_1/1 (rail1)");
  CHECK(found(booting + "mlx5_1 link_carrier_changes_total 1..6") ==
        "critical link_flap mlx5_1/1 (rail1)");
}

TEST_CASE("a management port is never critical, but its adapter may be") {
  const std::string port = "adapter mlx5_8 netdev=mgmt0\nmlx5_8 neighbor_entries network=other 1\n";
  for (const char* lines : {"mlx5_8 rdma_symbol_errors_total 0..1e6", "mlx5_8 rdma_port_state 4..1",
                            "mlx5_8 rdma_port_state 4..1\nmlx5_8 rdma_link_downed_total 0..3",
                            "mlx5_8 rdma_port_speed_bytes_per_second 50e9..25e9"}) {
    INFO(lines);
    CHECK(verdict_on(kNode + port + lines).status == Severity::warning);
  }
  CHECK(found(port + "mlx5_8 pci_aer_errors_total severity=fatal 0..1") ==
        "critical pcie_errors mlx5_8");
}

TEST_CASE("a card with two functions has one fault, which hurts the jobs on both") {
  const std::string card = "adapter mlx5_4 pci_address=0000:11:00.1\n";
  const Verdict verdict = verdict_on(kNode + card + R"(
    mlx5_4 owner_contexts slurm_job=7
    mlx5_1 devlink_reporter_healthy reporter=fw_fatal 0
    mlx5_4 devlink_reporter_healthy reporter=fw_fatal 0)");
  REQUIRE(summary_of(verdict) == "critical adapter_health mlx5_1");
  CHECK(verdict.findings[0].owners == Words{"job 4711", "job 7"});
  CHECK(summary_of(verdict_on("rails 1", {{}, learnt_from("rails 2\n" + card)})) ==
        "critical device_gone mlx5_1");
}

TEST_CASE("a driver that did not load is one finding") {
  const Verdict verdict = verdict_on("node rdma_devices 0", {{}, learnt_from(kNode)});
  REQUIRE(summary_of(verdict) == "critical device_gone");
  CHECK(verdict.findings[0].evidence == "All 4 RDMA devices are gone");
}

TEST_CASE("a run that hears no neighbour names the one it remembers, unless the module is new") {
  const auto far_end = [](const std::string& serial) {
    const std::string lines = "rails 4\nmlx5_1 link_crc_errors_total 1..2\nmlx5_1 optics_info ";
    return verdict_on(lines + serial, {{}, learnt_from(kNode)}).findings.at(0).cable.switch_name;
  };
  CHECK(far_end("serial=C0001") == "leaf1");
  CHECK(far_end("serial=C0002") == kNoFinding);
}

TEST_CASE("half of the rails at half the speed are odd") {
  CHECK(found("mlx5_0 rdma_port_speed_bytes_per_second 25e9\n"
              "mlx5_1 rdma_port_speed_bytes_per_second 25e9") ==
        "warning odd_speed mlx5_0/1 (rail0); warning odd_speed mlx5_1/1 (rail1)");
}

TEST_CASE("a required port that is not there is not ok") {
  CHECK(found("set checks.required_ports rail3,mlx5_*") == kNoFinding);
  CHECK(found("set checks.required_ports rail3,rail4") == "warning missing_port");
}

TEST_CASE("what was not checked names each check and each port once") {
  CHECK_THAT(cli::verdict_text(verdict_on("rails 1"), true, false),
             Contains("  mtu_mismatch, vlan_mismatch, pfc_mismatch: no neighbour is heard "
                      "[mlx5_0/1 (rail0)]\n"));
}

TEST_CASE("what could not be told explains nothing that could") {
  CHECK(found("source link node stuck\nmlx5_1 rdma_symbol_errors_total 0..1") ==
        "warning symbol_errors mlx5_1/1 (rail1); unknown unreadable");
}

TEST_CASE("no device, one reading and a failed source are never ok") {
  CHECK(summary_of(verdict_on("node rdma_devices 0")) == "unknown no_devices");
  CHECK(found("window 0") == "unknown short_window");
  CHECK(found("source pci mlx5_2 failed\nproblem pci mlx5_2 failed input/output error") ==
        "unknown unreadable mlx5_2");
  CHECK(found("problem optics node denied rail0: no\nproblem optics node denied rail1: no") ==
        "unknown unreadable");
  CHECK(summary_of(verdict_on("rails 2\n* rdma_port_state 1")) == "unknown no_devices");
}

TEST_CASE("the firmware of a two-port adapter is odd once") {
  CHECK(found(R"(
    adapter mlx5_4 netdev=rail4 firmware=28.30.1
    mlx5_4 neighbor_entries network=scale-out 1
    mlx5_4/2 rdma_port_info netdev=rail5
    mlx5_4/2 rdma_port_state 4
    mlx5_4/2 neighbor_entries netdev=rail5 network=scale-out 1)") == "warning odd_firmware mlx5_4");
}

TEST_CASE("virtual functions share their parent's finding, cable and owners") {
  std::string functions;
  for (int i = 0; i < 40; ++i) {
    functions += fmt::format(R"(
      adapter vf{0} function=vf parent=mlx5_1 netdev=rail1v{0}
      vf{0} owner_contexts namespace=ml pod=trainer-{0}
      vf{0} rdma_ack_timeouts_total 0..100)",
                             i);
  }
  const Verdict lossy = verdict_on(kNode + functions);
  REQUIRE(summary_of(lossy) == "warning retransmits vf0/1 (rail1v0)");
  CHECK(lossy.findings[0].cable.switch_name == "leaf1");
  CHECK(lossy.findings[0].symptoms.back() == "and 28 more");

  for (int i = 0; i < 40; ++i) functions += fmt::format("\nvf{} rdma_port_state 4..1", i);
  const Verdict down = verdict_on(kNode + functions + kSecondIsDown);
  REQUIRE(summary_of(down) == "critical link_down mlx5_1/1 (rail1)");
  CHECK(down.findings[0].owners.at(1) == "ml/trainer-0");

  CHECK(found("adapter vf0 function=vf parent=mlx5_1\nvf0 rdma_port_state 1") == kNoFinding);
  CHECK(summary_of(verdict_on("adapter vf0 function=vf\nvf0 rdma_port_state 4..1")) ==
        "critical link_down vf0/1");
}

TEST_CASE("a bond's member answers for the port's loss, and not for the other member") {
  const std::string bond = R"(
    adapter mlx5_bond_0 netdev=bond0
    mlx5_bond_0 link_up netdev=p0 1
    mlx5_bond_0 link_up netdev=p1 0
    mlx5_bond_0 optics_info netdev=p0 serial=A
    mlx5_bond_0 optics_info netdev=p1 serial=B
    mlx5_bond_0 link_crc_errors_total netdev=p0 0..5
    mlx5_bond_0 rdma_ack_timeouts_total 0..100
  )";
  const Verdict verdict = verdict_on(bond);
  REQUIRE(summary_of(verdict) ==
          "warning link_down mlx5_bond_0/1 (p1); warning crc_errors mlx5_bond_0/1 (p0)");
  CHECK(verdict.findings[0].cable.module_serial == "B");
  CHECK(summary_of(verdict_on(bond + "mlx5_bond_0 rdma_port_state 1")) ==
        "critical link_down mlx5_bond_0/1 (bond0)");
}

TEST_CASE("an InfiniBand port is judged by its own state and width, not by IPoIB's") {
  const std::string port = "adapter mlx5_0 netdev=ib0 link_layer=InfiniBand\n";
  CHECK(summary_of(verdict_on(port + "mlx5_0 link_up 0\nmlx5_0 link_carrier_changes_total 1..5")) ==
        kNoFinding);
  CHECK(summary_of(verdict_on(port + "mlx5_0 rdma_port_width_lanes 1")) ==
        "warning link_width mlx5_0/1 (ib0)");
}

TEST_CASE("a port that is down is a fault only if something says that it was in use") {
  const std::string rebooted = "rails 4" + kSecondIsDown + R"(
    mlx5_1 optics_info serial=C0001
    mlx5_1 optics_receive_power_watts lane=1 0
    problem rdma mlx5_1 failed mlx5_1: ports/1/rate: invalid argument
  )";
  CHECK(summary_of(verdict_on(rebooted)) == kNoFinding);
  CHECK(verdict_on(rebooted + "set checks.required_ports rail*").status == Severity::critical);
  CHECK(verdict_on(rebooted + "mlx5_1 rdma_receive_packets_total 5").status == Severity::critical);

  const Verdict verdict = verdict_on(rebooted, {{}, learnt_from(kNode)});
  REQUIRE(summary_of(verdict) == "critical link_down mlx5_1/1 (rail1)");
  CHECK(verdict.findings[0].cable.switch_port == "Ethernet1/2");
  CHECK(verdict.findings[0].symptoms.at(0) == "The module receives no light");
}

TEST_CASE("an adapter is known by its address or GUID, whatever it is called") {
  const auto known = learnt_from("rails 2");
  const auto after = [&](const std::string& lines) {
    return summary_of(verdict_on(lines, {{}, known}));
  };
  CHECK(after("adapter roce0\nadapter roce1") == kNoFinding);
  CHECK(after("adapter mlx5_0\nadapter mlx5_1 guid=1234") == kNoFinding);
  CHECK(after("adapter mlx5_0\nadapter mlx5_1 pci_address=0000:99:00.0") == kNoFinding);
  CHECK(after("rails 1") == "critical device_gone mlx5_1");
  CHECK(after("adapter mlx5_0 pci_address=0000:11:00.0 guid=0200:0000:0000:0002") ==
        "critical device_gone 0000:10:00.0");
  CHECK(after("rails 1\nsource rdma mlx5_1 stuck") == "unknown adapter_hung mlx5_1");
  CHECK(after("rails 1\nset devices.exclude mlx5_1") == kNoFinding);
  CHECK(after("rails 1\nset checks.unused_ports rail1") == kNoFinding);
  CHECK(after("adapter bond netdev=bond0\nbond link_up netdev=rail0\nbond link_up netdev=rail1") ==
        kNoFinding);
}

TEST_CASE("a run that hears no neighbour forgets none") {
  CHECK(learnt_from("rails 4", learnt_from(kNode)) == learnt_from(kNode));
}

TEST_CASE("version 1 of the known ports is read, and a later one is refused by name") {
  const auto ports = decode_known_ports(R"({"format": "fabricscope-ports", "version": 1, "ports": [
    {"device": "mlx5_1", "port": "1", "netdev": "rail1", "pci_address": "0000:11:00.0",
     "guid": "0200:0000:0000:0002", "switch": "leaf1", "switch_port": "Ethernet1/2",
     "module_serial": "C0001"}]})");
  REQUIRE(ports);
  CHECK(ports->at(0) == learnt_from(kNode).at(1));
  CHECK(*decode_known_ports(encode_known_ports(*ports)) == *ports);
  CHECK_THAT(decode_known_ports(R"({"format": "fabricscope-ports", "version": 2})").error().message,
             Contains("version 2"));
  CHECK(!decode_known_ports(R"({"format": "fabricscope-ports", "version": 1, "ports": [3]})"));
}

TEST_CASE("a verdict survives JSON, and what is no verdict is refused") {
  const std::string text = verdict_to_json(
      verdict_on(kNode + "source optics node off\nmlx5_1 link_pause_storm_errors_total 0..1"));
  CHECK(verdict_to_json(*verdict_from_json(text)) == text);
  for (const char* bad :
       {"", "[]", R"({"status": "fine", "findings": []})", R"({"status": "ok", "findings": 3})"}) {
    CHECK(!verdict_from_json(bad));
  }
}

TEST_CASE("a neighbour's name cannot write to the terminal, or make the brief line long") {
  Verdict verdict = verdict_on(kNode + "mlx5_1 link_crc_errors_total 12..24");
  verdict.findings.at(0).cable.switch_name = "leaf\x1B[2J\nOK" + std::string(300, '\xC3');
  CHECK_THAT(cli::verdict_text(verdict, true, false), !Contains("\x1B") && !Contains("\nOK"));
  const std::string line = cli::verdict_line(verdict, nullptr);
  CHECK(line.size() <= 201);
  CHECK(line.find_first_of("\x1B\n") == line.size() - 1);
}

TEST_CASE("the manual has every check and every threshold") {
  const std::string manual = *sys::read_file("docs/check.md", 1 << 20);
  for (const Check& check : all_checks()) {
    CHECK_THAT(manual, Contains(fmt::format("| `{}` |", check.name)));
  }
  for (const Option* option : check_options()) {
    CHECK_THAT(manual, Contains(std::string(option->key.substr(option->key.find('.') + 1))));
  }
}

TEST_CASE("a whole device's counters are those of its first port, whatever its number") {
  const std::string uplink = R"(
    mlx5_0 rdma_device_info driver=mlx5_core function=pf
    mlx5_0/3 rdma_port_info link_layer=Ethernet
    mlx5_0/3 rdma_port_state 4
    mlx5_0 rdma_retries_exceeded_total port= 0..60)";
  CHECK(summary_of(verdict_on(uplink)) == "warning retries_exceeded mlx5_0/3");
  CHECK(port_statuses(evidence_from(uplink).observations).at(0).errors_per_second == 1);
}

}  // namespace fabricscope::test::check_test
