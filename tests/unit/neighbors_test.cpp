#include <catch2/catch.hpp>

#include <random>

#include "collectors/neighbors/ethernet.hpp"
#include "collectors/neighbors/networks.hpp"
#include "collectors/neighbors/settings.hpp"
#include "fixture.hpp"
#include "formats/lldpcli.hpp"
#include "formats/smp.hpp"

namespace fabricscope::test::neighbors_test {

using namespace neighbors;
using namespace std::string_literals;

namespace {

using lldp::Advertisement;
using Kind = lldp::Id::Kind;

std::string wide(size_t number) {
  return {static_cast<char>(number >> 8), static_cast<char>(number)};
}

std::string tlv(size_t type, const std::string& value) {
  return wide(type << 9 | value.size()) + value;
}

const std::string kHeader = "\x01\x80\xC2\0\0\x0E\2\0\0\0\0\1\x88\xCC"s;
const std::string kChassis = tlv(1, "\4\x0C\x42\xA1\0\0\1"s);
const std::string kPort = tlv(2, "\5swp1");
const std::string kTtl = tlv(3, wide(120));
const std::string kStart = kHeader + kChassis + kPort + kTtl;

// In memory of exactly its size, so that the sanitizer sees a read past the end.
std::vector<uint8_t> bytes(const std::string& text) {
  return {text.begin(), text.end()};
}

Result<Advertisement> decode(const std::string& frame) {
  return lldp::decode(bytes(frame));
}

std::string fault_of(const std::string& frame) {
  const auto said = decode(frame);
  return said ? "none" : said.error().message;
}

// A frame, and what it says. Optional TLVs come in any order, between others that mean nothing.
std::pair<std::string, Advertisement> random_frame(std::mt19937& random) {
  const auto word = [&] {
    std::string text(1 + random() % 255, 0);
    for (char& letter : text) letter = static_cast<char>('!' + random() % 223);
    return text;
  };
  const auto number = [&] { return static_cast<uint16_t>(1 + random() % 0xFFFF); };
  Advertisement said{{Kind::local, word()}, {Kind::name, word()}, number()};
  std::vector<std::string> options{tlv(9 + random() % 118, word()),
                                   tlv(127, "\0\x12\xBB"s + word())};
  const auto sometimes = [&] { return random() % 2 == 0; };
  if (sometimes()) options.push_back(tlv(4, said.port_description = word()));
  if (sometimes()) options.push_back(tlv(5, said.system_name = word()));
  if (sometimes()) options.push_back(tlv(6, said.system_description = word()));
  if (sometimes()) {
    said.can_be_station = true;
    options.push_back(tlv(7, wide(0xFFFF) + wide(*(said.capabilities = number()))));
  }
  if (sometimes()) options.push_back(tlv(127, "\0\x80\xC2\1"s + wide(*(said.vlan = number()))));
  if (sometimes()) {
    options.push_back(tlv(127, "\0\x12\x0F\4"s + wide(*(said.max_frame_bytes = number()))));
  }
  if (sometimes()) {
    said.pfc_priorities = static_cast<uint8_t>(random());
    options.push_back(tlv(127, "\0\x80\xC2\x0B"s + wide(0x0800 | *said.pfc_priorities)));
  }
  std::shuffle(options.begin(), options.end(), random);

  std::string frame = kHeader + tlv(1, "\7" + said.chassis.text) + tlv(2, "\5" + said.port.text) +
                      tlv(3, wide(said.seconds_to_live));
  for (const std::string& option : options) frame += option;
  if (sometimes()) frame += tlv(0, "") + word();
  return {frame, said};
}

std::string frame_from(const std::string& name, size_t ttl = 120, const std::string& more = "") {
  return kHeader + tlv(1, "\7" + name) + kPort + tlv(3, wide(ttl)) + more;
}

// A GPU node's sysfs.
struct Server : test::Node {
  // Below root port `root`, behind a PCIe switch.
  std::string add_function(int root, int slot) const {
    const std::string address = fmt::format("0000:{:02x}:{:02x}.0", 0x40 + root, slot);
    std::string folder =
        fmt::format("devices/pci0000:00/0000:00:{:02x}.0/0000:20:00.0/{}", root, address);
    tree.link("bus/pci/devices/" + address, folder);
    return folder;
  }
  void add_display(int root, const std::string& kind = "0x030200",
                   const std::string& vendor = "0x10de") const {
    tree.write(add_function(root, 0), {{"class", kind}, {"vendor", vendor}});
  }
  void add_adapter(int root, const std::string& netdev, const std::string& layer = "Ethernet") {
    const std::string name = fmt::format("mlx5_{}", adapters++);
    const std::string function = add_function(root, adapters);
    const std::string device = function + "/infiniband/" + name;
    tree.link("class/infiniband/" + name, device);
    tree.link(device + "/device", function);
    tree.write(device + "/ports/1", {{"link_layer", layer}});
    if (netdev.empty()) return;
    tree.write(device + "/ports/1/gid_attrs/ndevs", {{"0", netdev}});
    tree.write("class/net/" + netdev, {{"ifindex", std::to_string(1000 + adapters)},
                                       {"type", layer == "Ethernet" ? "1" : "32"},
                                       {"flags", "0x1003"},
                                       {"operstate", "up"}});
  }

  // The ports of a network, by name.
  std::string ports_in(Network network) {
    Batch batch;
    const Context now = context();
    const Machine machine = survey(now, batch);
    const auto memberships = networks.of(machine, now, batch);
    std::set<std::string> names;
    for (size_t i = 0; i < memberships.size(); ++i) {
      if (memberships[i].network == network) names.insert(machine.ports[i].name());
    }
    std::string text;
    for (const std::string& name : names) text += (text.empty() ? "" : " ") + name;
    return text;
  }

  int adapters = 0;
  Networks networks;
};

}  // namespace

TEST_CASE("an LLDP frame gives back whatever was put into it") {
  std::mt19937 random(802);
  for (int round = 0; round < 1000; ++round) {
    const auto [frame, said] = random_frame(random);
    CAPTURE(round);
    REQUIRE(decode(frame).optional() == said);
  }
}

TEST_CASE("an LLDP frame that is cut is refused, or says a part of the same") {
  std::mt19937 random(1);
  for (int round = 0; round < 10; ++round) {
    const auto [frame, said] = random_frame(random);
    size_t readable = 0;
    for (size_t size = 0; size < frame.size(); ++size) {
      const auto part = decode(frame.substr(0, size));
      if (!part || *part == said) continue;
      ++readable;
      REQUIRE(part->is_from_same_port(said));
      REQUIRE((part->system_name.empty() || part->system_name == said.system_name));
      REQUIRE((!part->vlan || part->vlan == said.vlan));
    }
    CHECK(readable <= 9);  // only between two TLVs
  }
}

TEST_CASE("an LLDP frame with damaged bytes is malformed, or still names both ends") {
  std::mt19937 random(2);
  const std::string whole = kStart + tlv(5, "leaf1") + tlv(7, wide(20) + wide(4)) +
                            tlv(8, "\5\1\xC0\0\2\1\2\0\0\0\1\0"s) + tlv(127, "\0\x80\xC2\1\0\7"s);
  int refused = 0;
  for (int round = 0; round < 10'000; ++round) {
    std::string frame = whole;
    for (int hit = 0; hit <= round % 4; ++hit) {
      frame[random() % frame.size()] = static_cast<char>(random());
    }
    const auto said = decode(frame);
    refused += said ? 0 : 1;
    REQUIRE((said ? !said->chassis.text.empty() && !said->port_name().empty()
                  : said.error().cause == Cause::malformed));
  }
  CHECK((refused > 1000 && refused < 9000));
}

TEST_CASE("an LLDP frame is refused for what the standard refuses, and for nothing else") {
  CHECK(fault_of(kHeader + kPort + kChassis + kTtl) == "the chassis id is not in its place");
  CHECK(fault_of(kHeader + kChassis + kPort) == "the TTL is not in its place");
  CHECK(fault_of(kHeader + tlv(1, "\4") + kPort + kTtl) == "the chassis id is too short");
  CHECK(fault_of(kHeader + kChassis + tlv(2, std::string(257, '\5'))) == "the port id is too long");
  CHECK(fault_of(kHeader + kChassis + tlv(2, "\x08x")) == "the port id has a reserved subtype");
  CHECK(fault_of(kStart + kPort) == "an id or the TTL is there twice");
  CHECK(fault_of(kStart + wide(5 << 9 | 9) + "leaf") == "a TLV runs past the frame's end");
  CHECK(fault_of(kHeader.substr(0, 12) + wide(0x0800) + kChassis) == "it is no LLDP frame");

  const std::string odd = tlv(7, "\4") + tlv(8, "\x20\1") + tlv(127, "\0\x80\xC2\1\7"s) + '\0';
  CHECK(decode(kStart + odd).optional() == *decode(kStart));
  const std::string tagged = kStart.substr(0, 12) + wide(0x8100) + wide(1) + kStart.substr(12);
  CHECK(decode(tagged).optional() == *decode(kStart));
}

TEST_CASE("LLDP ids and addresses are written as people write them") {
  const auto chassis = [](const std::string& id) {
    return decode(kHeader + tlv(1, id) + kPort + kTtl)->chassis.text;
  };
  CHECK(chassis("\4ABCDEF") == "41:42:43:44:45:46");
  CHECK(chassis("\5\1\xC0\0\2\7"s) == "192.0.2.7");
  CHECK(chassis("\5\2\x20\1\x0D\xB8"s + std::string(11, 0) + "\1") == "2001:db8::1");
  CHECK(chassis("\7leaf 1 \0\0"s) == "leaf 1");
  CHECK(chassis("\7A\0B"s) == "41:00:42");

  const auto managed = [](const std::string& address) {
    return tlv(8, static_cast<char>(address.size()) + address + "\2\0\0\0\1\0"s);
  };
  CHECK(decode(kStart + managed("\6ABCDEF") + managed("\1\xC0\0\2\1"s) + managed("\1\xC0\0\2\2"s))
            ->management_address == "192.0.2.1");
}

TEST_CASE("a switch port is called what its switch calls it") {
  const auto called = [](Kind kind, const char* id, const char* description) -> std::string {
    return Advertisement{.port = {kind, id}, .port_description = description}.port_name();
  };
  CHECK(called(Kind::name, "Ethernet1/1", "to-node7") == "Ethernet1/1");
  CHECK(called(Kind::name, "swp1", "Ethernet4") == "swp1");
  CHECK(called(Kind::local, "etp2", "Ethernet4") == "Ethernet4");
  CHECK(called(Kind::local, "etp2", "node7:rail0") == "etp2");
  CHECK(called(Kind::local, "531", "et-0/0/1") == "et-0/0/1");
  CHECK(called(Kind::local, "531", "to node 7") == "531");
  CHECK(called(Kind::mac, "02:00:00:00:00:01", "eth0") == "eth0");
  CHECK(called(Kind::mac, "02:00:00:00:00:01", "") == "02:00:00:00:00:01");
}

TEST_CASE("a Linux machine that bridges or routes is a switch or a host by its port") {
  using lldp::kBridge, lldp::kRouter;
  const auto is_switch = [](size_t has, size_t does, const std::string& id, const char* described) {
    return decode(kHeader + kChassis + tlv(2, id) + kTtl + tlv(4, described) +
                  tlv(7, wide(has) + wide(does)))
        ->is_switch();
  };
  const size_t both = kBridge | kRouter;
  const size_t lldpd = 0x9C;  // those two, access point and station
  CHECK(!is_switch(lldpd, both, "\3ABCDEF", "rail0"));
  CHECK(!is_switch(lldpd, kRouter, "\5ens1f0np0", "to leaf1"));
  CHECK(!is_switch(lldpd, kBridge, "\3ABCDEF", "enP2p1s0"));
  CHECK(is_switch(lldpd, both, "\3ABCDEF", "swp1"));
  CHECK(is_switch(lldpd, both, "\7etp2", "ens1f0np0"));  // SONiC, told what is at the other end
  CHECK(is_switch(lldpd, kRouter, "\5eth1", ""));
  CHECK(is_switch(lldpd, kBridge, "\3ABCDEF", "lan1"));
  CHECK(is_switch(both, both, "\3ABCDEF", "ens1f0np0"));
}

TEST_CASE("lldpcli's output of another shape is an error or an empty field, never a crash") {
  for (const char* output : {"", "Interface: eth0", R"({"lldp": {}})", R"({"lldp": [{"interf)"}) {
    CHECK(lldpcli::decode_neighbors(output).error().cause == Cause::malformed);
  }
  const auto entries = *lldpcli::decode_neighbors(R"({"lldp": [{"interface": [7,
      {"name": "eth0", "via": "CDPv2"},
      {"name": "eth1", "via": "LLDP", "age": "-1 day, 00:00:-5", "chassis": {"id": 3},
       "port": [{"mfs": [{"value": "70000"}], "descr": [{"value": false}]}], "vlan": [[]]},
      {"name": "eth2", "via": "LLDP", "age": "2 days, 01:02:03", "vlan": [
        {"vlan-id": "5", "pvid": true}, {"vlan-id": "6", "pvid": false}]}]}]})");
  REQUIRE(entries.size() == 2);
  CHECK((entries[0].advertisement == Advertisement() && !entries[0].age));
  CHECK((entries[1].advertisement.vlan == 5 && entries[1].age == 49h + 2min + 3s));
}

TEST_CASE("an InfiniBand reply that refuses, or answers something else, names no neighbour") {
  smp::Packet reply = smp::ask_neighbor(smp::Attribute::node_description, 1);
  CHECK(!smp::decode_node_description(reply));
  reply[3] = 0x81;
  reply[4] = 0x80;
  std::fill(reply.begin() + 64, reply.end(), 'x');
  CHECK(*smp::decode_node_description(reply) == std::string(64, 'x'));
  CHECK(!smp::decode_node_info(reply));
  reply[5] = 0x0C;
  CHECK(smp::decode_node_description(reply).error().message == "the neighbour refuses: status 0xc");
}

TEST_CASE("a neighbour lasts for its TTL, and is as old as its last change") {
  const Instant start(1h);
  Table table(start);
  CHECK(table.hearing(start + 60s).silence == Silence::waiting);
  CHECK(table.hearing(start + 70s).silence == Silence::not_sent);

  table.receive(bytes(frame_from("leaf1")), start + 100s, 4);
  table.receive(bytes(frame_from("leaf1")), start + 130s, 4);
  CHECK(table.hearing(start + 249s).neighbors.at(0).since == start + 100s);
  table.receive(bytes(frame_from("leaf1", 120, tlv(5, "renamed"))), start + 160s, 4);
  CHECK(table.hearing(start + 279s).neighbors.at(0).since == start + 160s);
  CHECK(table.hearing(start + 280s).neighbors.empty());
  CHECK(table.hearing(start + 280s).silence == Silence::stopped);

  table.receive(bytes(frame_from("leaf2")), start + 300s, 1);
  table.receive(bytes(frame_from("leaf3")), start + 301s, 1);
  CHECK(table.hearing(start + 302s).neighbors.at(0).said.chassis.text == "leaf2");
  CHECK((table.hearing(start + 302s).has_more && !table.hearing(start + 400s).has_more));
  table.start_over(start + 400s);
  CHECK(table.hearing(start + 401s).silence == Silence::waiting);
  CHECK((table.counts().accepted == 4 && table.counts().over_limit == 1));
}

TEST_CASE("a port that never hears LLDP blames its own side where that is likelier") {
  CHECK(likely_cause({.driver = "mlx5_core"}, Silence::not_sent) == Silence::not_sent);
  CHECK(likely_cause({.driver = "ice"}, Silence::not_sent) == Silence::firmware_agent);
  CHECK(likely_cause({.driver = "ice"}, Silence::stopped) == Silence::stopped);
  CHECK(likely_cause({.is_virtual = true}, Silence::not_sent) == Silence::virtual_function);
}

TEST_CASE("ports beside a GPU are scale-out and the rest storage, whatever then befalls them") {
  Server node;
  for (int rail = 0; rail < 3; ++rail) {
    node.add_display(rail);
    node.add_adapter(rail, fmt::format("e{}", rail));
  }
  node.add_adapter(8, "e8");
  node.add_display(8, "0x030000", "0x1a03");  // a management processor's
  node.add_adapter(9, "", "InfiniBand");
  CHECK(node.ports_in(Network::scale_out) == "e0 e1 e2");
  CHECK(node.ports_in(Network::storage) == "e8 mlx5_4/1");

  node.tree.write("class/net/e0", {{"flags", "0x1002"}, {"operstate", "down"}});
  node.tree.remove("bus/pci/devices/0000:41:00.0");
  node.time.advance(1h);
  CHECK(node.ports_in(Network::scale_out) == "e0 e1 e2");

  node.set(kStorage, "mlx5_4");
  CHECK(node.ports_in(Network::other) == "e8");
  node.set(kScaleOut, "e[12],0000:48:*");
  node.set(kOther, "mlx5_1/1");
  CHECK(node.ports_in(Network::scale_out) == "e2 e8");
  node.tree.remove("class/net/e2");  // a Pod has taken it
  CHECK(node.ports_in(Network::scale_out) == "e8 mlx5_2/1");
}

TEST_CASE("where few ports are beside a GPU, all are scale-out") {
  Server node;
  node.add_display(0);
  node.add_adapter(0, "ib0", "InfiniBand");
  node.add_adapter(1, "ib1", "InfiniBand");
  node.add_adapter(2, "", "Unknown");  // as AWS's EFA, which has no cable to follow
  node.add_adapter(3, "");             // as a switchdev port with no representor
  node.tree.write("class/net/eno1", {{"ifindex", "999"}, {"type", "1"}});
  node.set(kNetdevs, "eno1");
  CHECK(node.ports_in(Network::scale_out) == "ib0 ib1");
  CHECK(node.ports_in(Network::other) == "eno1");
}

TEST_CASE("a guest's virtual functions are its rails, beside a netdev without RDMA") {
  const Server node;
  const Machine guest{.ports = {{.netdev = {"eth0", 2}}, {.device = "mlx5_0", .is_virtual = true}}};
  const auto memberships = classify(guest, node.settings, {});
  CHECK(memberships.at(0).network == Network::other);
  CHECK(memberships.at(1).network == Network::scale_out);
}

TEST_CASE("a network rule that could match nothing is refused") {
  for (const char* rule : {"10.1.0.0", "10.1.0.0/33", "10.1/16", "10.1.*", "fd00::1", "^rail"}) {
    CHECK(!check_network_rule(rule));
  }
  for (const char* rule :
       {"10.1.0.0/16", "fd00::/64", "*", "bond0.7", "mlx5_0/1", "0000:18:00.0"}) {
    CHECK(check_network_rule(rule));
  }
}

}  // namespace fabricscope::test::neighbors_test
