#include <catch2/catch.hpp>

#include "fixture.hpp"
#include "topology/map.hpp"

namespace fabricscope::test::topology_map_test {

using namespace topology;
using Catch::Matchers::Contains;

namespace {

Map map_of(const std::vector<std::string>& hosts) {
  Map map;
  map.cabling.hosts = hosts;
  map.cabling.switches = {{"leaf \"1\"\n", "02:00:00:00:00:01", true}, {"spine1"}};
  for (uint32_t host = 0; host < hosts.size(); ++host) {
    map.seats.push_back({{fmt::format("leaf-{}", host), "spine-a", "core-a"}, host % 2});
    map.cabling.host_links.push_back({0, host, fmt::format("swp{}", host), "rail0"});
  }
  map.cabling.switch_links = {{0, 1, "swp49", "swp1"}};
  map.cabling.oddities = {{"miswired", "gpu1", "rail0", "leaf2", "swp1", "expected leaf1"}};
  map.domains = {{"spine", "spine-a", {1, 0}}};
  return map;
}

std::vector<std::string> numbered_hosts(int count) {
  std::vector<std::string> hosts(count);
  for (int host = 0; host < count; ++host) hosts[host] = fmt::format("gpu{}", host);
  return hosts;
}

}  // namespace

TEST_CASE("topology: a map reads back as it was written, plain or in gzip") {
  const Map map = map_of(numbered_hosts(GENERATE(3, 3000)));
  const std::string bytes = encode_map(map);
  CHECK(bytes.starts_with('{') == (map.seats.size() == 3));
  CHECK(*decode_map(bytes) == map);

  const test::Tree tree;
  REQUIRE(write_map(tree.path("map"), bytes));
  CHECK(*read_map(tree.path("map")) == map);
  CHECK((*find_placement(tree.path("map"), "gpu2"))->leaf == "leaf-2");
}

TEST_CASE("topology: a map that is cut off anywhere gives no answer") {
  const std::string bytes = encode_map(map_of(numbered_hosts(GENERATE(3, 3000))));
  const test::Tree tree;
  for (const size_t size : {size_t{0}, bytes.find('\n') + 1, bytes.size() / 2, bytes.size() - 3}) {
    REQUIRE(write_map(tree.path("map"), bytes.substr(0, size)));
    const auto found = find_placement(tree.path("map"), "gpu0");
    REQUIRE(!found);
    CHECK(found.error().cause == Cause::malformed);
  }
  CHECK(find_placement(tree.path("none"), "gpu0").error().cause == Cause::missing);
}

TEST_CASE("topology: a host is found by a short or qualified name, where that is unambiguous") {
  const test::Tree tree;
  const Map map = map_of({"A.example.net", "b", "c.east.net", "c.west.net", "10.0.0.1"});
  REQUIRE(write_map(tree.path("map"), encode_map(map)));
  const auto leaf_of = [&](std::string_view host) {
    return (*find_placement(tree.path("map"), host)).value_or(Placement{}).leaf;
  };
  CHECK(leaf_of("a") == "leaf-0");
  CHECK(leaf_of("b.example.net.") == "leaf-1");
  CHECK(leaf_of("c.west.net") == "leaf-3");
  CHECK(leaf_of("c").empty());
  CHECK(leaf_of("a.example.org").empty());
  CHECK(leaf_of("10").empty());
}

TEST_CASE("topology: a newer map is refused by its version, and additions are passed over") {
  CHECK_THAT(decode_map(R"({"format":"fabricscope-map","version":2})").error().message,
             Contains("version 2") && Contains("upgrade"));
  const auto map = decode_map(R"({"format":"fabricscope-map","version":1,"more":1}
      {"hosts":["gpu1"],"labels":{"storage-leaf":"s","rack":"r"},"more":1}
      {"rack":"r"}
      {"end":true})");
  REQUIRE(map);
  CHECK(map->seats.at(0).placement == Placement{.storage_leaf = "s"});
}

TEST_CASE("topology: a domain's name depends on the set of its switches alone") {
  using Switches = std::vector<cabling::Switch>;
  // The digest was computed apart, from FNV-1a's definition.
  const std::string name = "leaf-1-137a719ea2";
  CHECK(domain_name(kLeaf, Switches{{"leaf1", "0a:01"}, {"leaf2", "0a:02"}}) == name);
  CHECK(domain_name(kLeaf, Switches{{"leaf2", "0x0A02"},
                                    {"MF0;Leaf1:MQM9700/U1", "0A:01"},
                                    {"leaf2.example.net", "0a:02"}}) == name);
  CHECK(domain_name(kLeaf, Switches{{"sonic", "01"}}) !=
        domain_name(kLeaf, Switches{{"sonic", "02"}}));
  for (const std::string& odd : {std::string(300, 'x'), std::string("\xFF./"), std::string()}) {
    CHECK(is_domain_name(domain_name(kStorageLeaf, Switches{{odd}})));
  }
}

}  // namespace fabricscope::test::topology_map_test
