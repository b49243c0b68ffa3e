#include <catch2/catch.hpp>

#include <random>

#include "evidence_fixture.hpp"
#include "probe/doorkeeper.hpp"
#include "probe/plan.hpp"
#include "probe/watch.hpp"

namespace fabricscope::probe::probe_test {
namespace {

Address address(std::string_view text) {
  return Subnet::parse(text)->base;
}

uint64_t next_token() {
  static uint64_t last = 0;
  return ++last;
}

struct Door : Doorkeeper {
  explicit Door(uint64_t rate = 100'000) : Doorkeeper(next_token) {
    configure({*Subnet::parse("192.0.2.0/24")}, rate);
  }

  std::optional<uint64_t> hello(std::string_view from, uint64_t run = 1) {
    const auto admitted = admit_call(address(from), encode({.run = run, .mtu = 1024}), now);
    return admitted ? std::optional(admitted->session->token) : std::nullopt;
  }
  bool ping(uint64_t token) {
    return admit_ping(encode({.kind = Kind::ping, .token = token}), {}, now).has_value();
  }
  uint64_t refused(Refusal reason) const { return tally().refused.at(static_cast<size_t>(reason)); }

  Instant now = Instant() + 1h;
};

// A peer behind a fabric that a test can spoil.
struct Fabric {
  void run(int ticks) {
    for (int tick = 0; tick < ticks; ++tick, now += 2s) {
      std::vector<Message> answers;
      watch.tick(now, 1s, [&](Message message, size_t size) {
        if (message.kind == Kind::hello && udp_works) {
          answers.push_back(
              {.kind = Kind::welcome, .token = token, .mtu = 4096, .refused = refused});
        } else if (message.kind == Kind::ping && message.token == token &&
                   passes(message.path, size)) {
          message.kind = Kind::pong;
          message.refused = refused;
          answers.push_back(message);
        }
      });
      for (const Message& answer : answers) {
        answer.kind == Kind::welcome ? watch.welcomed(answer) : watch.answered(answer, now + 30us);
      }
    }
  }

  Watch watch{16, 0, 4096};
  Instant now;
  uint64_t token = 1;
  uint32_t refused = 0;
  bool udp_works = true;
  std::function<bool(size_t, size_t)> passes = [](size_t, size_t) { return true; };
};

Rail rail(const char* device, const char* subnet) {
  return {.device = device, .subnet = *Subnet::parse(subnet)};
}

std::string probed_from(std::string_view peer, const std::vector<Rail>& rails) {
  std::string names;
  for (const Rail* each : rails_toward(*Peer::parse(peer), rails)) names += each->device;
  return names;
}

TEST_CASE("version 1 of a probe's message stays as it is") {
  const std::array<uint8_t, 76> wire{
      'F', 'S', 'P', 'R', 1,  6, 3,   1,                           // a decision: path 3, given
      0,   0,   0,   0,   0,  0, 1,   2,  0, 0, 0, 0, 0, 0, 3, 4,  // run, token
      0,   0,   0,   5,   0,  0, 0,   6,                           // sequence, queue pair
      254, 128, 0,   0,   0,  0, 0,   0,  0, 0, 0, 0, 0, 0, 0, 7,  // GID
      0,   8,   16,  0,   96, 3, 192, 9,                           // LID, MTU, class, level, port
      0,   0,   0,   10,  0,  0, 0,   11,                          // received, refused
      0,   0,   0,   12,  0,  0, 0,   13, 0, 0, 0, 14};            // rate, time, key
  const Message message{Kind::decision,
                        3,
                        Consent::given,
                        0x102,
                        0x304,
                        5,
                        6,
                        {254, 128, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 7},
                        8,
                        4096,
                        96,
                        3,
                        49161,
                        10,
                        11,
                        12,
                        13,
                        14};
  CHECK(encode(message) == wire);
  CHECK(*decode(wire) == message);
  CHECK_FALSE(decode(std::span(wire).first(75)));
  auto newer = wire;
  newer[4] = 2;
  CHECK_FALSE(decode(newer));
}

TEST_CASE("a responder answers listed peers alone, and never an answer") {
  Door door;
  CHECK_FALSE(door.hello("198.51.100.1"));
  CHECK(door.refused(Refusal::not_listed) == 1);
  const uint64_t token = door.hello("192.0.2.1").value();
  CHECK(door.ping(token));
  CHECK_FALSE(door.ping(token + 1));

  for (const Kind kind : {Kind::welcome, Kind::pong, Kind::decision}) {
    const auto bytes = encode({.kind = kind, .token = token, .mtu = 1024});
    CHECK_FALSE(door.admit_call(address("192.0.2.1"), bytes, door.now));
    CHECK_FALSE(door.admit_ping(bytes, {}, door.now));
  }
  CHECK(door.refused(Refusal::not_a_question) == 6);

  const auto booking = encode({.kind = Kind::booking, .token = token, .mtu = 1024});
  CHECK_FALSE(door.admit_call(address("192.0.2.2"), booking, door.now));
  CHECK_FALSE(door.admit_call(address("192.0.2.1"), std::span(booking).first(40), door.now));
  CHECK_FALSE(door.admit_ping(encode({.kind = Kind::ping, .token = token}), 7, door.now));
  CHECK(door.tally().answered == 2);

  door.configure({*Subnet::parse("192.0.2.2")}, 1000);
  CHECK_FALSE(door.ping(token));
}

TEST_CASE("a responder's answers and sessions are bounded") {
  Door slow(10);
  const uint64_t token = slow.hello("192.0.2.1").value();
  for (int ping = 0; ping < 1000; ++ping, slow.now += 10ms) slow.ping(token);
  CHECK(slow.tally().answered == Approx(10 + 100).margin(1));
  CHECK(slow.tally().answered + slow.refused(Refusal::rate_limit) == 1001);

  Door door;
  const uint64_t busy = door.hello("192.0.2.1").value();
  for (uint64_t run = 2; run < 3000; ++run, door.now += 2ms) {
    door.hello("192.0.2.2", run);
    door.ping(busy);
  }
  CHECK(door.sessions() == Doorkeeper::kMostSessions);
  CHECK(door.hello("192.0.2.1") == busy);
}

TEST_CASE("paths that lose alone are named, and even loss is blamed on none") {
  std::vector<Losses> paths(16, {32, 0});
  paths[3].lost = 1;
  CHECK(lossy_paths(paths).empty());
  paths[5].lost = 32;
  paths[9].lost = 10;
  CHECK(lossy_paths(paths) == std::vector<size_t>{5, 9});

  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed): the test must repeat
  int blamed = 0;
  for (int run = 0; run < 2000; ++run) {
    std::binomial_distribution<uint32_t> lost(32, std::array{0.01, 0.1, 0.5, 0.9}[run % 4]);
    for (Losses& path : paths) path.lost = lost(random);
    blamed += lossy_paths(paths).empty() ? 0 : 1;
  }
  CHECK(blamed <= 2);
}

TEST_CASE("a percentile is a time that was measured") {
  std::vector<Duration> times;
  for (int time = 200; time > 0; --time) times.emplace_back(time);
  CHECK(percentile(times, 50) == 100ns);
  CHECK(percentile(times, 99) == 198ns);
  CHECK_FALSE(percentile({}, 50));
}

TEST_CASE("the mesh finds a black hole on one path, and sees it mended") {
  Fabric fabric;
  fabric.passes = [](size_t path, size_t size) { return path != 11 || size <= 1448; };
  fabric.run(100);
  CHECK(fabric.watch.path_mtu() == 1448);
  fabric.passes = [](size_t, size_t) { return true; };
  fabric.run(40);
  CHECK(fabric.watch.path_mtu() == 4096);
  CHECK(fabric.watch.lost() == 0);
}

TEST_CASE("random loss is counted, and is no black hole") {
  Fabric fabric;
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed): the test must repeat
  fabric.passes = [&](size_t, size_t) { return random() % 10 != 0; };
  int holes = 0;
  for (int tick = 0; tick < 20'000; ++tick) {
    fabric.run(1);
    holes += fabric.watch.path_mtu().value_or(4096) < 4096 ? 1 : 0;
  }
  CHECK(holes == 0);
  CHECK(fabric.watch.lost() == Approx(2000).epsilon(0.1));
}

TEST_CASE("the mesh names a dead path") {
  Fabric fabric;
  fabric.passes = [](size_t path, size_t) { return path != 0; };
  fabric.run(100);
  CHECK(lossy_paths(fabric.watch.recent_losses()) == std::vector<size_t>{0});
  CHECK(fabric.watch.path_mtu() == 4096);
}

TEST_CASE("pings that a peer missed by restarting or by its rate limit are no loss") {
  Fabric fabric;
  fabric.run(10);
  fabric.token = 2;
  fabric.run(10);
  CHECK(fabric.watch.reach() == Reach::reachable);
  fabric.passes = [&](size_t, size_t) { return ++fabric.refused == 0; };
  fabric.run(30);
  CHECK(fabric.watch.lost() == 0);
}

TEST_CASE("a peer that answers only hellos differs from one that answers nothing") {
  Fabric fabric;
  fabric.passes = [](size_t, size_t) { return false; };
  fabric.run(20);
  CHECK(fabric.watch.reach() == Reach::no_rdma);
  fabric.udp_works = false;
  fabric.run(8);
  CHECK(fabric.watch.reach() == Reach::unreachable);
}

TEST_CASE("a peer is probed from the rails of its subnet, or else from the most alike") {
  const std::vector flat{rail("a", "10.0.0.1/16"), rail("b", "10.0.0.2/16"),
                         rail("c", "10.9.0.1/16")};
  CHECK(probed_from("10.0.3.1", flat) == "ab");
  CHECK(probed_from("10.0.3.1@c", flat) == "c");
  CHECK(probed_from("2001:db8::1", flat).empty());
  const std::vector routed{rail("a", "10.1.0.1/31"), rail("b", "10.2.0.1/31")};
  CHECK(probed_from("10.2.7.1", routed) == "b");
}

TEST_CASE("a node takes an even share of a fleet's list, and follows its rails") {
  TextList fleet{"2001:db8::1", "2001:db8::2", "2001:db8::3"};
  for (int node = 1; node <= 200; ++node) {
    for (int net = 0; net < 2; ++net) fleet.push_back(fmt::format("10.{}.0.{}", net, node));
  }
  Settings settings;
  REQUIRE(settings.set_value(kPeers, fleet));
  std::vector rails{rail("a", "10.0.0.7/16"), rail("b", "10.1.0.7/16")};
  Plan plan;
  plan.follow(rails, settings);
  CHECK(plan.peers.at(0).size() == 32);
  CHECK(plan.peers.at(1).size() == 32);
  CHECK(plan.left_out == 400 - 2 - 64);
  CHECK(plan.problem.value().message == "no rail can probe 2001:db8::1, nor 2 more");

  const auto share = plan.peers;
  rails[0] = rail("a", "10.0.0.8/16");
  plan.follow(rails, settings);
  CHECK(plan.peers.at(0) != share.at(0));
  CHECK(plan.peers.at(1) == share.at(1));

  REQUIRE(settings.set(kMaxPeers, "1024"));
  plan.follow(rails, settings);
  CHECK(plan.left_out == 0);
  CHECK(plan.peers.at(0).size() == 199);
  CHECK_FALSE(plan.peers.at(0).contains(address("10.0.0.8")));
}

TEST_CASE("check names what the mesh has seen, once for each cause") {
  const auto verdict = [](const std::string& lines) {
    return test::verdict_on(R"(rails 2
      mlx5_0 probe_peer_state peer=A state=reachable
      mlx5_0 probe_sent_total peer=A 100..130
      mlx5_0 probe_lost_total peer=A 7
      mlx5_0 probe_ends_mtu_bytes peer=A 4096
      mlx5_0 probe_path_mtu_bytes peer=A 4096
    )" + lines);
  };
  const auto [lines, expected] = GENERATE(table<std::string, std::string>({
      {"", ""},
      {"mlx5_0 probe_peer_state peer=B state=no_responder", ""},
      {"mlx5_0 probe_path_loss_ratio peer=A path=3 source_port=50000 0.5", ""},
      {"mlx5_0 probe_lost_total peer=A 7..8", "warning probe_loss mlx5_0/1 (rail0)"},
      {"mlx5_0 probe_lost_total peer=A 7..10", "critical probe_loss mlx5_0/1 (rail0)"},
      {"mlx5_0 probe_lost_total peer=A 7..9\nmlx5_0 probe_path_loss_ratio peer=A path=3 1",
       "critical probe_path_loss mlx5_0/1 (rail0)"},
      {"mlx5_0 probe_path_mtu_bytes peer=A 1448", "critical probe_mtu_black_hole mlx5_0/1 (rail0)"},
      {"mlx5_0 probe_peer_state peer=B state=unreachable",
       "warning probe_unreachable mlx5_0/1 (rail0)"},
      {"mlx5_1 probe_peer_state peer=B state=no_rdma",
       "critical probe_unreachable mlx5_1/1 (rail1)"},
      {"mlx5_1 probe_peer_state peer=B state=no_responder",
       "unknown probe_unreachable mlx5_1/1 (rail1)"},
  }));
  CHECK(test::summary_of(verdict(lines)) == expected);
}

TEST_CASE("a rate is in bits, and needs its prefix") {
  CHECK(*parse_rate("10G") == 10'000);
  CHECK(*parse_rate("2.5 Gbit/s") == 2500);
  CHECK(*parse_rate("500Mbps") == 500);
  for (const char* text : {"10", "10GB", "10GB/s", "0M", "G", "-1G", "1k"})
    CHECK_FALSE(parse_rate(text));
}

}  // namespace
}  // namespace fabricscope::probe::probe_test
