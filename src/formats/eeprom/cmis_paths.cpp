#include "formats/eeprom/cmis_paths.hpp"

#include <algorithm>
#include <bit>
#include <optional>

namespace fabricscope::eeprom::cmis {
namespace {

constexpr size_t kActiveControls = 206;  // a byte for each host lane

struct Application {
  uint8_t host_code;
  uint8_t media_code;
  int host_lanes;
  int media_lanes;
  uint8_t host_starts;  // a bit for each lane on which an instance may begin
  uint8_t media_starts;
};

// `number` is an AppSel code, from 1 to 15.
std::optional<Application> application(const Memory& memory, int number) {
  const Page& advertising = memory.page(kAdvertising);
  const Page& page = number <= 8 ? memory.page(kBasePage) : advertising;
  const size_t at = number <= 8 ? 86 + 4 * (number - 1) : 223 + 4 * (number - 9);
  const Application found{page.byte(at),           page.byte(at + 1),
                          page.bits(at + 2, 7, 4), page.bits(at + 2, 3, 0),
                          page.byte(at + 3),       advertising.byte(175 + number)};
  const auto fits = [](int lanes) { return lanes >= 1 && lanes <= kLanesPerBank; };
  if (found.host_code == 0x00 || found.host_code == 0xFF) return std::nullopt;
  if (!fits(found.host_lanes) || !fits(found.media_lanes)) return std::nullopt;
  return found;
}

// The nth instance on the host side is the nth on the media side.
int first_media_lane(const Application& application, int first_host_lane) {
  const int instance = std::popcount(application.host_starts & ((1U << first_host_lane) - 1));
  unsigned starts = application.media_starts;
  for (int skipped = 0; skipped < instance; ++skipped) starts &= starts - 1;
  return starts != 0 ? std::countr_zero(starts) : instance * application.media_lanes;
}

// Does nothing where the instance would overlap the last, or overhang the bank.
void add_instance(const Application& application, uint8_t bank, int first_host_lane,
                  std::vector<DataPath>& paths) {
  const DataPath path{bank,
                      application.host_code,
                      application.media_code,
                      {first_host_lane, application.host_lanes},
                      {first_media_lane(application, first_host_lane), application.media_lanes}};
  if (std::max(path.host.end(), path.media.end()) > kLanesPerBank) return;
  if (!paths.empty() &&
      (path.host.first < paths.back().host.end() || path.media.first < paths.back().media.end())) {
    return;
  }
  paths.push_back(path);
}

std::vector<DataPath> configured_paths(const Memory& memory, uint8_t bank) {
  const Page& status = memory.page(lane_status(bank));
  std::vector<DataPath> paths;
  for (int lane = 0; lane < kLanesPerBank; ++lane) {
    const int number = status.bits(kActiveControls + lane, 7, 4);
    if (number == 0) continue;  // the lane is unused
    if (const auto active = application(memory, number)) add_instance(*active, bank, lane, paths);
  }
  return paths;
}

std::vector<DataPath> default_paths(const Memory& memory, uint8_t bank) {
  std::vector<DataPath> paths;
  if (const auto first = application(memory, 1)) {
    for (int lane = 0; lane < kLanesPerBank; ++lane) {
      if (lane == 0 || (first->host_starts >> lane & 1) != 0)
        add_instance(*first, bank, lane, paths);
    }
    return paths;
  }
  // This mask of absent lanes comes last, as modules with eight working lanes set all its bits.
  for (int lane = 0; lane < kLanesPerBank; ++lane) {
    if (!memory.page(kBasePage).bit(210, lane)) paths.push_back({bank, 0, 0, {lane, 1}, {lane, 1}});
  }
  return paths;
}

}  // namespace

bool is_paged(const Memory& memory) {
  return !memory.page(kBasePage).bit(2, 7);
}

uint8_t bank_count(const Memory& memory) {
  constexpr uint8_t kBanks[] = {1, 2, 4, 1};  // the last code is reserved
  return is_paged(memory) ? kBanks[memory.page(kAdvertising).bits(142, 1, 0)] : 1;
}

std::vector<DataPath> data_paths(const Memory& memory) {
  std::vector<DataPath> paths;
  const auto add_banks = [&](auto paths_of) {
    for (uint8_t bank = 0; bank < bank_count(memory); ++bank) {
      std::ranges::copy(paths_of(memory, bank), std::back_inserter(paths));
    }
  };
  if (is_paged(memory)) add_banks(configured_paths);
  if (paths.empty()) add_banks(default_paths);
  return paths;
}

}  // namespace fabricscope::eeprom::cmis
