// What the system tests of sFlow cannot reach: time, and many thousands of seeded inputs.
#include "collectors/sflow/sflow.hpp"

#include <catch2/catch.hpp>

#include <numeric>
#include <random>

#include "../fuzz/sflow_properties.hpp"
#include "collectors/sflow/ledger.hpp"
#include "fabricscope/text.hpp"
#include "fixture.hpp"

namespace fabricscope::test::sflow_test {
namespace {

using namespace sflow;
using Wire = std::vector<uint8_t>;
using Words = std::initializer_list<uint32_t>;

Wire operator+(Wire first, const Wire& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Wire hex(std::string_view text) {
  Wire bytes;
  for (const std::string_view group : split(text, ' ')) {
    for (size_t at = 0; at < group.size(); at += 2) {
      bytes.push_back(static_cast<uint8_t>(*parse_count(group.substr(at, 2), 16)));
    }
  }
  return bytes;
}

Wire words(Words numbers) {
  Wire bytes;
  for (const uint32_t number : numbers) bytes = bytes + hex(fmt::format("{:08x}", number));
  return bytes;
}

Wire sized(const Wire& body) {
  return words({static_cast<uint32_t>(body.size())}) + body + Wire(-body.size() % 4);
}

Wire tagged(uint32_t tag, const Wire& body) {
  return words({tag}) + sized(body);
}

Wire listed(const std::vector<Wire>& items) {
  return std::accumulate(items.begin(), items.end(), words({static_cast<uint32_t>(items.size())}),
                         [](const Wire& all, const Wire& one) { return all + one; });
}

const Wire kMacs = hex("020000000002 020000000001");
const Wire kIpv4Udp = hex("0800 456a0040 00004000 40110000 0a010001 0a010002");
const Wire kIpv6Addresses =
    hex("20010db8000000000000000000000001 "
        "20010db8000000000000000000000002");
const Wire kWrite = hex("c00012b7 002c0000 0a00ffff 00000011 00000001");
const Wire kRoce = kMacs + kIpv4Udp + kWrite;
const Wire kTunnel = hex("c00012b5 00600000 08000000 00138900");
// QinQ, IPv6 with a hop-by-hop header, VXLAN, and inside it an acknowledgement that is a NAK.
const Wire kNested = kMacs + hex("88a8 a0c8 8100 012c 86dd 60300000 00600040") + kIpv6Addresses +
                     hex("11000000 00000000") + kTunnel + kMacs + kIpv4Udp +
                     hex("c00012b7 001c0000 1100ffff 00abcdef 00000007 60000001");

Wire header_record(const Wire& frame, uint32_t length = 1000) {
  return tagged(1, words({1, length, 4}) + sized(frame));
}

Wire flow_sample(uint32_t input, uint32_t rate, const std::vector<Wire>& records) {
  return tagged(1, words({1, input, rate, 0, 0, input, 99}) + listed(records));
}

Wire drop_sample(uint32_t output, uint32_t reason, const std::vector<Wire>& records) {
  return tagged(5, words({1, 0, 0, 5, 1, output, reason}) + listed(records));
}

Wire port_sample(uint32_t port, uint32_t octets) {
  const Wire generic = words({port, 6, 0, 1000, 1, 3, 1, octets}) + Wire(56);
  const Wire optics = words({1, 1, 3300, 40000, 1, 1}) + Wire(36, 1);
  return tagged(2, words({1, port}) + listed({tagged(1, generic), tagged(10, optics),
                                              tagged(1005, sized(hex("73777031")))}));
}

Wire datagram(const std::vector<Wire>& samples, uint32_t agent = 3, uint32_t sequence = 1,
              uint32_t sub_agent = 0) {
  return words({5, 1, 0xC0000200 + agent, sub_agent, sequence, 1000}) + listed(samples);
}

struct Books {
  void take(const Wire& bytes) { ledger.take({}, bytes, now, {}); }

  // The sum of the series that start so.
  double sum(std::string_view start) const {
    double total = 0;
    for (const auto& [name, value] : series) total += name.starts_with(start) ? value : 0;
    return total;
  }

  void emit(Duration later = {}) {
    Batch batch;
    ledger.emit(now += later, batch);
    series = series_of(batch);
  }

  void set(const Option& option, std::string_view text) {
    REQUIRE(settings.set(option, text));
    ledger.configure(settings);
  }

  Settings settings;
  Ledger ledger{settings};
  Instant now = Instant() + 1h;
  Series series;
};

TEST_CASE("a packet is followed through tags, extension headers and a tunnel") {
  const packet::Headers found = packet::decode_ethernet(kNested + hex("deadbeef"));
  CHECK(found.length == kNested.size());
  CHECK(found.ethernet->vlan->id == 200);
  CHECK(found.ethernet->inner_vlan->id == 300);
  CHECK(found.vxlan->vni == 5001);
  CHECK(found.vxlan->outer.source.text() == "2001:db8::1");
  CHECK(found.ip->ecn == 2);
  CHECK(found.congestion_experienced());
  CHECK(found.roce->destination_queue_pair == 0xABCDEF);
  CHECK(found.roce->nak() == "sequence_error");
}

TEST_CASE("what only looks like a RoCE header is payload") {
  const Wire ip = GENERATE(
      hex("0800 45000040 000000b9 40110000 0a010001 0a010002"),  // a later fragment
      hex("86dd 60000000 00202c40") + kIpv6Addresses + hex("110005c8 00000001"),
      hex("0800 46000040 00004000 40110000 0a010001 0a010002"),   // four bytes are options
      hex("0800 44000040 00004000 40110000 0a010001 0a010002"),   // shorter than any IP header
      hex("0800 45000040 00004000 40060000 0a010001 0a010002"));  // TCP
  CHECK(!packet::decode_ethernet(kMacs + ip + kWrite).roce);
}

TEST_CASE("an opcode is named whatever its transport") {
  const auto [opcode, syndrome, name] = GENERATE(table<uint8_t, uint8_t, std::string>({
      {0x00, 0, "send"},
      {0x17, 0, "send"},
      {0x64, 0, "send"},
      {0x0B, 0, "write"},
      {0x26, 0, "write"},
      {0x0C, 0, "read"},
      {0x10, 0, "read_response"},
      {0x14, 0, "atomic"},
      {0x11, 0x1F, "ack"},
      {0x11, 0x2C, "nak"},
      {0x11, 0x62, "nak"},
      {0x81, 0, "cnp"},
      {0x80, 0, "other"},
      {0xE4, 0, "other"},
  }));
  CHECK(packet::Roce{.opcode = opcode, .syndrome = syndrome}.operation() == name);
}

TEST_CASE("each drop reason has one name and one number") {
  CHECK(drop_reason_name(259) == "no_buffer_space");
  CHECK(drop_reason_name(36) == "tc_egress");
  CHECK(drop_reason_name(UINT32_MAX) == "unknown");
  for (uint32_t code = 0; code < 400; ++code) {
    REQUIRE(drop_reason_code(drop_reason_name(code)) == canonical_drop_reason(code));
  }
}

TEST_CASE("loss, disorder and a restart are told apart, also where the numbers wrap") {
  using enum Sequence::Arrival;
  struct Case {
    std::array<uint32_t, 2> before, after;  // sequence and uptime
    Sequence::Arrival arrival;
    uint64_t lost;
  };
  constexpr uint32_t kThirtyDays = 2'592'000'000;
  const Case cases[] = {
      {{10, 5000}, {11, 6000}, in_order, 0},
      {{10, 5000}, {15, 6000}, in_order, 4},
      {{UINT32_MAX, UINT32_MAX - 10}, {1, 990}, in_order, 1},
      {{10, 0}, {11, 0}, in_order, 0},
      {{10, 5000}, {10, 5000}, repeated, 0},
      {{10, 5000}, {9, 4900}, late, 0},
      {{10, 50'000}, {1, 100}, restart, 0},
      {{10, 50'000}, {40, 100}, restart, 0},
      {{10, 50'000}, {1, 51'000}, restart, 0},
      {{5000, 0}, {1, 0}, restart, 0},
      {{3'000'000'000, 5000}, {1, 6000}, restart, 0},
      {{10, kThirtyDays}, {40, 100}, restart, 0},
  };
  for (const auto& [before, after, arrival, lost] : cases) {
    INFO(before[0] << " then " << after[0] << " at " << after[1]);
    Sequence sequence;
    sequence.follow({.sequence = before[0], .uptime_ms = before[1]}, Instant());
    CHECK(sequence.follow({.sequence = after[0], .uptime_ms = after[1]}, Instant() + 1s) ==
          arrival);
    CHECK(sequence.settle() == lost);
  }
}

TEST_CASE("a datagram that comes late is not lost, and does not set a port's counters back") {
  Books books;
  for (const uint32_t sequence : {1, 3, 2}) {
    books.take(datagram({port_sample(1, sequence), drop_sample(1, 259, {})}, 3, sequence));
  }
  books.emit();
  CHECK(books.sum("fabric_sflow_lost") == 0);
  CHECK(books.sum("fabric_sflow_out_of_order") == 1);
  CHECK(books.sum("fabric_switch_drops_total") == 3);
  CHECK(books.sum("fabric_switch_port_bytes_total") == 0x1'0000'0003);
}

TEST_CASE("what falls silent expires, and its room is free again") {
  Books books;
  books.set(kMaxSwitches, "1");
  books.set(kMaxFlows, "1");
  books.take(datagram({port_sample(1, 7), flow_sample(1, 1, {header_record(kRoce)})}));
  books.emit(4min);
  books.take(datagram({flow_sample(1, 1, {})}));
  books.emit(59s);
  CHECK(books.sum("fabric_switch_port_up") == 1);
  CHECK(books.sum("fabric_switch_flow_bytes_total") == 1000);

  books.emit(2s);
  CHECK(books.sum("fabric_switch_port_up") + books.sum("fabric_switch_optics") == 0);
  CHECK(books.sum("fabric_switch_flow_bytes_total") == 0);
  CHECK(books.sum("fabric_switch_roce_bytes_total") == 2 * 1000);  // in and out

  books.emit(4min);
  for (const auto& [name, value] : books.series) CHECK(name.find("switch=") == name.npos);
  books.take(datagram({flow_sample(1, 1, {header_record(kRoce)})}, 4));
  books.emit();
  CHECK(books.sum(R"(fabric_switch_flow_bytes_total{switch="192.0.2.4")") == 1000);
  CHECK(books.sum("fabric_sflow_overflows_total") == 0);
}

TEST_CASE("drops last as long as their port goes by that name") {
  Books books;
  books.take(datagram({drop_sample(1, 259, {}), port_sample(1, 7), drop_sample(1, 259, {})}));
  books.emit(4min);
  CHECK(books.sum("fabric_switch_drops_total") == 2);
  books.take(datagram({port_sample(1, 7)}));
  books.emit(4min);
  CHECK(books.sum("fabric_switch_drops_total") == 1);
  CHECK(books.sum(R"(fabric_switch_drops_total{switch="192.0.2.3",switch_port="swp1")") == 1);
}

TEST_CASE("a switch that takes name after name has its drops folded, and loses none") {
  Books books;
  books.set(kMaxPorts, "2");
  for (uint32_t each = 0; each < 9000; ++each) {
    const std::string name = std::to_string(each);
    const Wire named = tagged(2000, sized(Wire(name.begin(), name.end())));
    books.take(datagram({tagged(2, words({1, 0}) + listed({named})), drop_sample(1, 259, {})}));
  }
  books.emit();
  CHECK(books.sum("fabric_switch_drops_total") == 9000);
  CHECK(books.sum(R"(fabric_switch_drops_total{switch="other")") == 9000 - 2 - 8192);
}

TEST_CASE("sub-agents past their limit are counted, and their samples still summed") {
  Books books;
  for (uint32_t each = 0; each < 70; ++each)
    books.take(datagram({drop_sample(1, 1, {})}, 3, 1, each));
  books.emit();
  CHECK(books.sum(R"(fabric_sflow_overflows_total{limit="sub_agents"})") == 6);
  CHECK(books.sum("fabric_switch_drops_total") == 70);
}

TEST_CASE("property: whatever the limits, the series add up to the samples") {
  const unsigned seed = GENERATE(range(0U, 10U));
  INFO("seed " << seed);
  std::mt19937 random(seed);
  const auto below = [&](uint32_t limit) { return static_cast<uint32_t>(random() % limit); };
  Books books;
  const uint32_t most_flows = below(20);
  books.set(kMaxSwitches, std::to_string(below(5)));
  books.set(kMaxPorts, std::to_string(below(20)));
  books.set(kMaxFlows, std::to_string(most_flows));

  double bytes = 0;
  constexpr int kDatagrams = 100;
  for (int sent = 0; sent < kDatagrams; ++sent) {
    Wire frame = kRoce;
    frame[29] = static_cast<uint8_t>(below(8));  // of the source address
    const uint32_t rate = 1 + below(65536);
    const uint32_t length = 64 + below(9000);
    bytes += static_cast<double>(rate) * length;
    books.take(datagram({flow_sample(below(6), rate, {header_record(frame, length)}),
                         drop_sample(below(6), 250 + below(20), {header_record(frame)})},
                        below(5)));
    if (below(30) == 0) books.emit(1s);
  }
  books.emit();
  CHECK(books.sum("fabric_switch_flow_bytes_total") == bytes);
  CHECK(books.sum("fabric_switch_drops_total") == kDatagrams);
  CHECK(books.sum("fabric_switch_flow_drops_total") == kDatagrams);
  CHECK(std::ranges::count_if(books.series, [](const auto& each) {
          return each.first.starts_with("fabric_switch_flow_bytes") &&
                 each.first.find("source_address=\"10.") != std::string::npos;
        }) <= most_flows);
}

TEST_CASE("property: a datagram cut anywhere gives the samples before the cut, and says so") {
  const std::vector<Wire> samples = {flow_sample(1, 5, {header_record(kNested)}), port_sample(1, 7),
                                     drop_sample(2, 259, {header_record(kRoce)})};
  const Wire whole = datagram(samples);
  for (size_t size = 0; size <= whole.size(); ++size) {
    const Wire cut(whole.begin(), whole.begin() + static_cast<ptrdiff_t>(size));
    Datagram decoded(cut);
    size_t end = datagram({}).size();
    for (const Wire& sample : samples) {
      end += sample.size();
      REQUIRE((decoded.next() != nullptr) == (end <= size));
    }
    REQUIRE(decoded.defect().has_value() == (size < whole.size()));
  }
}

// Lengths and counts are what lies, so most changes put an awkward number on a word.
Wire mutated(Wire bytes, std::mt19937& random) {
  constexpr uint32_t kAwkward[] = {0, 1, 2, 3, 5, 10, 12, 1005, 2000, 1U << 31, UINT32_MAX};
  for (auto changes = 1 + random() % 4; changes > 0; --changes) {
    const size_t at = random() % (bytes.size() - 4);
    if (random() % 3 == 0) {
      bytes[at] = static_cast<uint8_t>(random());
    } else {
      const Wire word = words({kAwkward[random() % std::size(kAwkward)]});
      std::ranges::copy(word, &bytes[at & ~size_t{3}]);
    }
  }
  // A copy of just that size, so that AddressSanitizer sees a read past it.
  const size_t size = random() % 4 == 0 ? random() % bytes.size() : bytes.size();
  return {bytes.data(), bytes.data() + size};
}

TEST_CASE("property: damaged input keeps to what the fuzz targets demand") {
  const Wire text = sized(hex("616263"));
  const Wire whole = datagram(
      {flow_sample(1, 5, {header_record(kNested), tagged(1040, Wire(4))}), port_sample(1, 7),
       drop_sample(2, 259, {tagged(1041, text + text), tagged(1038, text)})});
  const auto size = static_cast<uint32_t>(kRoce.size());
  const Wire pcap = words({0xA1B2C3D4, 0x20004, 0, 0, 999, 1, 0, 0, size, size}) + kRoce;
  const Wire pcapng = words({0x0A0D0D0A, 28, 0x1A2B3C4D, 0x10000, 0, 0, 28}) +
                      words({1, 28, 0x10000, 999, 0x90001, 0x9000000, 28}) +
                      words({6, 88, 0, 0, 0, size}) + sized(kRoce) + words({88});
  REQUIRE(fuzz::check_capture(pcap) == 1);
  REQUIRE(fuzz::check_capture(pcapng) == 1);

  std::mt19937 random(6343);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  for (int round = 0; round < 1500; ++round) {
    INFO("round " << round);
    REQUIRE_NOTHROW(fuzz::check_packet(mutated(kNested, random)));
    REQUIRE_NOTHROW(fuzz::check_capture(mutated(round % 2 == 0 ? pcap : pcapng, random)));
    REQUIRE_NOTHROW(fuzz::check_datagram(mutated(whole, random)));
  }
}

}  // namespace
}  // namespace fabricscope::test::sflow_test
