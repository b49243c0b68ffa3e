// Netlink's wire format: a request to fill, and views of what came back.
#pragma once

#include <concepts>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

struct nlmsghdr;

namespace fabricscope::sys::netlink {

using Payload = std::span<const uint8_t>;

// The value that `bytes` start with, wherever they are aligned; nothing if they are too few.
template <class T>
  requires std::is_trivially_copyable_v<T>
std::optional<T> load(Payload bytes) {
  if (bytes.size() < sizeof(T)) return std::nullopt;
  T value;
  std::memcpy(&value, bytes.data(), sizeof value);
  return value;
}

struct Attribute {
  uint16_t type = 0;
  Payload payload;

  // Nothing, if the kernel sent a number of another width.
  template <std::integral T>
  std::optional<T> number() const {
    return payload.size() == sizeof(T) ? load<T>(payload) : std::nullopt;
  }
  std::string_view text() const;  // up to the first NUL, if it has one
};

// A run of attributes, which ends at the first that does not fit. It owns nothing. What is absent
// reads as empty, so a path through nests needs only one check, at its end.
class Attributes {
 public:
  class Iterator {
   public:
    explicit Iterator(Payload rest) : rest_(rest) {}
    Attribute operator*() const;
    Iterator& operator++();
    bool operator==(std::default_sentinel_t) const;

   private:
    Payload rest_;
  };

  Attributes() = default;
  explicit Attributes(Payload bytes) : bytes_(bytes) {}

  Iterator begin() const { return Iterator(bytes_); }
  static std::default_sentinel_t end() { return {}; }

  std::optional<Attribute> find(uint16_t type) const;
  Payload payload(uint16_t type) const { return or_empty(type).payload; }
  Attributes nest(uint16_t type) const { return Attributes(payload(type)); }
  std::string_view text(uint16_t type) const { return or_empty(type).text(); }
  template <std::integral T>
  std::optional<T> number(uint16_t type) const {
    return or_empty(type).number<T>();
  }

 private:
  Attribute or_empty(uint16_t type) const { return find(type).value_or(Attribute{}); }

  Payload bytes_;
};

class Request {
 public:
  // For a bus whose attributes follow the netlink header at once, as RDMA's do.
  explicit Request(uint16_t type);
  // For generic netlink.
  Request(uint16_t family, uint8_t command, uint8_t version = 1);

  // The width is part of the protocol, so it has to be named: put<uint32_t>(...).
  template <std::integral T>
  Request& put(uint16_t type, std::type_identity_t<T> number) {
    return put_bytes(type, {reinterpret_cast<const uint8_t*>(&number), sizeof number});
  }
  Request& put_flag(uint16_t type) { return put_bytes(type, {}); }
  Request& put_text(uint16_t type, std::string_view text);
  Request& put_bytes(uint16_t type, Payload bytes);

  // Whatever `fill` puts into this request goes into a nest.
  Request& nest(uint16_t type, std::invocable auto fill) {
    const size_t start = begin_nest(type);
    fill();
    return end_nest(start);
  }

  Attributes attributes() const;

 private:
  friend class Socket;

  nlmsghdr* header();
  size_t begin_nest(uint16_t type);
  Request& end_nest(size_t start);

  std::vector<uint8_t> bytes_;  // always exactly the message
  size_t family_header_size_ = 0;
};

}  // namespace fabricscope::sys::netlink
