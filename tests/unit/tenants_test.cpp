#include <catch2/catch.hpp>

#include "collectors/rdma/rdma.hpp"
#include "fixture.hpp"

namespace fabricscope::test::tenants_test {
namespace {

using Names = std::vector<std::string>;

// A physical function, and Pods that have virtual functions of it in exclusive mode.
struct Host : Node {
  Host() {
    tree.add_pci_device("mlx5_0", "0000:18:00.0");
    collector = rdma::kType.sources(context()).front().open();
  }

  void lend(const std::string& name, const std::string& address, uint64_t network) {
    const std::string function = "devices/pci0000:00/" + address;
    tree.add_pci_device(address, address, "0000:18:00.0");
    tree.remove("class/infiniband/" + address);
    leases.all.push_back({{name, network},
                          tree.path(function),
                          {{network},
                           std::make_shared<const sys::Fd>(),
                           tree.path(function + "/infiniband/" + address),
                           true}});
  }

  void set_sent(size_t lease, uint64_t bytes) const {
    tree.write(leases.all[lease].tenant.held.substr(tree.root().size()),
               {{"ports/1/hw_counters/tx_bytes", std::to_string(bytes)}});
  }

  Names look() {
    const Inventory previous = inventory;
    context();
    REQUIRE(add_tenants(inventory, leases, previous, {}));
    Names names;
    for (const Device& device : inventory.devices) names.push_back(device.name);
    return names;
  }

  Series read() {
    look();
    time.advance(1min);
    Batch batch;
    REQUIRE(collector->collect({settings, inventory, time.clock()}, batch));
    return series_of(batch);
  }

  Leases leases;
  std::unique_ptr<Collector> collector;
};

constexpr const char* kOwned = R"(fabric_rdma_owner_transmit_bytes_total{device="vf",port="1"})";

TEST_CASE("a virtual function in a Pod names its parent") {
  Host host;
  host.lend("vf", "0000:18:00.2", 7);
  CHECK(host.read().contains(R"(fabric_rdma_device_info{device="vf",driver="mlx5_core",)"
                             R"(pci_address="0000:18:00.2",function="vf",parent="mlx5_0"})"));
}

TEST_CASE("devices of one name in different namespaces each have their own series") {
  Host host;
  host.lend("mlx5_0", "0000:18:00.2", 7);
  host.lend("mlx5_0", "0000:18:00.3", 8);
  host.set_sent(0, 70);
  host.set_sent(1, 80);
  CHECK(host.look() == Names{"mlx5_0", "mlx5_0@7", "mlx5_0@8"});
  const Series series = host.read();
  CHECK(series.at(R"(fabric_rdma_transmit_bytes_total{device="mlx5_0@7",port="1"})") == 70);
  CHECK(series.at(R"(fabric_rdma_transmit_bytes_total{device="mlx5_0@8",port="1"})") == 80);
}

TEST_CASE("a tenant's bytes go on across a reset, and start anew for a namesake") {
  Host host;
  host.lend("vf", "0000:18:00.2", 7);
  for (const auto& [counted, owned] : {std::pair(1000, 0), {1400, 400}, {30, 430}}) {
    host.set_sent(0, counted);
    CHECK(host.read().at(kOwned) == owned);
  }
  host.set_sent(0, 5000);
  host.leases.all[0].tenant.sysfs = std::make_shared<const sys::Fd>();
  CHECK(host.read().at(kOwned) == 0);
}

TEST_CASE("a device that has left stays until the search has looked, and no longer") {
  Host host;
  host.leases.at_home = {{"mlx5_0", host.inventory.devices[0].inode}};
  host.tree.remove("class/infiniband/mlx5_0");
  CHECK(host.look() == Names{"mlx5_0"});
  host.leases.at_home.clear();
  CHECK(host.look().empty());
}

TEST_CASE("a device that has returned is listed once, though the search still has it abroad") {
  Host host;
  host.lend("mlx5_0", "0000:18:00.2", host.inventory.devices[0].inode);
  CHECK(host.look() == Names{"mlx5_0"});
  CHECK(!host.inventory.devices[0].tenant);
}

TEST_CASE("a virtual function can be kept to its state until a Pod takes its netdev") {
  Host host;
  host.set(rdma::kUnownedCounters, "false");
  host.tree.add_pci_device("vf", "0000:18:00.2", "0000:18:00.0");
  host.tree.write("class/infiniband", {{"mlx5_0/ports/1/hw_counters/tx_bytes", "1"},
                                       {"vf/ports/1/hw_counters/tx_bytes", "2"},
                                       {"vf/device/net/eth2/ifindex", "9"}});
  const std::string sent = R"(fabric_rdma_transmit_bytes_total{device="vf",port="1"})";
  const Series unowned = host.read();
  CHECK(unowned.at(R"(fabric_rdma_port_state{device="vf",port="1"})") == 4);
  CHECK(unowned.at(R"(fabric_rdma_reads_total{source="mlx5_0",kind="hw_counters"})") == 1);
  CHECK(!unowned.contains(sent));

  host.tree.remove("class/infiniband/vf/device/net/eth2");
  CHECK(host.read().at(sent) == 2);
  host.tree.write("class/infiniband", {{"vf/device/net/eth2/ifindex", "9"}});
  CHECK(!host.read().contains(sent));
}

}  // namespace
}  // namespace fabricscope::test::tenants_test
