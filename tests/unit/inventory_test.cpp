#include "inventory/inventory.hpp"

#include <catch2/catch.hpp>

#include "fixture.hpp"
#include "inventory/ports.hpp"

namespace fabricscope::test {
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

}  // namespace
}  // namespace fabricscope::test
