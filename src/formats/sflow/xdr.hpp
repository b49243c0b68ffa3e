// Reads XDR (RFC 4506) off the front of some bytes, and never past their end. A read that would be
// gives zero or nothing and leaves the reader failed, so a whole structure needs one check.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>

namespace fabricscope::sflow {

class Xdr {
 public:
  using Bytes = std::span<const uint8_t>;

  explicit Xdr(Bytes bytes) : rest_(bytes) {}

  explicit operator bool() const { return !failed_; }
  Bytes rest() const { return rest_; }

  Bytes take(size_t size) {
    if (size > rest_.size()) {
      failed_ = true;
      rest_ = {};
      return {};
    }
    const Bytes taken = rest_.first(size);
    rest_ = rest_.subspan(size);
    return taken;
  }

  uint32_t u32() {
    const Bytes word = take(4);
    if (word.empty()) return 0;
    return uint32_t{word[0]} << 24 | uint32_t{word[1]} << 16 | uint32_t{word[2]} << 8 | word[3];
  }

  uint64_t u64() {
    const uint64_t high = u32();
    return high << 32 | u32();
  }

  // A length and that many bytes. Some agents leave out the padding of a structure's last field.
  Bytes opaque() {
    const Bytes bytes = take(u32());
    take(std::min(-bytes.size() % 4, rest_.size()));
    return bytes;
  }

  // Agents in C sometimes count the terminator, or send the whole array.
  std::string_view string() {
    const Bytes bytes = opaque();
    const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    return text.substr(0, text.find('\0'));
  }

 private:
  Bytes rest_;
  bool failed_ = false;
};

}  // namespace fabricscope::sflow
