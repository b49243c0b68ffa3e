#include <catch2/catch.hpp>

#include "collectors/drops/ledger.hpp"
#include "collectors/drops/reasons.hpp"
#include "collectors/owners/tenures.hpp"

namespace fabricscope::drops_test {
namespace {

constexpr Instant kStart{};
constexpr WallTime kNoon{1'800'000'000s};

// One field of each record that `store` has after so long.
template <class T>
std::vector<T> column(auto& store, Duration after, std::string_view name) {
  Batch batch;
  store.emit(kStart + after, batch);
  std::vector<T> values;
  for (const Record* record : batch.records<Record>()) {
    for (const auto& [field, value] : record->fields()) {
      if (field == name) values.push_back(value.index() == 0 ? T() : std::get<T>(value));
    }
  }
  return values;
}

using Counts = std::vector<uint64_t>;
using Names = std::vector<std::string_view>;
using Times = std::vector<double>;

drops::Drop roce_drop(uint32_t queue_pair) {
  return {.switch_name = "leaf3", .headers = {.roce = {{.destination_queue_pair = queue_pair}}}};
}

TEST_CASE("a flow's drops make one record a minute, which is kept for an hour") {
  drops::Recent recent;
  for (const Duration after : {0s, 59s, 60s})
    recent.add(roce_drop(7), kStart + after, kNoon + after);
  recent.add(roce_drop(8), kStart + 61s, kNoon + 61s);
  CHECK(column<uint64_t>(recent, 62s, "count") == Counts{2, 1, 1});
  recent.add(roce_drop(7), kStart + 63s, kNoon + 63s);
  CHECK(column<uint64_t>(recent, 64s, "count") == Counts{2, 2, 1});
  CHECK(column<uint64_t>(recent, 1h + 1s, "queue_pair") == Counts{7, 8});
  CHECK(column<uint64_t>(recent, 2h, "count").empty());
  CHECK(recent.displaced() == 0);
}

TEST_CASE("a flood of other drops displaces its own kind, and never RoCE's") {
  drops::Recent recent;
  recent.add(roce_drop(7), kStart, kNoon);
  for (uint32_t queue = 0; queue < drops::Recent::kMostOtherRecords + 5; ++queue) {
    const std::string gone_at_once(1000, 'x');
    recent.add({.switch_name = gone_at_once, .queue = queue}, kStart, kNoon);
  }
  const auto switches = column<std::string_view>(recent, 1s, "switch");
  REQUIRE(switches.size() == 1 + drops::Recent::kMostOtherRecords);
  CHECK(switches.front() == "leaf3");
  CHECK(switches.back() == std::string(drops::Recent::kMostTextBytes, 'x'));
  CHECK(recent.displaced() == 5);
}

TEST_CASE("the kernel's reasons and traps go by sFlow's names") {
  const auto name = [](const sys::DropAlert& alert) {
    return drop_reason_name(drops::reason_of(alert));
  };
  CHECK(name({.reason = "QDISC_OVERLIMIT"}) == "no_buffer_space");
  CHECK(name({.reason = "TC_INGRESS"}) == "tc_ingress");
  CHECK(name({.reason = "NOT_SPECIFIED"}) == "unknown");
  CHECK(name({}) == "unknown");  // before Linux 5.17
  CHECK(name({.is_hardware = true, .trap_group = "buffer_drops", .trap = "early_drop"}) == "red");
  CHECK(name({.is_hardware = true, .trap_group = "l3_drops", .trap = "own"}) == "unknown_l3");
  CHECK(name({.is_hardware = true, .trap_group = "own", .trap = "own"}) == "unknown");
}

// A tail drop of RoCE from 10.0.0.`host` to 10.0.0.9, cut after its UDP header.
void lose(drops::Ledger& ledger, std::string_view netdev, uint8_t host, Duration after = 0s) {
  const uint8_t packet[] = {0x45, 0,    0,  80, 0, 0, 0,    0, 64,   17,   0, 0,  10, 0,
                            0,    host, 10, 0,  0, 9, 0xC0, 0, 0x12, 0xB7, 0, 60, 0,  0};
  ledger.take({.is_hardware = true,
               .input_name = netdev,
               .trap = "tail_drop",
               .ether_type = packet::kEtherTypeIpv4,
               .start = packet},
              kStart + after);
}

using Series = std::map<std::string, double>;

Series by_label(drops::Ledger& ledger, std::string_view metric, std::string_view label,
                Duration after = 0s) {
  Batch batch;
  ledger.emit(kStart + after, batch);
  Series series;
  for (const Sample& sample : batch.samples()) {
    if (sample.metric->name == metric) series[batch.label(sample, label)] += sample.value.real();
  }
  return series;
}

TEST_CASE("the kernel's flows past the limit are summed and counted, until one has stood still") {
  drops::Ledger ledger;
  ledger.follow({"none", "roce", 2}, drops::Ports());
  const auto flows = [&](Duration after) {
    return by_label(ledger, "fabric_kernel_flow_drops_total", "source_address", after);
  };
  for (const uint8_t host : std::array<uint8_t, 5>{1, 2, 3, 4, 1}) lose(ledger, "swp1", host);
  CHECK(flows(0s) == Series{{"10.0.0.1", 2}, {"10.0.0.2", 1}, {"other", 2}});
  CHECK(by_label(ledger, "fabric_drop_monitor_overflow_total", "limit") ==
        Series{{"flows", 2}, {"ports", 0}, {"records", 0}});

  lose(ledger, "swp1", 1, 30min);
  CHECK(flows(61min) == Series{{"10.0.0.1", 3}});
  lose(ledger, "swp1", 3, 61min);
  CHECK(flows(61min) == Series{{"10.0.0.1", 3}, {"10.0.0.3", 1}});

  ledger.forget_flows();
  CHECK(flows(61min).empty());
}

TEST_CASE("the kernel's netdevs past the limit are summed and counted") {
  constexpr size_t kMost = drops::Ledger::kMostPortSeries;
  drops::Ledger ledger;
  ledger.follow({"none", "roce", 2}, drops::Ports());
  for (size_t port = 0; port < kMost + 3; ++port) lose(ledger, std::to_string(port), 1);
  lose(ledger, "0", 1);
  const Series ports = by_label(ledger, "fabric_kernel_drops_total", "netdev");
  CHECK(ports.size() == kMost + 1);
  CHECK(ports.at("0") == 2);
  CHECK(ports.at("other") == 3);
  CHECK(by_label(ledger, "fabric_drop_monitor_overflow_total", "limit").at("ports") == 3);
}

owners::Held held_by(const char* pod, uint32_t number, uint32_t thread) {
  return {number, 99, thread, std::make_shared<owners::Owner>(owners::Owner{.pod = pod})};
}

TEST_CASE("who held a queue pair is remembered for ten minutes, between the outer looks") {
  owners::Tenures tenures;
  const auto look = [&](Duration after, std::vector<owners::Held> held) {
    tenures.look({{"mlx5_0", std::move(held)}}, kStart + after, kNoon + after);
  };
  look(0s, {});
  look(15s, {held_by("its-uid", 17, 100)});
  look(30s, {held_by("first", 17, 100)});
  look(45s, {{17, 99, 100, nullptr}});  // as its process ends
  look(60s, {held_by("second", 17, 200)});

  CHECK(column<std::string_view>(tenures, 11min, "pod") == Names{"first", "second"});
  CHECK(column<double>(tenures, 11min, "from_timestamp_seconds") ==
        Times{1'800'000'000, 1'800'000'045});
  CHECK(column<double>(tenures, 11min, "until_timestamp_seconds") == Times{1'800'000'060, 0});
  CHECK(column<std::string_view>(tenures, 11min + 1s, "pod") == Names{"second"});
  CHECK(tenures.forgotten() == 0);
}

TEST_CASE("queue pairs past the memory's bounds are counted") {
  using owners::Tenures;
  Tenures tenures;
  std::vector<owners::Held> held(Tenures::kMostHeld + 3, held_by("big", 0, 100));
  for (uint32_t number = 0; owners::Held & one : held) one.number = number++;
  tenures.look({{"mlx5_0", held}}, kStart, kNoon);
  CHECK(tenures.forgotten() == 3);
  tenures.look({}, kStart, kNoon);
  CHECK(tenures.forgotten() == 3 + Tenures::kMostHeld - Tenures::kMostEnded);
  CHECK(column<uint64_t>(tenures, 0s, "queue_pair").size() == Tenures::kMostEnded);
}

}  // namespace
}  // namespace fabricscope::drops_test
