#include "sys/netlink.hpp"

#include <catch2/catch.hpp>
#include <linux/ethtool_netlink.h>
#include <linux/genetlink.h>
#include <net/if.h>

#include <climits>
#include <set>

#include "sys/ethtool.hpp"
#include "sys/rtnetlink.hpp"
#include "without_descriptors.hpp"

namespace fabricscope::sys::netlink::netlink_test {
namespace {

using Catch::Contains;

Interface loopback() {
  return {"lo", if_nametoindex("lo")};
}

TEST_CASE("attributes are read by type, and only at their own width") {
  // Little-endian: length, type, payload, padding. Type 2 carries the nested flag.
  const std::vector<uint8_t> bytes = {7,  0, 1, 0,    'i', 'b', 0, 0,  //
                                      12, 0, 2, 0x80, 8,   0,   5, 0, 0x28, 0x23, 0, 0};
  const Attributes attributes(bytes);
  CHECK(attributes.text(1) == "ib");
  CHECK(attributes.nest(2).number<uint32_t>(5) == 9000U);
  CHECK_FALSE(attributes.nest(2).number<uint16_t>(5));
  CHECK_FALSE(attributes.nest(2).number<uint64_t>(5));
  CHECK_FALSE(attributes.nest(3).nest(4).number<uint32_t>(5));
}

TEST_CASE("an attribute that does not fit ends the run") {
  const uint8_t length = GENERATE(uint8_t{0}, uint8_t{3}, uint8_t{6}, uint8_t{255});
  const std::vector<uint8_t> bytes = {5, 0, 1, 0, 7, 0, 0, 0, length, 0, 2, 0, 9};
  CHECK(Attributes(bytes).number<uint8_t>(1) == 7);
  CHECK_FALSE(Attributes(bytes).find(2));
}

TEST_CASE("a nest stays whole while its request grows") {
  const std::string text(5000, 'x');
  Request request(1);
  request.nest(1, [&] { request.put_text(2, text).put_flag(3); }).put<uint8_t>(4, 9);
  CHECK(request.attributes().nest(1).text(2) == text);
  CHECK(request.attributes().nest(1).find(3));
  CHECK(request.attributes().number<uint8_t>(4) == 9);
}

TEST_CASE("the kernel's generic netlink families are found by name and by a dump") {
  Socket socket = *Socket::open(NETLINK_GENERIC);
  CHECK(*socket.family("nlctrl") == GENL_ID_CTRL);
  CHECK(socket.family("fabricscope").error().cause == Cause::unsupported);

  std::set<std::string> names;
  REQUIRE(socket.dump({GENL_ID_CTRL, CTRL_CMD_GETFAMILY}, [&](Attributes family) {
    names.emplace(family.text(CTRL_ATTR_FAMILY_NAME));
  }));
  CHECK(names.contains("nlctrl"));
  CHECK(names.contains("ethtool"));
}

TEST_CASE("a request that the kernel does not answer times out, and the socket lives on") {
  Socket socket = *Socket::open(NETLINK_GENERIC, 10ms);
  CHECK(socket.get(Request(NLMSG_NOOP)).error().cause == Cause::timeout);
  CHECK(socket.family("nlctrl"));
}

TEST_CASE("an error whose number cannot be negated is still an error") {
  struct {
    nlmsghdr header{};
    int code = INT_MIN;
  } last;
  last.header.nlmsg_len = sizeof last;
  CHECK(outcome_of(&last.header).error().code == EPROTO);
}

TEST_CASE("rtnetlink names a shortage of descriptors as one") {
  const auto opened = test::without_descriptors(Rtnetlink::open);
  CHECK(opened.error().cause == Cause::limit);
}

TEST_CASE("ethtool's netlink and its ioctl agree on the loopback's link") {
  Ethtool ethtool = *Ethtool::open();
  ethtool_value link{ETHTOOL_GLINK, 7};
  REQUIRE(ethtool.ioctl(loopback(), &link));
  const auto reply = ethtool.get(ETHTOOL_MSG_LINKSTATE_GET, loopback());
  REQUIRE(reply);
  CHECK(reply->number<uint8_t>(ETHTOOL_A_LINKSTATE_LINK) == link.data);
  CHECK(ethtool.get(ETHTOOL_MSG_FEC_GET, loopback()).error().cause == Cause::unsupported);
}

TEST_CASE("a netdev that has another name by now is refused in the kernel's words") {
  Ethtool ethtool = *Ethtool::open();
  const auto reply = ethtool.get(ETHTOOL_MSG_LINKSTATE_GET, {"rail0", loopback().index});
  REQUIRE_FALSE(reply);
  CHECK(reply.error().cause == Cause::missing);
  CHECK_THAT(reply.error().message, Contains("(ifindex and name do not match)"));
}

}  // namespace
}  // namespace fabricscope::sys::netlink::netlink_test
