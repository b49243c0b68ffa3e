#include <catch2/catch.hpp>

#include "evidence_fixture.hpp"

namespace fabricscope::test::check_settings_test {

namespace {

std::string found(const std::string& lines) {
  return summary_of(verdict_on(lines));
}

std::string evidence(const std::string& lines) {
  return verdict_on(lines).findings.at(0).evidence;
}

// Four rails, each cabled to leaf1's swp1 as far as the rules can tell.
const std::string kCabled = "rails 4\n* neighbor_info kind=switch switch=leaf1 switch_port=swp1\n";

std::string said(const std::string& rail, const std::string& metric, const std::string& rest) {
  return fmt::format("{} neighbor_{} switch=leaf1 switch_port=swp1 {}\n", rail, metric, rest);
}

// What the collectors show of rails that have an address each, and a GID at index 3.
std::string addressed(std::initializer_list<int> rails) {
  std::string lines = "* link_routes 1\n* rdma_port_gids 2\n";
  for (const int n : rails) {
    lines += fmt::format(
        "mlx5_{0} link_address_info interface=rail{0} address=192.0.2.{0}/24 gid=roce_v2\n"
        "mlx5_{0} rdma_port_gid_info index=3 type=roce_v2 address=192.0.2.{0}\n",
        n);
  }
  return lines;
}

const std::string kRoce = kCabled + addressed({0, 1, 2, 3});

const std::string kOnPcie = R"(rails 2
mlx5_0 pci_info pci_address=0000:18:00.0 root_port=0000:15:01.0
mlx5_1 pci_info pci_address=0000:28:00.0 root_port=0000:25:01.0
* rdma_port_speed_bytes_per_second 50e9
)";

}  // namespace

TEST_CASE("an MTU is a fault only above the neighbour's frame size") {
  const auto with = [](int mtu, int frame) {
    return kCabled + fmt::format("* link_mtu_bytes {}\n", mtu) +
           said("mlx5_1", "mtu_bytes", std::to_string(frame));
  };
  CHECK(found(with(9000, 9216)).empty());
  CHECK(found(with(1500, 9216)).empty());
  CHECK(found(with(9216, 9216)).empty());
  CHECK(found(with(9000, 4200)) == "warning mtu_mismatch mlx5_1/1 (rail1)");
  CHECK(found(with(9000, 1518)) == "critical mtu_mismatch mlx5_1/1 (rail1)");
  CHECK(found(with(9000, 1518) + "mlx5_1 link_receive_bytes_total 4000000\n"
                                 "mlx5_1 link_receive_packets_total 1000") ==
        "warning mtu_mismatch mlx5_1/1 (rail1)");
}

TEST_CASE("what a host behind the switch advertises is not held against the port") {
  CHECK(found(kCabled + "* link_mtu_bytes 9000\nmlx5_1 neighbor_info kind=host switch=bmc\n"
                        "mlx5_1 neighbor_mtu_bytes switch=bmc 1500")
            .empty());
}

TEST_CASE("PFC is compared priority by priority") {
  const std::string own = kCabled + "* link_pfc_enabled priority=3 1\n";
  CHECK(found(own).empty());
  CHECK(found(own + said("*", "pfc_enabled", "priority=3 1")).empty());
  CHECK(evidence(own + said("mlx5_1", "pfc_enabled", "priority=4 1")) ==
        "PFC is on for priority 3 here, and for priority 4 at the neighbour");
}

TEST_CASE("rails of one subnet on one switch must share their VLAN") {
  const std::string odd = said("*", "vlan_id", "100") + said("mlx5_0", "vlan_id", "200");
  CHECK(found(kRoce + odd) == "warning vlan_mismatch mlx5_0/1 (rail0)");
  CHECK(found(kCabled + odd).empty());
  const std::string tie = odd + said("mlx5_1", "vlan_id", "200");
  CHECK(found(kRoce + tie) ==
        "warning vlan_mismatch mlx5_2/1 (rail2); warning vlan_mismatch mlx5_3/1 (rail3)");
}

TEST_CASE("a tag is held against the neighbour's own VLAN and those that it names") {
  const std::string tagged =
      kRoce + "mlx5_1 link_address_info interface=blue vlan=100 address=10.0.0.1/8 gid=roce_v2\n";
  CHECK(found(tagged + said("*", "vlan_id", "7")).empty());
  CHECK(found(tagged + said("*", "vlans_info", "vlans=1")).empty());
  CHECK(found(tagged + said("*", "vlans_info", "vlans=7,100")).empty());
  CHECK(evidence(tagged + said("*", "vlans_info", "vlans=7,1000")) ==
        "blue sends in VLAN 100, but the neighbour's port has only VLAN 7,1000");
  CHECK(evidence(tagged + said("*", "vlan_id", "100")) ==
        "blue sends in VLAN 100, but the neighbour sends that VLAN untagged");
}

TEST_CASE("FEC may be off on slow lanes, unless that costs frames or the siblings have it") {
  const std::string slow = "rails 4\n* link_speed_bytes_per_second 12.5e9\n* link_lanes 4\n";
  const auto mode = [](const std::string& rail, const std::string& active) {
    return fmt::format("{} link_fec_info active={} configured=auto\n", rail, active);
  };
  const std::string off = mode("*", "off");
  CHECK(found(slow + off).empty());
  CHECK(evidence(slow + off + "* link_lanes 2") == "FEC is off, and lanes of 50 Gb/s need RS");
  CHECK(evidence(slow + off + "mlx5_1 link_crc_errors_total 1..9") ==
        "FEC is off, and frames arrive damaged");
  CHECK(evidence(slow + mode("mlx5_0", "rs") + mode("mlx5_1", "baser") + mode("mlx5_2", "rs") +
                 mode("mlx5_3", "rs")) == "FEC is baser, and 3 rails like it use RS");
}

TEST_CASE("a rail without an address is a fault only among rails that have one") {
  CHECK(found(kRoce).empty());
  CHECK(found(kCabled + addressed({})).empty());
  CHECK(found(kCabled + addressed({0, 2})).empty());
  const std::string bare = kCabled + addressed({0, 2, 3});
  CHECK(found(bare) == "critical missing_gid mlx5_1/1 (rail1)");
  const std::string probed = bare + "\nproblem probe mesh missing mlx5_1/1: it has no RoCE v2 GID";
  CHECK(found(probed) == "critical missing_gid mlx5_1/1 (rail1)");
  CHECK(found(bare + "adapter mlx5_9 function=vf parent=mlx5_1").empty());
  CHECK(found(bare + "mlx5_1 link_routes 1 ended").empty());  // a Pod has taken the netdev
  CHECK(found(kCabled + addressed({}) + "mlx5_1 link_address_info address=192.0.2.1/24 ended") ==
        "critical missing_gid mlx5_1/1 (rail1)");
}

TEST_CASE("a GID of the wrong type or at an odd index is named") {
  const std::string three =
      kCabled + addressed({0, 2, 3}) + "mlx5_1 link_address_info gid=roce_v1\n";
  CHECK(evidence(three + "mlx5_1 rdma_port_gid_info index=2 type=roce_v1 address=192.0.2.1") ==
        "192.0.2.1 has a GID for RoCE v1 only");
  CHECK(evidence(three + "mlx5_1 rdma_port_gid_info index=5 type=roce_v2 address=192.0.2.1") ==
        "The RoCE v2 GID of 192.0.2.1 has index 5, but 3 on 3 other rails");
}

TEST_CASE("a rail needs a gateway only where the others have one") {
  const auto routed = [](const std::string& rail) {
    return rail + " link_gateway_info gateway=192.0.2.254 state=untried\n";
  };
  CHECK(found(kRoce + routed("mlx5_0")).empty());
  CHECK(found(kRoce + routed("*")).empty());
  CHECK(found(kRoce + routed("mlx5_0") + routed("mlx5_2") + routed("mlx5_3")) ==
        "critical missing_route mlx5_1/1 (rail1)");
  CHECK(found(kRoce + routed("*") + "mlx5_1 link_gateway_info gateway=192.0.2.9 state=failed") ==
        "warning gateway mlx5_1/1 (rail1)");
}

TEST_CASE("no subnet manager is one finding, and not the node's fault") {
  const diagnose::Verdict verdict = verdict_on(
      "adapter mlx5_0 link_layer=InfiniBand\nadapter mlx5_1 link_layer=InfiniBand\n"
      "* rdma_port_state 2");
  REQUIRE(verdict.findings.size() == 1);
  CHECK(verdict.findings[0].check == "subnet_manager");
  CHECK(verdict.findings[0].scope == diagnose::Scope::fabric);
}

TEST_CASE("a PCIe link is judged by what both its ends support") {
  const auto with = [](double now, double best) {
    return kOnPcie + fmt::format(
                         "mlx5_1 pci_path_bandwidth_bytes_per_second {}\n"
                         "mlx5_1 pci_path_max_bandwidth_bytes_per_second {}\n",
                         now, best);
  };
  CHECK(found(with(31.5e9, 31.5e9)).empty());
  CHECK(found(with(31.5e9, 63e9)) == "critical pcie_link mlx5_1");
  CHECK(found(with(63e9, 126e9)) == "warning pcie_link mlx5_1");
  CHECK(found(with(31.5e9, 63e9) + "* pci_platform_info machine=virtual") ==
        "warning pcie_link mlx5_1");
}

TEST_CASE("ACS is a fault only on a switch, and where nothing needs it") {
  const std::string on = kOnPcie + "* pci_acs_info bridge=0000:17:00.0 state=redirect\n";
  CHECK(verdict_on(on + "* pci_platform_info iommu=none").findings.size() == 1);
  for (const char* why :
       {"iommu=translated", "iommu=passthrough", "machine=virtual", "nearest_gpu=socket"}) {
    CHECK(found(on + "* pci_platform_info " + why).empty());
  }
  CHECK(found(kOnPcie + "mlx5_0 pci_acs_info bridge=0000:15:01.0 state=redirect").empty());

  const auto unread = verdict_on(kOnPcie + "mlx5_0 pci_acs_info bridge=0000:17:00.0 state=unknown");
  CHECK(unread.findings.empty());
  CHECK(std::ranges::count(unread.not_checked, "reading it needs CAP_SYS_ADMIN",
                           &diagnose::Omission::reason) == 1);
}

TEST_CASE("an adapter needs a NUMA node only where the machine has several") {
  CHECK(found(kOnPcie + "* pci_platform_numa_nodes 1").empty());
  const std::string two = kOnPcie + "* pci_platform_numa_nodes 2\nmlx5_0 pci_numa_node 0\n";
  CHECK(found(two) == "warning numa mlx5_1");
  CHECK(found(two + "* pci_platform_info machine=virtual").empty());
  CHECK(evidence(two + "mlx5_1 pci_numa_node 1\nmlx5_1 pci_platform_info nearest_gpu=remote") ==
        "Every GPU is on another socket than mlx5_1");
}

}  // namespace fabricscope::test::check_settings_test
