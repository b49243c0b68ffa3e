// Modules' memories, laid out as an optoe file, with the offsets and units of the specifications.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <numeric>
#include <string>
#include <string_view>

namespace fabricscope::test {

// Where byte `offset` of a page is in an Image.
constexpr size_t at(size_t page, size_t offset, size_t bank = 0) {
  return 32768 * bank + 128 * page + offset;
}
inline constexpr size_t kA2 = 256;

struct Image {
  Image& put(size_t offset, std::string_view text) {
    bytes.resize(std::max(bytes.size(), (offset + text.size() + 127) / 128 * 128));
    bytes.replace(offset, text.size(), text);
    return *this;
  }
  Image& put(size_t offset, std::initializer_list<uint8_t> values) {
    return put(offset, std::string(values.begin(), values.end()));
  }
  Image& words(size_t offset, std::initializer_list<int> values) {
    for (const int value : values) {
      put(offset, {static_cast<uint8_t>(value >> 8), static_cast<uint8_t>(value)});
      offset += 2;
    }
    return *this;
  }
  Image& checksum(size_t first, size_t sum) {
    put(sum, {0});
    return put(sum, {static_cast<uint8_t>(std::accumulate(&bytes[first], &bytes[sum], 0))});
  }

  std::string bytes;
};

// 10GBASE-LR at 25.5 C and 3.3 V, with 6 mA, 0.5 mW out and 0.25 mW in.
inline Image sfp() {
  Image image;
  image.put(0, {0x03, 0x04, 0x07, 0x20})
      .put(20, "ACME            ")
      .put(40, "SFP-LR          A   ");
  image.words(60, {1310}).put(68, "S0001           240131").put(92, {0x68});
  image.words(kA2, {80 * 256, -10 * 256, 70 * 256, 0, 36000, 30000, 35000, 31000});
  image.words(kA2 + 16,
              {40000, 1000, 35000, 2000, 20000, 1000, 16000, 2000, 20000, 250, 16000, 500});
  image.words(kA2 + 96, {0x1980, 33000, 3000, 5000, 2500});
  return image.checksum(0, 63).checksum(64, 95).checksum(kA2, kA2 + 95);
}

// 100GBASE-SR4 at 40 C. It receives 1, 0.8, 0.5 and 0.9 mW, and alarms below 0.05 mW.
inline Image qsfp28() {
  Image image;
  image.put(0, {0x11, 0x08}).words(22, {40 * 256, 0, 32500}).words(34, {10000, 8000, 5000, 9000});
  image.words(42, {3500, 3600, 3700, 3800, 7000, 7100, 7200, 7300});
  image.put(128, {0x11, 0, 0x0C, 0x80}).put(148, "ACME            ").put(168, "QSFP-SR4        B1");
  image.words(186, {17000}).put(192, {0x02}).put(196, "Q0001           230704").put(220, {0x0C});
  image.words(at(3, 128), {75 * 256, -5 * 256, 70 * 256, 0})
      .words(at(3, 144), {36000, 30000, 35000, 31000});
  image.words(at(3, 176),
              {34000, 500, 17000, 1000, 6000, 1000, 5000, 1500, 34000, 700, 17000, 1400});
  return image.checksum(128, 191).checksum(192, 223);
}

// A 2x400GBASE-DR4 OSFP that can also be 8x100GBASE-DR. Lane n receives n/10 mW; the alarm is 0.01.
inline Image osfp() {
  Image image;
  image.put(0, {0x19, 0x50, 0x00, 0x06}).words(14, {55 * 256, 33000}).put(39, {3, 14});
  image.put(85, {0x02, 0x50, 0x1C, 0x44, 0x11, 0x4C, 0x14, 0x11, 0xFF, 0xFF});
  image
      .put(128,
           "\x19"
           "ACME            ")
      .put(148, "OSFP-2DR4       C2O0001           250102");
  image.words(at(1, 138), {26220}).put(at(1, 159), {0x03, 0x07}).put(at(1, 176), {0x11, 0xFF});
  image.words(at(2, 128), {80 * 256, -5 * 256, 75 * 256, 0, 36000, 30000, 35000, 31000});
  image.words(at(2, 176),
              {40000, 2000, 30000, 4000, 60000, 5000, 55000, 7500, 40000, 100, 30000, 200});
  image.put(at(0x11, 128), {0x44, 0x44, 0x44, 0x44});
  image.words(at(0x11, 154), {20000, 20000, 20000, 20000, 20000, 20000, 20000, 20000});
  image.words(at(0x11, 170), {40000, 40000, 40000, 40000, 40000, 40000, 40000, 40000});
  image.words(at(0x11, 186), {1000, 2000, 3000, 4000, 5000, 6000, 7000, 8000});
  image.put(at(0x11, 206), {0x10, 0x10, 0x10, 0x10, 0x18, 0x18, 0x18, 0x18});
  return image.checksum(128, 222).checksum(at(1, 130), at(1, 255)).checksum(at(2, 128), at(2, 255));
}

// The same with VDM: 21.5 dB on each media lane, and a BER for each side of each data path.
inline Image osfp_with_vdm() {
  Image image = osfp();
  image.put(at(1, 142), {0x40}).checksum(at(1, 130), at(1, 255)).put(at(0x2F, 128), {0x01});
  for (uint8_t lane = 0; lane < 8; ++lane) {
    image.put(at(0x20, 128 + 2 * lane), {lane, 5}).words(at(0x24, 128 + 2 * lane), {0x1580});
  }
  image.put(at(0x21, 200), {0, 15, 4, 15, 0, 16, 4, 16});
  return image.words(at(0x25, 200), {16 << 11 | 240, 13 << 11 | 5, 10 << 11 | 1, 10 << 11 | 2});
}

}  // namespace fabricscope::test
