// The parts of the flows collector that need no kernel. The governor runs in simulated time.
#include "collectors/flows/flows.hpp"

#include <catch2/catch.hpp>
#include <fcntl.h>
#include <sys/stat.h>

#include <cmath>
#include <random>
#include <set>

#include "collectors/flows/errands.hpp"
#include "collectors/flows/estimator.hpp"
#include "collectors/flows/ledger.hpp"
#include "collectors/flows/schedule.hpp"
#include "collectors/flows/sites.hpp"
#include "collectors/flows/uprobes.hpp"
#include "fixture.hpp"
#include "flows_simulation.hpp"
#include "formats/elf.hpp"

namespace fabricscope::test::flows_test {
namespace {

using namespace flows;

TEST_CASE("under the budget every post is counted, in bursts too") {
  const Application application =
      GENERATE(Application{1000}, Application{8000}, Application{4000, 1, 0.05});
  const auto outcome = Simulation().run(application, 1min);
  CHECK(!outcome.is_estimate);
  CHECK(std::abs(outcome.error) < 1e-4);
}

TEST_CASE("at any steady rate a minute costs at most the budget, and its estimate is within 2%") {
  const double rate = GENERATE(1e4, 2e4, 5e4, 2e5, 1e6, 5e6);
  Simulation simulation;
  simulation.policy.budget = GENERATE(0.002, 0.01);
  const auto outcome = simulation.run({rate}, 1min);
  CAPTURE(rate, simulation.policy.budget);
  CHECK(outcome.overhead <= simulation.policy.budget);
  CHECK(std::abs(outcome.error) < 0.02);
}

TEST_CASE("periodic bursts are estimated without bias, also where they keep step with the slots") {
  const double period = GENERATE(0.01, seconds(slot_length(1)), 0.1, 0.25, 1.0, 7.0);
  const double duty = GENERATE(0.1, 0.5);
  double mean = 0;
  double variance = 0;
  for (uint64_t seed = 0; seed < 40; ++seed) {
    const auto outcome = Simulation(seed).run({50'000, period, duty}, 1min);
    CHECK(outcome.overhead <= 0.01);
    variance += outcome.error * outcome.error / 40;
    mean += outcome.error / 40;
  }
  CAPTURE(period, duty);
  CHECK(std::abs(mean) < 0.02);
  // A burst that fills a slot is never missed. A shorter one is seen or not, by chance.
  CHECK(std::sqrt(variance) < (period * duty > seconds(slot_length(1)) ? 0.1 / 3 : 0.06));
}

TEST_CASE("nine minutes in ten are within 10% though each second's posts come in 20 ms") {
  int within = 0;
  for (uint64_t seed = 0; seed < 100; ++seed) {
    within += std::abs(Simulation(seed).run({50'000, 1, 0.02}, 1min).error) <= 0.1;
  }
  CHECK(within >= 90);
}

TEST_CASE("in a crowd a process has fewer windows, whatever it could afford") {
  Simulation simulation;
  simulation.policy.lowest_level = 2;
  const auto outcome = simulation.run({50'000, 0.1, 0.1}, 1min);
  CHECK(outcome.windows_per_second <= 1 / seconds(slot_length(2)));
  CHECK(outcome.overhead <= 0.01);
}

TEST_CASE("a process that suddenly races is caught, and is exact again once it has calmed") {
  Simulation simulation;
  simulation.run({20'000}, 1min);
  CHECK(simulation.run({5e6}, 1min).overhead <= 0.01);
  simulation.run({1000}, 1min);
  simulation.run({1000}, 1s);
  CHECK(!simulation.run({1000}, 1min).is_estimate);
  CHECK(simulation.run({5e6}, 1min).overhead <= 0.01);
}

TEST_CASE("a process has no coverage before its probes are on, or in a pass in which one lacked") {
  Governor governor{Instant()};
  CHECK(governor.take_tally().coverage() == 0);
  governor.opened({}, {}, {});
  CHECK(governor.take_tally().coverage() == 1);
  governor.set_lacking(true);
  CHECK(governor.take_tally().coverage() == 0);
  governor.set_lacking(false);
  CHECK(governor.take_tally().coverage() == 0);
  CHECK(governor.take_tally().coverage() == 1);
}

TEST_CASE("a rank with fewer windows has them when the others do, and no slot goes without") {
  const Duration start = 1'700'000'000s / slot_length(3) * slot_length(3);
  const auto starts_at = [&](int level) {
    std::set<Duration> starts;
    for (Duration at = start; at < start + 100 * slot_length(3);) {
      const Opening opening = first_opening_after(at, level);
      starts.insert(opening.start);
      at = opening.slot_end;
    }
    return starts;
  };
  CHECK(starts_at(0).size() == 800);
  CHECK(starts_at(3).size() == 100);
  CHECK(std::ranges::includes(starts_at(0), starts_at(3)));
}

TEST_CASE("slots follow each other without a gap while the level changes") {
  Opening last = first_opening_after(1'700'000'000s, 0);
  for (const int level : {3, 3, 3, 3, 0, 5, 1, 2, 2}) {
    const Opening next = opening_behind(last, level);
    CHECK(next.level <= level);
    CHECK(next.slot_end - slot_length(next.level) == last.slot_end);
    last = next;
  }
  CHECK(last.level == 2);
}

// One process that writes messages of 1,000 bytes on mlx5_0.
struct Estimates {
  double pass(uint64_t counted, Tally tally, std::optional<uint64_t> wire_bytes) {
    counts& into = tally.is_estimate ? sums.sampled : sums.exact;
    into.bytes += counted * 1000;
    into.messages[2] += counted;
    port.bytes += wire_bytes.value_or(0);
    const Readings readings{{{key, sums, false}},
                            {{key.queue_pair.process, {.tally = tally}}},
                            {{"mlx5_0", wire_bytes ? std::optional(port) : std::nullopt}}};
    flow = *estimator.update(readings).at(0);
    return flow.recent.bytes;
  }
  double unattributed() const {
    return estimator.wires().at("mlx5_0").unattributed_bytes().value();
  }

  flow_key key{.queue_pair = {{7, 7}, 0x1000}, .operation = OP_WRITE};
  flow_sums sums{.facts = {.device = "mlx5_0"}};
  Transmitted port;
  Estimator estimator;
  Flow flow;
};

TEST_CASE("the port's counter says whether probed windows ran slower") {
  const Tally sampled{.is_estimate = true, .messages = 1000, .held_up = 500};
  Estimates estimates;
  CHECK(estimates.pass(10, sampled, std::nullopt) == Approx(1'500'000));
  estimates.pass(0, {}, 0);
  CHECK(estimates.pass(10, sampled, 1'000'000) == Approx(1'000'000));
  CHECK(estimates.pass(10, sampled, 1'300'000) == Approx(1'300'000));
  CHECK(estimates.unattributed() == Approx(0).margin(1));
}

TEST_CASE("other traffic on the port does not raise an estimate") {
  Estimates estimates;
  estimates.pass(0, {}, 0);
  const uint64_t others = GENERATE(100'000, 7'500'000);
  const Tally sampled{.is_estimate = true, .messages = 1000, .held_up = 500};
  CHECK(estimates.pass(10, sampled, 1'500'000 + others) == Approx(1'500'000));
  CHECK(estimates.unattributed() == Approx(others));
}

TEST_CASE("in a pass that is partly sampled, only what the windows saw is scaled up") {
  Estimates estimates;
  estimates.sums.exact = {.bytes = 4'000'000'000, .messages = {0, 0, 0, 0, 0, 4000}};
  const Tally second{.is_estimate = true, .messages = 900'000, .held_up = 100'000};
  CHECK(estimates.pass(5000, second, std::nullopt) == Approx(4e9 + 1e9));
  CHECK(estimates.flow.recent.by_size[5] == 4000);
  CHECK(estimates.flow.recent.by_size[2] == Approx(1e6));
  CHECK(estimates.flow.estimated_bytes == Approx(1e9));
}

TEST_CASE("a virtual function's port is read if it has a flow or a tenant") {
  Device device{.name = "mlx5_9", .function = Function::virtual_};
  CHECK(!is_in_use(device, {"mlx5_0"}));
  CHECK(is_in_use(device, {"mlx5_9"}));
  device.tenant = Tenant{};
  CHECK(is_in_use(device, {}));
  CHECK(is_in_use({.function = Function::physical}, {}));
}

TEST_CASE(
    "exact counts are never bent to the port's, and bytes still queued are not a stranger's") {
  Estimates estimates;
  estimates.pass(0, {}, 0);
  CHECK(estimates.pass(100, {}, 40'000) == 100'000);
  CHECK(estimates.pass(0, {}, 60'000) == 0);
  CHECK(estimates.unattributed() == 0);
  CHECK(estimates.pass(1, {}, 51'000) == 1000);
  CHECK(estimates.unattributed() == 50'000);
}

Series enter(Ledger& ledger, const std::vector<std::array<std::string, 2>>& pods_and_peers,
             Instant now) {
  std::vector<Flow> flows(pods_and_peers.size());
  std::vector<const Flow*> pointers;
  for (Flow& flow : flows) {
    flow.owner.pod = pods_and_peers[pointers.size()][0];
    flow.peer = pods_and_peers[pointers.size()][1];
    flow.device = "d";
    flow.operation = "send";
    flow.recent = {100, {0, 1}};
    pointers.push_back(&flow);
  }
  ledger.enter(pointers, now, {.owners = 2, .peers = 2, .linger = 1min});
  Batch batch;
  ledger.describe(batch);
  Series series = series_of(batch);
  std::erase_if(series,
                [](const auto& one) { return !one.first.starts_with("fabric_flow_bytes"); });
  return series;
}

TEST_CASE("peers and owners past their limits fold into other, and leave room when they go") {
  const auto name = [](std::string_view peer, std::string_view owner) {
    return fmt::format(R"(fabric_flow_bytes_total{{device="d",peer="{}",operation="send",{}}})",
                       peer, owner);
  };
  Ledger ledger;
  CHECK(enter(ledger, {{"a", "1"}, {"a", "2"}, {"a", "3"}, {"a", "4"}, {"b", "1"}, {"c", "1"}},
              {}) == Series{{name("1", R"(pod="a")"), 100},
                            {name("2", R"(pod="a")"), 100},
                            {name("other", R"(pod="a")"), 200},
                            {name("other", R"(pod="b")"), 100},
                            {name("other", R"(command="other")"), 100}});
  CHECK(enter(ledger, {}, Instant(1min)).size() == 5);
  CHECK(enter(ledger, {}, Instant(61s)).empty());
  CHECK(enter(ledger, {{"c", "9"}}, Instant(62s)) == Series{{name("9", R"(pod="c")"), 100}});
}

TEST_CASE("a peer is an IP address, else a GID or a LID") {
  const auto named = [](peer remote) { return Flow({.peer = remote}, {}).peer; };
  CHECK(named({{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF, 192, 0, 2, 1}}) == "192.0.2.1");
  CHECK(named({{0xFE, 0x80, 0, 0, 0, 0, 0, 0, 0, 2, 0xC9, 3, 0, 0, 0, 1}}) == "fe80::2:c903:0:1");
  CHECK(named({.lid = 12}) == "lid:12");
  CHECK(named({.lid = LID_OF_OTHERS}) == "other");
  CHECK(named({}) == "unknown");
}

Result<Elf> elf_in(const std::string& bytes) {
  return Elf::open([&bytes](uint64_t offset, size_t size) -> Result<std::string> {
    return bytes.substr(std::min<uint64_t>(offset, bytes.size()), size);
  });
}

TEST_CASE("a library's functions are where the loader puts them, and no damage breaks the reader") {
  const Target self = *Target::open(getpid());
  const auto address = reinterpret_cast<uintptr_t>(&getppid);
  const Mapping libc = *self.code_at(address);
  std::string bytes = *sys::read_file(libc.path, 64 << 20);
  CHECK(elf_in(bytes)->exported_functions()->at("getppid") == libc.offset_of(address));
  CHECK(elf_in(bytes)->function_starts()->contains(libc.offset_of(address)));
  CHECK(!elf_in(bytes)->function_starts()->contains(libc.offset_of(address) + 1));
  CHECK(elf_in("#!/bin/sh").error().message == "truncated ELF header");

  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 200; ++round) {
    // The headers are at the two ends.
    const size_t at = round % 2 == 0 ? random() % 900 : bytes.size() - 4 - random() % 4096;
    const std::string before = bytes.substr(at, 4);
    bytes.replace(at, 4, 4, static_cast<char>(random()));
    const auto elf = elf_in(bytes);
    refused += !elf || !elf->exported_functions() || !elf->function_starts();
    bytes.replace(at, 4, before);
  }
  CHECK(refused > 0);
}

TEST_CASE("only code from files is taken from a memory map, whatever the files are called") {
  const auto mappings = parse_code_mappings(
      "1000-3000 r-xp 00005000 00:2d 77      /a b/libibverbs.so.1 (deleted)\n"
      "3000-4000 rw-p 00000000 00:2d 77      /x r-xp\n"
      "5000-6000 r-xp 00000000 00:00 0       [vdso]\nnonsense\n");
  REQUIRE(mappings.size() == 1);
  CHECK(mappings[0].name() == "libibverbs.so.1 (deleted)");
  CHECK(mappings[0].device == "0:45");
  CHECK(mappings[0].offset_of(0x1010) == 0x5010);
}

#ifdef __x86_64__
TEST_CASE("a probe goes behind a landing pad, where a push can be emulated") {
  const Site site = site_at(100, "\xF3\x0F\x1E\xFA\x41\x57", ROLE_POST_SEND);  // endbr64; push r15
  CHECK((site.offset == 104 && !site.is_stepped));
  CHECK(site_at(100, "\x48\x8B\x07", ROLE_POST_SEND).is_stepped);  // mov (%rdi),%rax
}
#endif

TEST_CASE("no return is probed on the kernels where seccomp would kill for it") {
  for (const char* release : {"5.15.0-91-generic", "6.10.14", "6.12.14", "6.12.122+deb12", "7.0"}) {
    CHECK(return_probes_are_safe(release));
  }
  for (const char* release : {"6.11.0-9-generic", "6.12.13", "6.13.2-arch1"}) {
    CHECK(!return_probes_are_safe(release));
  }
}

TEST_CASE("a read that hangs is left behind, and its subject alone is not tried again") {
  std::promise<void> gate;
  Errands errands(200ms);
  const auto hang = [opens = gate.get_future().share()]() -> Result<int> {
    opens.wait();
    return 1;
  };
  const auto answer = []() -> Result<int> { return 2; };
  CHECK(errands.run("sick", hang).error().cause == Cause::timeout);
  CHECK(!errands.run("sick", answer));
  while (!errands.run("healthy", answer)) std::this_thread::yield();
  gate.set_value();
  while (!errands.run("sick", answer)) std::this_thread::yield();
}

TEST_CASE_METHOD(Node, "an adapter whose counters hang costs the others none of their readings") {
  tree.add_pci_device("mlx5_0", "0000:18:00.0");
  tree.add_pci_device("mlx5_1", "0000:19:00.0");
  tree.write("class/infiniband/mlx5_0/ports/1", {{"counters/port_xmit_packets", "1"}});
  tree.write("class/infiniband/mlx5_1/ports/1", {{"counters/port_xmit_data", "250"}});
  const std::string hung = tree.path("class/infiniband/mlx5_0/ports/1/counters/port_xmit_data");
  REQUIRE(mkfifo(hung.c_str(), 0600) == 0);

  Batch batch;
  const auto readings = Meters().read(context().inventory.devices, batch);
  CHECK(!readings.at("mlx5_0"));
  CHECK(readings.at("mlx5_1").value_or(Transmitted()).bytes == 1000);
  CHECK(problems_of(batch) == TextList{"port counters: mlx5_0: a read has not returned"});
  CHECK(sys::Fd::adopt(open(hung.c_str(), O_RDWR | O_CLOEXEC)));  // which ends those reads
}

TEST_CASE("a budget is a percentage") {
  CHECK(*parse_budget("0.5%") == 0.005);
  for (const char* text : {"", "%", "1", "0%", "101%", "nan%"}) CHECK(!parse_budget(text));
}

}  // namespace
}  // namespace fabricscope::test::flows_test
