#include "collectors/gpu/ledger.hpp"

#include <algorithm>

#include "fabricscope/text.hpp"
#include "formats/nvidia/address.hpp"

namespace fabricscope::gpu {
namespace {

using Kind = nvidia::Event::Kind;
using Words = std::vector<std::string_view>;

constexpr std::string_view kFormat = "fabricscope-gpu-events";
constexpr uint64_t kVersion = 1;

// The driver tells of one fall in an Xid, in plain words, or in both.
constexpr double kSecondsOfOneFall = 10;

bool take_tally(const Words& words, Ledger& ledger) {
  const auto code = parse_count(words[2]);
  const auto count = parse_count(words[4]);
  const auto last = parse_real(words[5]);
  if (!code || !count || !last || nvidia::pci_address(words[1]) != words[1]) return false;
  ledger.tallies[{words[0] == "xid" ? Kind::xid : Kind::sxid, std::string(words[1]),
                  static_cast<uint32_t>(*code), std::string(words[3])}] = {*count, *last};
  return ledger.tallies.size() <= Ledger::kMostKinds;
}

bool take_line(const Words& words, Ledger& ledger) {
  if (words.size() == 6 && (words[0] == "xid" || words[0] == "sxid")) {
    return take_tally(words, ledger);
  }
  if (words.size() != 3) return false;
  if (words[0] == "uuid") {
    ledger.uuids.emplace(words[1], words[2]);
    return nvidia::is_gpu_uuid(words[2]);
  }
  ledger.boot_id = words[1];
  ledger.next_sequence = parse_count(words[2]).value_or(0);
  return words[0] == "boot" && ledger.next_sequence > 0;
}

}  // namespace

void Ledger::add(const nvidia::Event& event, double time, uint64_t weight) {
  if (event.kind == Kind::name) {
    if (uuids.size() < kMostKinds) uuids[event.address] = event.uuid;
    return;
  }
  const Key key{event.kind, event.address, event.code, std::string(event.grade)};
  if (tallies.size() == kMostKinds && !tallies.contains(key)) {
    tallies.erase(std::ranges::min_element(tallies, {}, [](auto& it) { return it.second.last; }));
  }
  const auto [entry, is_new] = tallies.try_emplace(key);
  Tally& tally = entry->second;
  const bool is_fall = event.kind == Kind::xid && event.code == nvidia::kOffTheBus;
  if (is_new || !is_fall || time - tally.last > kSecondsOfOneFall) tally.count += weight;
  tally.last = time;
}

std::optional<double> Ledger::fell_off_at(const std::string& address) const {
  const std::string grade(name_of(nvidia::explain_xid(nvidia::kOffTheBus).action));
  const auto found = tallies.find({Kind::xid, address, nvidia::kOffTheBus, grade});
  return found != tallies.end() ? std::optional(found->second.last) : std::nullopt;
}

std::string encode_ledger(const Ledger& ledger) {
  std::string text =
      fmt::format("{} {}\nboot {} {}\n", kFormat, kVersion, ledger.boot_id, ledger.next_sequence);
  for (const auto& [address, uuid] : ledger.uuids) {
    text += fmt::format("uuid {} {}\n", address, uuid);
  }
  for (const auto& [key, tally] : ledger.tallies) {
    text += fmt::format("{} {} {} {} {} {}\n", key.kind == Kind::xid ? "xid" : "sxid", key.address,
                        key.code, key.grade, tally.count, tally.last);
  }
  return text + "end\n";
}

Result<Ledger> decode_ledger(std::string_view text) {
  const Words lines = split(text, '\n');
  const Words head = lines.empty() ? Words() : split(lines.front(), ' ');
  const auto version = head.size() == 2 && head[0] == kFormat ? parse_count(head[1]) : std::nullopt;
  if (!version) return failure(Cause::malformed, "is not a list of GPU events");
  if (*version > kVersion) {
    return failure(Cause::unsupported, "has version {}, and this fabricscope reads {}", *version,
                   kVersion);
  }
  if (lines.back() != "end") return failure(Cause::malformed, "is cut off");
  Ledger ledger;
  for (size_t line = 1; line + 1 < lines.size(); ++line) {
    if (!take_line(split(lines[line], ' '), ledger)) {
      return failure(Cause::malformed, "line {} is damaged", line + 1);
    }
  }
  return ledger;
}

}  // namespace fabricscope::gpu
