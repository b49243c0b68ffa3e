#include <catch2/catch.hpp>

#include "collectors/catalog.hpp"
#include "diagnose/checks/words.hpp"
#include "diagnose/snapshot/diff.hpp"
#include "diagnose/snapshot/facts.hpp"
#include "diagnose/snapshot/shelf.hpp"
#include "evidence_fixture.hpp"
#include "fabricscope/text.hpp"

namespace fabricscope::test::snapshot_test {
namespace {

using namespace diagnose;
using Lines = std::vector<std::string>;

constexpr WallTime kBoot{500'000h};

SavedSnapshot saved(Duration uptime, const std::string& lines) {
  SavedSnapshot it{.evidence = evidence_from("rails 2\n" + lines)};
  it.evidence.boot_id = "first";
  it.head.taken = it.evidence.taken = kBoot + uptime;
  it.head.uptime = uptime;
  return it;
}

Lines said(const SavedSnapshot& first, const SavedSnapshot& second) {
  const Difference difference = difference_of(first, second);
  Lines lines;
  for (const Caveat& caveat : difference.caveats) lines.emplace_back(caveat.kind);
  for (const Change& it : difference.changes) {
    lines.push_back(fmt::format("{} {}: {}", name_of(it.kind), it.place.device, it.text));
  }
  return lines;
}

// A hundred seconds apart.
Lines said(const std::string& before, const std::string& after) {
  return said(saved(1000s, before), saved(1100s, after));
}

TEST_CASE("a rate goes by uptime, whatever was done to the clock and the order") {
  const SavedSnapshot first = saved(1000s, "mlx5_0 link_crc_errors_total 12");
  SavedSnapshot second = saved(1100s, "mlx5_0 link_crc_errors_total 62");
  const std::string rate = "errors mlx5_0: link crc errors: +50, 0.5/s (12 -> 62)";
  CHECK(said(first, second) == Lines{rate});
  second.evidence.taken += GENERATE(1h, -1h);
  CHECK(said(first, second) == Lines{"clock_jump", rate});
  CHECK(said(second, first) == Lines{"swapped", "clock_jump", rate});
}

TEST_CASE("a rate spans the readings, which may be older than the snapshots") {
  SavedSnapshot first = saved(1000s, "mlx5_0 link_crc_errors_total 12");
  const Observation& seen = first.evidence.named("fabric_link_crc_errors_total").front();
  first.history.series.push_back({seen.name, seen.labels, {{kBoot + 975s, seen.last}}});
  const SavedSnapshot second = saved(1100s, "mlx5_0 link_crc_errors_total 62");
  CHECK(difference_of(first, second).changes.at(0).per_second == 0.4);
}

TEST_CASE("after a reboot no counter has a rate, although it is higher") {
  SavedSnapshot second =
      saved(100s, "* rdma_receive_bytes_total 9e9\nmlx5_0 link_crc_errors_total 20");
  second.evidence.boot_id = "second";
  second.head.taken = second.evidence.taken = WallTime(500'001h + 100s);
  CHECK(said(saved(1000s, "* rdma_receive_bytes_total 1e9\nmlx5_0 link_crc_errors_total 12"),
             second) ==
        Lines{"reboot : the node was restarted at 2027-01-15T09:00:00Z, so no counter has a rate",
              "errors mlx5_0: link crc errors: 12 -> 20, across the reboot"});
}

TEST_CASE("a counter that fell takes the rates of its adapter, and of no other") {
  const Lines lines = said("* rdma_receive_bytes_total 1e9\n* rdma_symbol_errors_total 9",
                           "* rdma_receive_bytes_total 3e9\n* rdma_symbol_errors_total 9\n"
                           "mlx5_0 rdma_symbol_errors_total 0");
  REQUIRE(lines.size() == 3);
  CHECK_THAT(lines[0], Catch::StartsWith("reset mlx5_0") && Catch::EndsWith("errors: 9 -> 0"));
  CHECK_THAT(lines[1], Catch::StartsWith("traffic mlx5_0: rdma receive bytes: at least +2 GB"));
  CHECK(lines[2] == "traffic mlx5_1: rdma receive bytes: +2 GB, 20 MB/s");
}

TEST_CASE("a counter has no rate where its rise cannot be trusted") {
  const std::string after = GENERATE(
      "mlx5_0 rdma_symbol_errors_total 900..20",  // the second snapshot saw it reset
      "mlx5_0 rdma_symbol_errors_total 20\nadapter mlx5_0 netdev=rail0 guid=another",
      "mlx5_0 rdma_symbol_errors_total 65535\nmlx5_0 rdma_counter_saturated counter=symbol_error",
      "mlx5_0 rdma_symbol_errors_total 4294967310");  // with a wrap that only a daemon has seen
  const SavedSnapshot first = saved(1000s, "mlx5_0 rdma_symbol_errors_total 12");
  SavedSnapshot second = saved(1100s, after);
  second.head.by_daemon = true;
  const Change last = difference_of(first, second).changes.back();
  CHECK(last.kind == ChangeKind::errors);
  CHECK(!last.per_second);
}

TEST_CASE("swapped cables and modules are traced to where they were") {
  CHECK(
      said(R"(mlx5_0 neighbor_info switch=leaf1 switch_port=Eth1
                mlx5_1 neighbor_info switch=leaf2 switch_port=Eth1
                mlx5_0 optics_info serial=A)",
           R"(mlx5_0 neighbor_info switch=leaf2 switch_port=Eth1
                mlx5_1 neighbor_info switch=leaf1 switch_port=Eth1
                mlx5_0 optics_info serial=A ended
                mlx5_1 optics_info serial=A)") ==
      Lines{"module mlx5_0: module went: A",
            "module mlx5_1: module came: A, which was at mlx5_0/1 (rail0)",
            "cable mlx5_0: cable moved: leaf1 Eth1 -> leaf2 Eth1, which was at mlx5_1/1 (rail1)",
            "cable mlx5_1: cable moved: leaf2 Eth1 -> leaf1 Eth1, which was at mlx5_0/1 (rail0)"});
}

TEST_CASE("what could not be read has neither come nor gone") {
  const auto [seen, unseen] = GENERATE(table<std::string, std::string>({
      {"mlx5_0 optics_info serial=A", ""},
      {"mlx5_0 optics_info serial=A", "source optics node stuck"},
      {"mlx5_0 optics_info serial=A", "problem optics node denied permission denied"},
      {"mlx5_0 optics_info serial=A", "problem optics node timeout rail0: no answer"},
      {"mlx5_0 neighbor_info switch=leaf1", "mlx5_0 neighbor_silent cause=waiting"},
      {"adapter mlx5_2", "source rdma mlx5_2 stuck"},
  }));
  CHECK(said(seen, unseen) == Lines{"not_compared"});
  CHECK(said(unseen, seen) == Lines{"not_compared"});
}

TEST_CASE("a device that went is one line, and owners come and go one by one") {
  CHECK(said(R"(adapter mlx5_2 netdev=rail2
                mlx5_2 optics_info serial=A
                mlx5_0 owner_contexts slurm_job=1
                mlx5_0 owner_contexts slurm_job=2)",
             R"(source optics node up
                mlx5_0 owner_contexts slurm_job=2
                mlx5_0 owner_contexts namespace=ml pod=trainer)") ==
        Lines{"device mlx5_2: device went: mlx5_core MT4129 MT_0000000838",
              "owner mlx5_0: owner came: ml/trainer", "owner mlx5_0: owner went: job 1"});
}

TEST_CASE("light is news from a decibel on") {
  CHECK(said("* optics_receive_power_watts lane=1 0.001",
             "mlx5_0 optics_receive_power_watts lane=1 0.00085\n"
             "mlx5_1 optics_receive_power_watts lane=1 0.00025") ==
        Lines{"light mlx5_1: received light, lane 1, dimmed by 6.0 dB: 0.0 dBm -> -6.0 dBm"});
}

TEST_CASE("two nodes are compared in what ought to be alike") {
  const SavedSnapshot one = saved(1000s, R"(mlx5_0 optics_info serial=A
      mlx5_0 link_crc_errors_total 9
      mlx5_0 link_pfc_enabled priority=3 1)");
  SavedSnapshot other = saved(1100s, R"(mlx5_0 optics_info serial=B
      mlx5_0 link_crc_errors_total 1
      mlx5_0 link_pfc_enabled priority=3 0)");
  other.evidence.node = "gpu-10";
  other.evidence.boot_id = "its own";
  CHECK(said(one, other) == Lines{"different_nodes", "setting mlx5_0: PFC priorities: 3 -> none"});
}

TEST_CASE("findings come, change and go, and one that stands is no change") {
  SavedSnapshot first = saved(1000s, "");
  SavedSnapshot second = saved(1100s, "");
  first.verdict.findings = {{"crc_errors", Severity::warning, {"a"}, "few"},
                            {"link_flap", Severity::warning, {"b"}, "twice"},
                            {"link_down", Severity::critical, {"c"}, "down"}};
  second.verdict.findings = {{"crc_errors", Severity::critical, {"a"}, "many"},
                             {"link_flap", Severity::warning, {"b"}, "thrice"},
                             {"link_flap", Severity::warning, {"d"}, "once"}};
  second.verdict.status = Severity::critical;
  CHECK(said(first, second) ==
        Lines{"finding a: critical crc_errors (was warning): many",
              "finding d: warning link_flap (new): once",
              "resolved c: critical link_down is no longer listed; it was: down"});
}

TEST_CASE("each fact that diff compares names a metric and labels that exist") {
  std::map<std::string_view, const Metric*> declared;
  for (const CollectorType* type : catalog()) {
    for (const Metric& metric : type->metrics) declared[metric.name] = &metric;
  }
  for (const Fact& fact : facts()) {
    INFO(fact.metric);
    REQUIRE(declared.contains(fact.metric));
    const auto* labels = std::get_if<std::string_view>(&fact.value);
    const std::string all = fmt::format("{} {}", labels != nullptr ? *labels : "", fact.per);
    for (const std::string_view label : split(all, ' ')) {
      CHECK(std::ranges::count(declared[fact.metric]->labels, label) == 1);
    }
  }
}

Shelved shelved(int hour, const std::string& check, uint64_t bytes = 1) {
  return {{.taken = kBoot + hour * 1h, .triggers = {{check}}}, bytes};
}

// A shelf of `room` files, and the hours of those that are left after each of `saves`.
std::vector<long> survivors(size_t room, const std::vector<std::pair<int, std::string>>& saves) {
  std::vector<Shelved> files;
  for (const auto& [hour, check] : saves) {
    files.push_back(shelved(hour, check));
    for (const SnapshotHead& spare : surplus(files, room)) {
      std::erase_if(files, [&](const Shelved& file) { return file.head.taken == spare.taken; });
    }
  }
  std::vector<long> hours;
  hours.reserve(files.size());
  for (const Shelved& file : files) hours.push_back((file.head.taken - kBoot) / 1h);
  return hours;
}

TEST_CASE("days of one fault flush neither its first snapshot nor another fault's") {
  std::vector<std::pair<int, std::string>> saves{{0, "other"}};
  for (int hour = 1; hour <= 100; ++hour) saves.emplace_back(hour, "flap");
  CHECK(survivors(3, saves) == std::vector<long>{0, 1, 100});
  CHECK(survivors(2, saves) == std::vector<long>{0, 1});
}

TEST_CASE("none is deleted for a snapshot that is then not kept itself") {
  const std::vector files{shelved(0, "a", 30), shelved(1, "b", 25), shelved(2, "a", 5),
                          shelved(3, "a", 30)};
  const std::vector<SnapshotHead> going = surplus(files, 64);
  REQUIRE(going.size() == 1);
  CHECK(going[0].taken == files[3].head.taken);
  CHECK(surplus(files, 55).size() == 2);  // as after the quota was lowered
}

TEST_CASE("where no snapshot repeats another, the oldest goes") {
  CHECK(survivors(2, {{0, "a"}, {1, "b"}, {2, "c"}}) == std::vector<long>{1, 2});
  CHECK(survivors(2, {{0, "a"}, {1, "b"}, {1000, "a"}}) == std::vector<long>{1, 1000});
}

}  // namespace
}  // namespace fabricscope::test::snapshot_test
