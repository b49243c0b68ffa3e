#include "inventory/netdevs.hpp"

#include <catch2/catch.hpp>

#include "collectors/lock_budget.hpp"
#include "collectors/surveyed.hpp"
#include "fixture.hpp"
#include "without_descriptors.hpp"

namespace fabricscope::test::netdevs_test {
namespace {

using Catch::Contains;

struct Cabled : Node {
  void add_netdev(const std::string& name, const TextList& lowers = {}) {
    tree.write("class/net/" + name, {{"ifindex", std::to_string(++last_index)}, {"type", "1"}});
    for (const auto& lower : lowers) {
      tree.link(fmt::format("class/net/{}/lower_{}", name, lower), "class/net/" + lower);
    }
  }

  void add_device(const std::string& name, const std::string& netdev, bool is_virtual = false) {
    tree.add_pci_device(name, fmt::format("0000:18:00.{}", functions++),
                        is_virtual ? "0000:18:00.0" : "");
    tree.write("class/infiniband/" + name, {{"ports/1/gid_attrs/ndevs/0", netdev}});
  }

  TextList covered() {
    batch.clear();
    TextList found;
    for (const Netdev& netdev : covered_netdevs(context(), batch)) {
      found.push_back(fmt::format("{} {}/{}", netdev.name, netdev.device, netdev.port));
    }
    return found;
  }

  Batch batch;
  int last_index = 0;
  int functions = 0;
};

TEST_CASE_METHOD(Cabled, "a VLAN on a bond stands for the bond's members") {
  for (const char* name : {"eth0", "eth1", "veth0"}) add_netdev(name);
  add_netdev("bond0", {"eth0", "eth1"});
  add_netdev("bond0.7", {"bond0"});
  add_device("mlx5_bond_0", "bond0.7");
  CHECK(covered() == TextList{"eth0 mlx5_bond_0/1", "eth1 mlx5_bond_0/1"});

  set(kExcludeNetdevs, "*1");
  CHECK(covered() == TextList{"eth0 mlx5_bond_0/1"});
}

TEST_CASE_METHOD(Cabled, "a netdev that two RDMA devices share is covered once") {
  add_netdev("eth0");
  add_netdev("eth0.7", {"eth0"});
  add_device("mlx5_0", "eth0");
  add_device("rxe0", "eth0.7");
  set(kIncludeNetdevs, "eth*");
  CHECK(covered() == TextList{"eth0 mlx5_0/1"});
}

TEST_CASE_METHOD(Cabled, "virtual functions and netdevs without RDMA are covered only by name") {
  for (const char* name : {"eth0", "eth0v0", "eth0v1", "mgmt0"}) add_netdev(name);
  tree.write("class/net", {{"bonding_masters", ""}});
  add_device("mlx5_0", "eth0");
  add_device("mlx5_1", "eth0v0", true);
  add_device("mlx5_2", "eth0v1", true);
  CHECK(covered() == TextList{"eth0 mlx5_0/1"});

  set(kIncludeNetdevs, "mgmt0,eth0v1,bond*");
  CHECK(covered() == TextList{"eth0 mlx5_0/1", "eth0v1 mlx5_2/1", "mgmt0 /"});
  CHECK(batch.problems().empty());
}

TEST_CASE_METHOD(Cabled, "a bridge does not stand for its veths") {
  add_netdev("veth0");
  add_netdev("br0", {"veth0"});
  tree.write("class/net/br0", {{"bridge/stp_state", "0"}});
  add_device("rxe0", "br0");
  CHECK(covered() == TextList{"br0 rxe0/1"});
}

TEST_CASE_METHOD(Cabled, "a pattern that matches every veth is cut short, after the RDMA ports") {
  for (int i = 0; i < 100; ++i) add_netdev(fmt::format("veth{}", i));
  add_netdev("zeth0");
  add_device("mlx5_0", "zeth0");
  set(kIncludeNetdevs, "*");
  const TextList found = covered();
  CHECK(found.size() == 64);
  CHECK(found.front() == "zeth0 mlx5_0/1");
  REQUIRE(batch.problems().size() == 1);
  CHECK_THAT(batch.problems()[0].message, Contains("more than 64 netdevs"));
}

TEST_CASE_METHOD(Cabled, "a netdev that went into a Pod is named, and hides no other") {
  add_netdev("eth1");
  add_device("mlx5_0", "net1");
  add_device("mlx5_1", "eth1");
  CHECK(covered() == TextList{"eth1 mlx5_1/1"});
  CHECK(problems_of(batch) == TextList{"mlx5_0: its netdev net1 is not in this network namespace"});
}

TEST_CASE_METHOD(Cabled, "an IPoIB netdev is told from an Ethernet one") {
  add_netdev("eth0");
  add_netdev("ib0");
  tree.write("class/net/ib0", {{"type", "32"}});
  set(kIncludeNetdevs, "*");
  const auto netdevs = covered_netdevs(context(), batch);
  CHECK_FALSE(netdevs.at(0).infiniband);
  CHECK(netdevs.at(1).infiniband);
}

TEST_CASE_METHOD(Cabled, "no driver is asked about the netdevs of a captured tree") {
  add_netdev("lo");
  CHECK(require_live_netdevs(context().inventory).error().cause == Cause::unsupported);
  CHECK(require_live_netdevs({"/sys", {}}));
}

TEST_CASE_METHOD(Cabled, "a count of carrier changes that cannot be read stays as it was") {
  add_netdev("eth0");
  const std::string path = tree.path("class/net/eth0");
  CHECK(carrier_changes(path, 3) == 3);
  CHECK(carrier_changes(tree.path("class/net/gone"), 3) == 3);
  tree.write("class/net/eth0", {{"carrier_changes", "5"}});
  CHECK(carrier_changes(path, 3) == 5);
}

constexpr Setting<Duration> kAllowance{"test.budget", "100ms"};

struct Budgeted : Node {
  using Steps = std::vector<size_t>;

  Steps spend(Duration each, size_t steps = 4) {
    batch.clear();
    Steps taken;
    budget.spend_in_turn(context(), batch, steps, [&](size_t step) {
      taken.push_back(step);
      time.advance(each);
    });
    return taken;
  }

  int passes_sat_out() {
    int passes = 0;
    while (passes < 1000 && spend(0ms).empty()) ++passes;
    return passes;
  }

  LockBudget budget{kAllowance};
  Batch batch;
};

TEST_CASE_METHOD(Budgeted, "a pass that runs out of time goes on with the next port next time") {
  CHECK(spend(1ms) == Steps{0, 1, 2, 3});
  CHECK(batch.problems().empty());
  CHECK(spend(50ms) == Steps{0, 1});
  CHECK_THAT(problems_of(batch).at(0), Contains("test.budget (100 ms a pass)"));
  CHECK(spend(50ms) == Steps{2, 3});
  CHECK(budget.exhausted_passes() == 2);
  CHECK(budget.spent() == 204ms);
}

TEST_CASE_METHOD(Budgeted, "the first pass reads every port, and owes nothing for it") {
  CHECK(spend(1s) == Steps{0, 1, 2, 3});
  CHECK(passes_sat_out() == 0);
}

TEST_CASE_METHOD(Budgeted, "one long wait for the lock costs one pass, each time") {
  spend(0ms);
  for (int waits = 0; waits < 2; ++waits) {
    CHECK(spend(1h).size() == 1);
    CHECK(passes_sat_out() == 1);
  }
}

TEST_CASE_METHOD(Budgeted, "calls that stay slow are paid for in full, up to a limit") {
  const auto [each, owed] = GENERATE(table<Duration, int>({{1s, 9}, {1h, 60}}));
  spend(0ms);
  CHECK(spend(each) == Steps{0});
  CHECK(spend(each).empty());
  CHECK(spend(each) == Steps{1});
  CHECK(passes_sat_out() == owed);
}

TEST_CASE_METHOD(Budgeted, "steps that are sorted anew for each pass are taken from the first") {
  Steps taken;
  for (int pass = 0; pass < 3; ++pass) {
    budget.spend(context(), batch, 2, [&](size_t step) {
      taken.push_back(step);
      time.advance(100ms);
    });
  }
  CHECK(taken == Steps{0, 1, 0, 0});
}

TEST_CASE_METHOD(Budgeted, "the turn stays among the ports when some of them go") {
  spend(0ms);
  CHECK(spend(34ms) == Steps{0, 1, 2});
  CHECK(spend(0ms, 2) == Steps{1, 0});
  CHECK(spend(0ms, 0).empty());
  CHECK(batch.problems().empty());
}

struct Walked : Node {
  // How many of so many passes walk.
  int walks_in(int passes) {
    int walks = 0;
    for (; passes > 0; --passes) {
      Batch batch;
      Context now = context();
      now.edition = edition;
      known = surveyed.get(now, batch, std::exchange(has_news, false), [&] {
        if (is_ailing) batch.report(failure(Cause::limit, "too many open files"));
        if (is_short) CHECK_FALSE(without_descriptors([] { return sys::Directory::open("/"); }));
        ++walks;
        return truth;
      });
    }
    return walks;
  }

  Surveyed<int> surveyed;
  uint64_t edition = 0;
  bool has_news = false;
  bool is_short = false;
  bool is_ailing = false;
  int truth = 1;
  int known = 0;
};

TEST_CASE_METHOD(Walked, "a walk that has settled is made once in thirteen passes") {
  CHECK(walks_in(2) == 2);
  CHECK(walks_in(26) == 2);
  truth = 2;
  CHECK(walks_in(12) == 0);
  CHECK(walks_in(1) == 1);
  CHECK(known == 2);
}

TEST_CASE_METHOD(Walked, "news or a reload brings a walk, and one more for what follows late") {
  walks_in(3);
  if (GENERATE(true, false)) {
    has_news = true;
  } else {
    ++edition;
  }
  CHECK(walks_in(1) == 1);
  truth = 2;
  CHECK(walks_in(10) == 2);
  CHECK(known == 2);
}

TEST_CASE_METHOD(Walked, "a walk that runs out of descriptors changes nothing") {
  walks_in(1);
  is_short = true;
  truth = 0;
  CHECK(walks_in(5) == 5);
  CHECK(known == 1);
}

TEST_CASE_METHOD(Walked, "a walk with a problem is made on every pass") {
  is_ailing = true;
  CHECK(walks_in(10) == 10);
}

}  // namespace
}  // namespace fabricscope::test::netdevs_test
