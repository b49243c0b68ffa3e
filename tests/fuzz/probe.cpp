// The input is a series of messages, each given to a responder's door and to a mesh's watch.
#include <algorithm>

#include "probe/doorkeeper.hpp"
#include "probe/watch.hpp"
#include "properties.hpp"

namespace {

using namespace fabricscope;
using fuzz::demand;
using namespace fabricscope::probe;

void check_door(Doorkeeper& door, packet::Bytes bytes, Instant now) {
  const Address listed = Subnet::parse("192.0.2.1")->base;
  demand(!door.admit_call(Subnet::parse("198.51.100.1")->base, bytes, now),
         "a stranger is not admitted");
  for (const auto& admitted :
       {door.admit_call(listed, bytes, now), door.admit_ping(bytes, {}, now)}) {
    if (!admitted) continue;
    const Kind kind = admitted->question.kind;
    demand(kind == Kind::hello || kind == Kind::ping || kind == Kind::booking,
           "only questions are admitted");
    demand(bytes.size() >= Message::kBytes && admitted->session->route.address == listed,
           "answers go to listed addresses");
  }
}

void check_watch(Watch& watch, const Message& message, Instant now) {
  if (message.kind == Kind::welcome) watch.welcomed(message);
  if (message.kind == Kind::pong) watch.answered(message, now);
  watch.tick(now, 1s, [](const Message& question, size_t size) {
    demand(question.path < 4 && size >= Message::kBytes && size <= 1024,
           "a question keeps to its paths and sizes");
  });
  demand(watch.lost() <= watch.sent() && lossy_paths(watch.recent_losses()).size() < 4,
         "no more is lost than was sent");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  Doorkeeper door([] { return uint64_t{1}; });
  door.configure({*Subnet::parse("192.0.2.0/24")}, 2);
  Watch watch(4, 0, 1024);
  Instant now;
  for (size_t at = 0; at < size; at += Message::kBytes, now += 500ms) {
    const packet::Bytes bytes(data + at, std::min(size - at, Message::kBytes));
    check_door(door, bytes, now);
    if (const Result<Message> message = decode(bytes)) {
      demand(std::ranges::equal(encode(*message), bytes), "a message survives being written");
      check_watch(watch, *message, now);
    }
  }
  return 0;
}
