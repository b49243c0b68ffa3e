// The same cables give the same labels again, however badly they are laid and named.
#include <catch2/catch.hpp>

#include <random>

#include "formats/cabling/builder.hpp"
#include "formats/cabling/identity.hpp"
#include "formats/cabling/read.hpp"
#include "topology/domains.hpp"

namespace fabricscope::test::topology_stability_test {

using namespace topology;

namespace {

#ifdef __SANITIZE_ADDRESS__
constexpr uint32_t kTangles = 100;  // that build is not optimised
#else
constexpr uint32_t kTangles = 10'000;
#endif
constexpr Absence kToday{WallTime(1000h), 24h};

constexpr std::array kNames{"a", "A", "a.", "a..", "a.x", "a.y", ".", ".x", "b", "c", "leaf-a"};
constexpr std::array kIds{"", "", "", ":", "0x", "1", "0x1", "0x0x1", "0:2", "02", "0xyz", "yz"};

bool moves_no_host(const cabling::Cabling& cables) {
  const Map first = *resolve(cables, {}, kToday);
  return resolve(cables, first, kToday)->seats == first.seats;
}

// For each host, the number of the leaf at the end of each of its cables.
cabling::Cabling hosts_on(const std::vector<std::vector<int>>& leaves) {
  cabling::Builder builder;
  auto& links = builder.cabling.host_links;
  for (size_t host = 0; host < leaves.size(); ++host) {
    for (const int leaf : leaves[host]) {
      links.push_back({builder.a_switch(fmt::format("leaf{}", leaf)),
                       builder.host(fmt::format("gpu{}", host)), std::to_string(links.size())});
    }
  }
  return builder.cabling;
}

// A few machines with names that are easily confused, cabled at random.
cabling::Cabling tangle(uint32_t seed) {
  std::mt19937 random(seed);
  cabling::Builder builder;
  const auto any = [&](const auto& texts) { return texts.at(random() % texts.size()); };
  const auto any_switch = [&] {
    const char* name = any(kNames);
    return builder.a_switch(name, any(kIds));
  };
  cabling::Cabling& cables = builder.cabling;
  for (size_t left = 1 + random() % 14; left > 0; --left) {
    cables.host_links.push_back({any_switch(), builder.host(any(kNames)), std::to_string(left),
                                 fmt::format("rail{}", random() % 3)});
  }
  for (size_t left = random() % 12; left > 0; --left) {
    const cabling::Link link{any_switch(), any_switch(), fmt::format("up{}", left)};
    if (link.at != link.peer) cables.switch_links.push_back(link);
  }
  for (cabling::Switch& each : cables.switches) each.is_surveyed = random() % 2 == 0;
  return cables;
}

}  // namespace

TEST_CASE("stability: the common form of a name or an id is its own, and is not empty") {
  const auto check = [](auto common_form, std::string_view text) {
    INFO(text);
    CHECK(common_form(text).empty() == text.empty());
    CHECK(common_form(common_form(text)) == common_form(text));
  };
  for (const char* id : kIds) check(cabling::bare_id, id);
  for (const char* name : kNames) {
    check(cabling::full_name, name);
    check(cabling::short_name, name);
  }
  CHECK(cabling::bare_id("0xB8:3F:d2") == "b83fd2");
}

TEST_CASE("stability: cables that are laid at random give the same labels again") {
  for (uint32_t seed = 0; seed < kTangles; ++seed) {
    INFO(seed);
    REQUIRE(moves_no_host(tangle(seed)));
  }
}

TEST_CASE("stability: a vote that is split is held again, though its first round shows no oddity") {
  CHECK(moves_no_host(hosts_on({{4}, {0, 1, 4}, {4, 4}})));
}

TEST_CASE("stability: a vote that needs more than four rounds still settles") {
  CHECK(moves_no_host(
      hosts_on({{8, 12, 13, 14}, {5, 11, 13}, {2, 11, 15}, {0}, {6, 8}, {6, 14, 15}, {13}})));
}

TEST_CASE("stability: cables that disagree give the same labels again") {
  const cabling::Cabling cables = *cabling::read_cabling(
      "host,host_port,switch\n"
      "gpu01,rail0,leaf1\ngpu01,rail1,leaf2\ngpu02,rail0,leaf1\ngpu04,other,leaf2\n"
      "gpu03,rail0,leaf3\ngpu03,rail1,leaf4\ngpu04,rail0,leaf5\ngpu04,rail1,leaf6\n"
      "leaf1,up,spine1\nleaf2,up,spine1\nleaf3,up,spine1\nleaf4,up,spine1\n"
      "leaf5,up,spine2\nleaf6,up,spine2\nspine1,up,core1\nspine2,up,core1\n");
  REQUIRE_FALSE(resolve(cables, {}, kToday)->cabling.oddities.empty());
  CHECK(moves_no_host(cables));
}

TEST_CASE("stability: a switch with no id is known again beside namesakes that have one") {
  const cabling::Cabling cables{
      .hosts = {"gpu1", "gpu2"},
      .switches = {{"leaf1", "a1", true},
                   {"leaf2", "a2", true},
                   {"sonic", "", true},
                   {"sonic", "b1", false},
                   {"sonic", "b2", false}},
      .host_links = {{0, 0, "swp1", "rail0"}, {1, 1, "swp1", "rail0"}, {4, 1, "swp2", "rail1"}},
      .switch_links = {{0, 2, "swp2", "swp0"}, {0, 3, "swp2", "swp1"}, {1, 2, "swp2", "swp2"}}};
  CHECK(moves_no_host(cables));
}

TEST_CASE("stability: a switch whose id is only separators is not every switch with no id") {
  const cabling::Cabling cables{.hosts = {"gpu1", "gpu2"},
                                .switches = {{"leaf1", "a1", true},
                                             {"leaf2", "a2", true},
                                             {"spine1", "", false},
                                             {"spine1b", "b1", true},
                                             {"spine2", ":", false},
                                             {"spine2b", "b2", true}},
                                .host_links = {{0, 0, "swp1", "rail0"}, {1, 1, "swp1", "rail0"}},
                                .switch_links = {{0, 2, "swp2", "swp1"},
                                                 {0, 3, "swp3", "swp1"},
                                                 {1, 4, "swp2", "swp1"},
                                                 {1, 5, "swp3", "swp1"}}};
  CHECK(moves_no_host(cables));
}

}  // namespace fabricscope::test::topology_stability_test
