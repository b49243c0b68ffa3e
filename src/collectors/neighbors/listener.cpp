#include "collectors/neighbors/listener.hpp"

#include <sys/epoll.h>

#include <algorithm>

#include "collectors/neighbors/settings.hpp"
#include "formats/packet.hpp"
#include "inventory/netdevs.hpp"
#include "sys/directory.hpp"

namespace fabricscope::neighbors {
namespace {

// The nearest-bridge address, which no conforming bridge passes on.
constexpr packet::Mac kGroup = {0x01, 0x80, 0xC2, 0x00, 0x00, 0x0E};
constexpr size_t kMaxFrameBytes = 16384;

// A neighbour sends at most a few frames a second. Past this, the kernel drops a port's frames.
constexpr double kFramesPerSecond = 100;
constexpr double kLeastFramesPerPass = 32;

bool can_be_heard(const Port& port) {
  return !port.is_infiniband && port.link != Link::away;
}

Error explain(const Error& error, const Port& port) {
  if (error.code == EPERM || error.code == EACCES) {
    return failure(Cause::denied, "permission denied; listening for LLDP needs CAP_NET_RAW");
  }
  if (error.code == EAFNOSUPPORT) {
    return failure(Cause::denied,
                   "packet sockets are refused; add AF_PACKET to RestrictAddressFamilies");
  }
  return error.within(port.name());
}

}  // namespace

std::vector<Error> Listener::follow(const Machine& machine, const Context& context) {
  role_ = machine.role;
  std::erase_if(ears_, [&](const auto& ear) {
    return std::ranges::none_of(machine.ports, [&](const Port& port) {
      return can_be_heard(port) && port.netdev.index == ear.first;
    });
  });
  std::vector<Error> problems;
  for (const Port& port : machine.ports) {
    if (!can_be_heard(port)) continue;
    const Result<void> listening = listen_on(port, context);
    if (listening) continue;
    ears_.erase(port.netdev.index);
    Error problem = explain(listening.error(), port);
    if (std::ranges::count(problems, problem.message, &Error::message) == 0) {
      problems.push_back(std::move(problem));
    }
  }
  return problems;
}

Result<void> Listener::listen_on(const Port& port, const Context& context) {
  if (!ready_) ready_ = TRY(sys::Fd::adopt(epoll_create1(EPOLL_CLOEXEC)));
  const uint32_t index = port.netdev.index;
  const sys::PacketSocket::Interest interest{index, lldp::kEtherType, kGroup,
                                             port.is_bridged || role_ == Role::switch_};
  auto known = ears_.find(index);
  if (known == ears_.end()) {
    Ear fresh{TRY(sys::PacketSocket::open(interest)), Table(context.clock.now())};
    known = ears_.emplace(index, std::move(fresh)).first;
  } else if (!known->second.socket.serves(interest)) {
    known->second.socket = TRY(sys::PacketSocket::open(interest));
    known->second.wakes = false;
  }

  Ear& ear = known->second;
  ear.path = port.path;
  ear.allowance = static_cast<uint64_t>(
      std::max(kLeastFramesPerPass, kFramesPerSecond * seconds(context.settings.get(kInterval))));
  if (!ear.wakes) {
    epoll_event wanted{EPOLLIN, {.u32 = index}};
    if (epoll_ctl(ready_.get(), EPOLL_CTL_ADD, ear.socket.descriptor(), &wanted) < 0) {
      return system_failure(errno);
    }
    ear.wakes = true;
  }
  take_in(ear, context);
  ear.table.count_dropped(ear.socket.take_drops());
  return {};
}

void Listener::wake(const Context& context) {
  std::array<epoll_event, 64> events{};
  const int count = epoll_wait(ready_.get(), events.data(), events.size(), 0);
  for (const epoll_event& event : std::span(events).first(std::max(count, 0))) {
    const auto ear = ears_.find(uint32_t{event.data.u32});
    if (ear != ears_.end()) take_in(ear->second, context);
  }
}

void Listener::take_in(Ear& ear, const Context& context) {
  // Before the frames, since a switch speaks as soon as the link is up and then not for 30 s.
  const Instant now = context.clock.now();
  const uint64_t changes = carrier_changes(ear.path, ear.carrier_changes);
  if (std::exchange(ear.carrier_changes, changes) != changes) ear.table.start_over(now);

  const size_t room = context.settings.get(kMaxPerPort);
  std::array<uint8_t, kMaxFrameBytes> buffer;
  for (; ear.allowance > 0; --ear.allowance) {
    const auto frame = ear.socket.receive(buffer);
    if (!frame) return;
    if (frame->is_outgoing) {
      note_own(frame->bytes, ear);
    } else {
      ear.table.receive(frame->bytes, now, room);
    }
  }
  epoll_ctl(ready_.get(), EPOLL_CTL_DEL, ear.socket.descriptor(), nullptr);
  ear.wakes = false;
}

// A frame that a bridge passes on is another's, and has another source address.
void Listener::note_own(lldp::Bytes frame, const Ear& ear) {
  const auto said = lldp::decode(frame);
  const auto ethernet = packet::decode_ethernet(frame).ethernet;
  const auto folder = sys::Directory::open(ear.path);
  if (said && said->seconds_to_live > 0 && ethernet && folder &&
      folder->text("address").value_or("") == packet::text_of(ethernet->source)) {
    own_ = *said;
  }
}

const Table* Listener::table(const Port& port) const {
  const auto ear = ears_.find(port.netdev.index);
  return ear == ears_.end() ? nullptr : &ear->second.table;
}

}  // namespace fabricscope::neighbors
