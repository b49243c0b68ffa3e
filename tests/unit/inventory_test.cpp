#include "inventory/inventory.hpp"

#include <catch2/catch.hpp>

#include "fixture.hpp"
#include "inventory/ports.hpp"

namespace fabricscope::test::inventory_test {
namespace {

TEST_CASE("virtual functions and subfunctions belong to their physical function's adapter") {
  Node node;
  node.tree.add_pci_device("mlx5_0", "0000:18:00.0");
  node.tree.add_pci_device("mlx5_1", "0000:18:00.2", "0000:18:00.0");
  node.tree.link("class/infiniband/mlx5_2/device",
                 "devices/pci0000:00/0000:18:00.0/mlx5_core.sf.4");
  node.tree.write("class/infiniband/rxe0", {{"parent", "eth0"}});

  std::vector<std::string> found;
  for (const Device& device : node.context().inventory.devices) {
    found.push_back(fmt::format("{}|{}|{}|{}|{}", device.name, name_of(device.function),
                                device.pci_address, device.adapter, device.driver));
  }
  CHECK(found == std::vector<std::string>{"mlx5_0|pf|0000:18:00.0|0000:18:00.0|mlx5_core",
                                          "mlx5_1|vf|0000:18:00.2|0000:18:00.0|mlx5_core",
                                          "mlx5_2|sf|0000:18:00.0|0000:18:00.0|mlx5_core",
                                          "rxe0|||rxe0|"});
}

TEST_CASE("a host without the RDMA core has no devices, but a wrong root is an error") {
  Node node;
  CHECK(take_inventory(node.settings)->devices.empty());
  node.set(kSysfs, node.tree.path("nowhere"));
  CHECK(take_inventory(node.settings).error().message ==
        node.tree.path("nowhere") + ": no such file or directory");
}

TEST_CASE("a RoCE port's netdev is the one in its GID, such as a bond") {
  Node node;
  node.tree.add_pci_device("mlx5_bond_0", "0000:18:00.0");
  node.tree.write("class/infiniband/mlx5_bond_0",
                  {{"ports/1/gid_attrs/ndevs/0", "bond0"}, {"device/net/eth0/ifindex", "2"}});
  CHECK(*ports_of(node.context().inventory.devices[0]) == std::vector<Port>{{"1", "bond0"}});
}

TEST_CASE("an InfiniBand port's netdev is its own IPoIB interface, not a partition of it") {
  Node node;
  node.tree.add_pci_device("mlx4_0", "0000:18:00.0");
  node.tree.write("class/infiniband/mlx4_0", {{"ports/2/state", "4: ACTIVE"},
                                              {"device/net/ib0/dev_port", "0"},
                                              {"device/net/ib0/ifindex", "4"},
                                              {"device/net/ib1/dev_port", "1"},
                                              {"device/net/ib1/ifindex", "5"},
                                              {"device/net/a.8001/dev_port", "1"},
                                              {"device/net/a.8001/ifindex", "9"}});
  CHECK(*ports_of(node.context().inventory.devices[0]) ==
        std::vector<Port>{{"1", "ib0"}, {"2", "ib1"}});
}

TEST_CASE("in switchdev mode only the uplinks are ports") {
  Node node;
  node.tree.add_pci_device("mlx5_0", "0000:18:00.0");
  const auto with_ports = [&](int count) {
    for (int port = 1; port <= count; ++port) {
      node.tree.write(fmt::format("class/infiniband/mlx5_0/ports/{}", port),
                      {{"state", "1: DOWN"}});
    }
    return *ports_of(node.context().inventory.devices[0]);
  };
  const auto add_netdev = [&](int function) {
    node.tree.write(fmt::format("devices/pci0000:00/0000:18:00.{0}/net/eth{0}", function),
                    {{"ifindex", "2"}});
  };
  add_netdev(0);
  CHECK(with_ports(2) == std::vector<Port>{{"1", "eth0"}, {"2", ""}});  // dual-port RoCE
  node.tree.write("class/infiniband/mlx5_0/hw_counters", {{"out_of_buffer", "0"}});

  // A function has a port of its own, one for each virtual function, and its uplink.
  SECTION("of a function whose neighbour has a device of its own") {
    node.tree.add_pci_device("mlx5_1", "0000:18:00.1");
    add_netdev(1);
    CHECK(with_ports(4) == std::vector<Port>{{"4", "eth0"}});
  }
  SECTION("of a bond") {
    add_netdev(1);
    node.tree.write("class/net/bond0/bonding", {{"slaves", "eth0 eth1"}});
    node.tree.link("devices/pci0000:00/0000:18:00.0/net/eth0/master", "class/net/bond0");
    CHECK(with_ports(5) == std::vector<Port>{{"3", "bond0"}});
  }
  SECTION("of four planes, numbered as on a ConnectX-8") {
    for (const int function : {1, 2, 3}) add_netdev(function);
    CHECK(with_ports(12) ==
          std::vector<Port>{{"3", "eth0"}, {"6", "eth1"}, {"9", "eth2"}, {"12", "eth3"}});
  }
}

TEST_CASE("a multi-plane adapter's management device is read only if it is asked for") {
  Node node;
  node.tree.add_pci_device("mlx5_0", "0000:18:00.0");
  node.tree.link("class/infiniband/smi1/device", "devices/pci0000:00/0000:18:00.0");
  CHECK(take_inventory(node.settings)->devices.size() == 1);
  node.set(kIncludeDevices, "mlx5_*,smi*");
  CHECK(take_inventory(node.settings)->devices.size() == 2);
}

}  // namespace
}  // namespace fabricscope::test::inventory_test
