#include "formats/capture.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

// The formats are the IETF's drafts draft-ietf-opsawg-pcap and draft-ietf-opsawg-pcapng.

namespace fabricscope::capture {
namespace {

using packet::Bytes;
using Visit = std::function<Result<void>(const Packet&)>;

constexpr uint32_t kPcapMicroseconds = 0xA1B2C3D4;
constexpr uint32_t kPcapNanoseconds = 0xA1B23C4D;
constexpr uint32_t kSectionBlock = 0x0A0D0D0A;  // the same in either byte order
constexpr uint32_t kByteOrderMark = 0x1A2B3C4D;
constexpr uint32_t kInterfaceBlock = 1;
constexpr uint32_t kSimplePacketBlock = 3;
constexpr uint32_t kEnhancedPacketBlock = 6;
constexpr uint32_t kResolutionOption = 9;
constexpr uint32_t kEthernet = 1;

struct LinkLayer {
  uint32_t type;
  size_t bytes_before_ip;
};

constexpr LinkLayer kBeforeIp[] = {
    {0, 4},    {108, 4},                       // the BSDs' loopback
    {12, 0},   {101, 0},  {228, 0}, {229, 0},  // bare IP
    {113, 16}, {276, 20},                      // tcpdump -i any
};

// Numbers in the byte order of the machine that wrote the file. One past the end is 0.
struct Numbers {
  uint32_t at(size_t offset, size_t size = 4) const {
    if (offset + size > bytes.size()) return 0;
    uint32_t number = 0;
    for (size_t byte = 0; byte < size; ++byte) {
      number = number << 8 | bytes[offset + (is_big_endian ? byte : size - 1 - byte)];
    }
    return number;
  }

  Bytes bytes;
  bool is_big_endian;
};

bool is_pcap(const Numbers& file) {
  return file.at(0) == kPcapMicroseconds || file.at(0) == kPcapNanoseconds;
}

class Reader {
 public:
  explicit Reader(const Visit& visit) : visit_(visit) {}

  Result<void> pcap(Numbers rest) {
    if (rest.bytes.size() < 24) return cut_short();
    const Interface link{rest.at(20) & 0xFFFF, rest.at(0) == kPcapNanoseconds ? 1e9 : 1e6};
    for (rest.bytes = rest.bytes.subspan(24); !rest.bytes.empty();) {
      const size_t size = size_t{16} + rest.at(8);
      if (size > rest.bytes.size()) return cut_short();
      TRY(deliver(link, rest.at(0) + rest.at(4) / link.ticks_per_second,
                  rest.bytes.first(size).subspan(16)));
      rest.bytes = rest.bytes.subspan(size);
    }
    return {};
  }

  Result<void> pcapng(Numbers rest) {
    while (!rest.bytes.empty()) {
      if (rest.at(0) == kSectionBlock) {
        rest.is_big_endian = Numbers{rest.bytes, true}.at(8) == kByteOrderMark;
        interfaces_.clear();
      }
      const size_t size = rest.at(4);
      if (rest.bytes.size() < 12 || size > rest.bytes.size()) return cut_short();
      if (size < 12 || rest.at(size - 4) != size) return damaged();
      TRY(block(rest.at(0), {rest.bytes.subspan(8, size - 12), rest.is_big_endian}));
      rest.bytes = rest.bytes.subspan(size);
    }
    return {};
  }

 private:
  struct Interface {
    uint32_t link_type;
    double ticks_per_second;
  };

  Result<void> block(uint32_t type, const Numbers& body) {
    if (type == kInterfaceBlock) interfaces_.push_back({body.at(0, 2), resolution(body)});
    if (type == kSimplePacketBlock) {
      if (interfaces_.empty() || body.bytes.size() < 4) return damaged();
      const Bytes frame = body.bytes.subspan(4);
      return deliver(interfaces_[0], {}, frame.first(std::min<size_t>(body.at(0), frame.size())));
    }
    if (type == kEnhancedPacketBlock) {
      if (body.at(0) >= interfaces_.size() || size_t{20} + body.at(12) > body.bytes.size()) {
        return damaged();
      }
      const Interface& link = interfaces_[body.at(0)];
      const long double ticks = uint64_t{body.at(4)} << 32 | body.at(8);
      return deliver(link, static_cast<double>(ticks / link.ticks_per_second),
                     body.bytes.subspan(20, body.at(12)));
    }
    return {};
  }

  static double resolution(const Numbers& interface) {
    for (size_t at = 8; at < interface.bytes.size(); at += (interface.at(at + 2, 2) + 7) & ~3U) {
      if (interface.at(at, 2) != kResolutionOption) continue;
      const uint32_t exponent = interface.at(at + 4, 1);
      return std::pow((exponent & 0x80) != 0 ? 2 : 10, exponent & 0x7F);
    }
    return 1e6;
  }

  Result<void> deliver(const Interface& link, std::optional<double> seconds, Bytes frame) {
    Packet found{++count_, seconds};
    if (link.link_type == kEthernet) {
      found.headers = packet::decode_ethernet(frame);
    } else {
      const LinkLayer* layer = std::ranges::find(kBeforeIp, link.link_type, &LinkLayer::type);
      if (layer == std::end(kBeforeIp)) {
        return failure(Cause::malformed,
                       "packet {} has link type {}, which is not Ethernet, Linux's \"any\" or IP",
                       count_, link.link_type);
      }
      frame = frame.subspan(std::min(layer->bytes_before_ip, frame.size()));
      found.headers = packet::decode_ip(frame);
    }
    found.payload = frame.subspan(found.headers.length);
    return visit_(found);
  }

  Error cut_short() const { return broken("cut short"); }
  Error damaged() const { return broken("damaged"); }
  Error broken(std::string_view how) const {
    if (count_ == 0) return failure(Cause::malformed, "the capture is {} at its start", how);
    return failure(Cause::malformed, "the capture is {} after packet {}", how, count_);
  }

  const Visit& visit_;
  std::vector<Interface> interfaces_;
  uint64_t count_ = 0;
};

}  // namespace

bool is_capture(Bytes file) {
  return is_pcap({file, true}) || is_pcap({file, false}) ||
         Numbers{file, true}.at(0) == kSectionBlock;
}

Result<void> for_each_packet(Bytes file, const Visit& visit) {
  if (!is_capture(file)) return failure(Cause::malformed, "it is neither pcap nor pcapng");
  const Numbers numbers{file, is_pcap({file, true})};
  return is_pcap(numbers) ? Reader(visit).pcap(numbers) : Reader(visit).pcapng(numbers);
}

}  // namespace fabricscope::capture
