// What one of the probe's wake-ups costs on this host, which has no adapter: a thread that has
// slept goes through the daemon's three system calls and its code for a ping and for a pong.
// An eventfd stands in for the completion channel. It prints CPU microseconds a wake-up.
#include <thread>

#include "probe/doorkeeper.hpp"
#include "probe/station.hpp"
#include "probe/waiter.hpp"
#include "probe/watch.hpp"
#include "sys/events.hpp"

namespace {

using namespace fabricscope;
using namespace fabricscope::probe;

constexpr int kWakes = 640;
constexpr Duration kBetween = 15ms;  // as with 64 peers, so that the caches are as cold

double thread_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

Result<double> measure() {
  const sys::Bell channel = TRY(sys::Bell::open());
  const Waiter waiter = TRY(Waiter::open());
  waiter.add(channel.descriptor());
  const Subnet peer = TRY(Subnet::parse("192.0.2.1"));
  Doorkeeper door(random_id);
  door.configure({peer}, 5000);
  Instant now = Instant::clock::now();
  const auto admitted = door.admit_call(peer.base, encode({.mtu = 4096}), now);
  if (!admitted) return failure(Cause::failed, "the hello was refused");
  Watch watch(16, 0, 4096);
  watch.welcomed({.kind = Kind::welcome, .token = admitted->session->token, .mtu = 4096});

  const std::jthread adapter([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); channel.ring()) std::this_thread::sleep_for(kBetween);
  });
  const double before = thread_seconds();
  for (int wake = 0; wake < kWakes; ++wake, now += 2s) {
    sys::wait_for_any({waiter.descriptor()}, 1s);
    waiter.poll([&](int /*ready*/) { channel.clear(); });
    std::vector<Message> pongs;
    watch.tick(now, 1s, [&](const Message& ping, size_t /*size*/) {
      if (const auto asked = door.admit_ping(encode(ping), {}, now))
        pongs.push_back(asked->question);
    });
    for (const Message& pong : pongs) watch.answered(*decode(encode(pong)), now);
  }
  if (watch.sent() != kWakes) return failure(Cause::failed, "not every ping was answered");
  return (thread_seconds() - before) / kWakes * 1e6;
}

}  // namespace

int main() try {
  const Result<double> cost = measure();
  fmt::print("{}\n", cost ? fmt::format("{:.1f}", *cost) : cost.error().message);
  return cost ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
