#include "formats/nvidia/nvlink.hpp"

#include <algorithm>

#include "fabricscope/text.hpp"
#include "formats/nvidia/address.hpp"

namespace fabricscope::nvidia {
namespace {

constexpr uint64_t kMostLinks = 64;

struct Counter {
  std::string_view theirs;  // in small letters
  std::string_view ours;
};

// "FEC Errors - N" is no error: it counts the codewords that needed N corrections, from none up.
constexpr Counter kCounters[] = {
    {"data tx", kTransmitted},
    {"data rx", kReceived},
    {"replay errors", "replay"},
    {"recovery errors", "recovery"},
    {"crc errors", "crc"},
    {"crc flit errors", "crc"},
    {"crc data errors", "crc"},
    // From Blackwell on.
    {"link recovery successful events", "recovery"},
    {"link recovery failed events", "recovery_failed"},
    {"malformed packet errors", "packet"},
    {"buffer overrun errors", "packet"},
    {"rx errors", "packet"},
    {"rx remote errors", "packet"},
    {"rx general errors", "packet"},
    {"tx discards", "discard"},
    {"local link integrity errors", "integrity"},
    {"effective errors", "effective"},
    {"symbol errors", "symbol"},
};

// "25 GB/s", "<inactive>", "CRC Errors: 0" or "Data Tx: 12 KiB".
void take(std::string_view text, Nvlink& link) {
  const size_t colon = text.find(':');
  if (colon == text.npos) {
    if (text == "<inactive>") link.is_active = false;
    // From Blackwell on an idle link sleeps (NVML_NVLINK_STATE_SLEEP), and traffic wakes it.
    if (text.ends_with("GB/s") || lower_case(text).find("sleep") != text.npos)
      link.is_active = true;
    return;
  }
  const std::string name = lower_case(text.substr(0, colon));
  const Counter* counter = std::ranges::find(kCounters, name, &Counter::theirs);
  const auto words = split(text.substr(colon + 1), ' ');
  const auto count = words.empty() ? std::nullopt : parse_count(words.front());
  if (counter == std::end(kCounters) || !count) return;
  link.counts[counter->ours] += *count * (words.back() == "KiB" ? 1024 : 1);
}

// "GPU 0: NVIDIA H800 (UUID: GPU-34bf77d1-...)"
std::string_view uuid_in(std::string_view line) {
  constexpr std::string_view kStart = "(UUID: ";
  const size_t at = line.rfind(kStart);
  if (at == line.npos) return {};
  line.remove_prefix(at + kStart.size());
  return line.substr(0, line.find(')'));
}

}  // namespace

Result<NvlinksByUuid> decode_nvlinks(std::string_view text) {
  NvlinksByUuid all;
  Nvlinks* links = nullptr;
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with("GPU ")) {
      links = is_gpu_uuid(uuid_in(line)) ? &all[std::string(uuid_in(line))] : nullptr;
    }
    const size_t colon = line.find(':');
    if (links == nullptr || !line.starts_with("Link ") || colon == line.npos) continue;
    const auto number = parse_count(trim(line.substr(5, colon - 5)));
    if (number >= kMostLinks) return failure(Cause::limit, "a GPU has over {} NVLinks", kMostLinks);
    if (number) take(trim(line.substr(colon + 1)), (*links)[*number]);
  }
  return all;
}

}  // namespace fabricscope::nvidia
