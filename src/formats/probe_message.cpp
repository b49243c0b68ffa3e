#include "formats/probe_message.hpp"

#include <algorithm>

namespace fabricscope::probe {
namespace {

constexpr std::array<uint8_t, 5> kPreamble = {'F', 'S', 'P', 'R', Message::kVersion};

// In the order of the wire, each with its most significant byte first.
void for_each_field(auto& message, auto visit) {
  const auto all = [&](auto&... fields) { (visit(fields), ...); };
  all(message.kind, message.path, message.consent, message.run, message.token, message.sequence,
      message.queue_pair);
  for (auto& byte : message.gid) visit(byte);
  all(message.lid, message.mtu, message.traffic_class, message.service_level, message.source_port,
      message.received, message.refused, message.megabits_per_second, message.milliseconds,
      message.remote_key);
}

bool is_in_range(const Message& message) {
  constexpr uint16_t kMtus[] = {0, 256, 512, 1024, 2048, 4096};
  const bool gives_mtu = message.kind != Kind::ping && message.kind != Kind::pong;
  return message.kind >= Kind::hello && message.kind <= Kind::decision &&
         message.consent <= Consent::failed && message.queue_pair < 1 << 24 &&
         message.service_level < 16 && std::ranges::count(kMtus, message.mtu) > 0 &&
         (message.mtu != 0 || !gives_mtu);
}

}  // namespace

std::array<uint8_t, Message::kBytes> encode(const Message& message) {
  std::array<uint8_t, Message::kBytes> bytes{};
  std::ranges::copy(kPreamble, bytes.begin());
  size_t at = kPreamble.size();
  for_each_field(message, [&](auto field) {
    for (size_t left = sizeof field; left-- > 0;) {
      bytes[at++] = static_cast<uint8_t>(static_cast<uint64_t>(field) >> 8 * left);
    }
  });
  return bytes;
}

Result<Message> decode(packet::Bytes bytes) {
  if (bytes.size() < Message::kBytes ||
      !std::ranges::equal(bytes.first(kPreamble.size()), kPreamble)) {
    return failure(Cause::malformed, "not a probe's message of version {}", Message::kVersion);
  }
  Message message;
  size_t at = kPreamble.size();
  for_each_field(message, [&]<class Field>(Field& field) {
    uint64_t value = 0;
    for (const uint8_t byte : bytes.subspan(at, sizeof field)) value = value << 8 | byte;
    at += sizeof field;
    field = static_cast<Field>(value);
  });
  if (!is_in_range(message)) return failure(Cause::malformed, "a field is out of range");
  return message;
}

}  // namespace fabricscope::probe
