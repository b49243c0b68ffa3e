#include "formats/eeprom/cmis_vdm.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

namespace fabricscope::eeprom::cmis {
namespace {

using Kind = Observable::Kind;
using Side = Observable::Side;

constexpr Range kGroupCount{{0x2F}, 128, 1};
constexpr uint8_t kFirstDescriptorPage = 0x20;
constexpr uint8_t kFirstValuePage = 0x24;
constexpr int kWholeModule = 15;

struct Type {
  uint8_t code;
  Kind kind;
  Side side;
};

// The current values. Minima, maxima and averages mean something only to a reader that freezes
// them, which takes a write.
constexpr Type kTypes[] = {
    {5, Kind::snr_decibels, Side::media},
    {6, Kind::snr_decibels, Side::host},
    {15, Kind::pre_fec_ber, Side::media},
    {16, Kind::pre_fec_ber, Side::host},
};

struct Descriptor {
  Type type;
  int lane;
  PageId value_page;
  size_t offset;
};

bool has_vdm(const Memory& memory) {
  return is_paged(memory) && memory.page(kAdvertising).bit(142, 6);
}

std::vector<PageId> descriptor_pages(const Memory& memory) {
  if (!has_vdm(memory) || !memory.has(kGroupCount)) return {};
  const int groups = memory.page(kGroupCount.page).bits(kGroupCount.offset, 1, 0) + 1;
  std::vector<PageId> pages;
  for (uint8_t bank = 0; bank < bank_count(memory); ++bank) {
    for (int group = 0; group < groups; ++group) {
      pages.push_back({static_cast<uint8_t>(kFirstDescriptorPage + group), bank});
    }
  }
  return pages;
}

std::vector<Descriptor> descriptors_on(const Memory& memory, PageId id) {
  const Page& page = memory.page(id);
  const PageId values{static_cast<uint8_t>(id.number - kFirstDescriptorPage + kFirstValuePage),
                      id.bank};
  std::vector<Descriptor> descriptors;
  for (size_t offset = kHalfPage; offset < 2 * kHalfPage; offset += 2) {
    const Type* type = std::ranges::find(kTypes, page.byte(offset + 1), &Type::code);
    if (type != std::end(kTypes))
      descriptors.push_back({*type, page.bits(offset, 3, 0), values, offset});
  }
  return descriptors;
}

double value_of(Kind kind, uint16_t word) {
  if (kind == Kind::snr_decibels) return word / 256.0;
  return (word & 0x7FF) / std::pow(10.0, 24 - (word >> 11));
}

// Gathers observables, and turns away those that are repeats or no measurement.
class Findings {
 public:
  explicit Findings(const std::vector<DataPath>& paths) : paths_(paths) {}

  void add(Kind kind, Side side, uint8_t bank, int lane, uint16_t word) {
    // A lane without a signal gives 0, as do all but the first of a data path that has one BER.
    if (word == 0 || word == 0xFFFF) return;
    const double value = value_of(kind, word);
    if (kind == Kind::pre_fec_ber && value > 1) return;
    if (lane != kWholeModule && !in_use(side, bank, lane)) return;
    const int number = lane == kWholeModule ? 0 : bank * kLanesPerBank + lane + 1;
    found_.try_emplace({kind, side, number}, Observable{kind, side, number, value});
  }

  std::vector<Observable> sorted() const {
    std::vector<Observable> observables;
    observables.reserve(found_.size());
    for (const auto& [key, observable] : found_) observables.push_back(observable);
    return observables;
  }

 private:
  bool in_use(Side side, uint8_t bank, int lane) const {
    return std::ranges::any_of(paths_, [&](const DataPath& path) {
      return path.bank == bank && (side == Side::media ? path.media : path.host).contains(lane);
    });
  }

  const std::vector<DataPath>& paths_;
  std::map<std::tuple<Kind, Side, int>, Observable> found_;
};

// Page 14h shows the SNR, little-endian, once somebody has selected that. A dump may have it.
void add_selected_snr(const Memory& memory, Findings& findings) {
  constexpr uint8_t kSnrSelector = 6;
  const Page& page = memory.page({0x14});
  if (page.byte(128) != kSnrSelector || !page.has(240, 2 * kLanesPerBank)) return;
  for (int lane = 0; lane < kLanesPerBank; ++lane) {
    const size_t at = 240 + 2 * lane;
    const auto word = static_cast<uint16_t>(page.byte(at + 1) << 8 | page.byte(at));
    findings.add(Kind::snr_decibels, Side::media, 0, lane, word);
  }
}

}  // namespace

void add_vdm_descriptor_ranges(const Memory& memory, std::vector<Range>& ranges) {
  if (has_vdm(memory)) ranges.push_back(kGroupCount);
  for (const PageId page : descriptor_pages(memory)) ranges.push_back({page, kHalfPage, kHalfPage});
}

void add_vdm_value_ranges(const Memory& memory, std::vector<Range>& ranges) {
  for (const PageId page : descriptor_pages(memory)) {
    const std::vector<Descriptor> wanted = descriptors_on(memory, page);
    if (wanted.empty()) continue;
    const Descriptor& first = wanted.front();
    ranges.push_back({first.value_page, first.offset, wanted.back().offset + 2 - first.offset});
  }
}

std::vector<Observable> read_observables(const Memory& memory, const std::vector<DataPath>& paths) {
  Findings findings(paths);
  for (const PageId page : descriptor_pages(memory)) {
    for (const auto& [type, lane, value_page, offset] : descriptors_on(memory, page)) {
      const Page& values = memory.page(value_page);
      if (!values.has(offset, 2)) continue;
      findings.add(type.kind, type.side, page.bank, lane, values.word(offset));
    }
  }
  add_selected_snr(memory, findings);
  return findings.sorted();
}

}  // namespace fabricscope::eeprom::cmis
