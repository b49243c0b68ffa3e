#include "probe/settings.hpp"

#include <algorithm>
#include <cmath>

#include "fabricscope/text.hpp"

namespace fabricscope::probe {
namespace {

bool is_unicast(const Address& address) {
  if (address.bytes == Address().bytes) return false;
  return address.bytes[0] < (address.version == 4 ? 224 : 255);
}

}  // namespace

Result<Peer> Peer::parse(std::string_view text) {
  const size_t at = text.find('@');
  const auto address = Address::parse(text.substr(0, at));
  if (address && is_unicast(*address) && !text.ends_with('@')) {
    return Peer{*address, at == text.npos ? "" : std::string(text.substr(at + 1))};
  }
  return failure(Cause::malformed,
                 R"("{}" is not the address of a peer's rail, such as 192.0.2.7 or )"
                 "192.0.2.7@mlx5_3",
                 text);
}

Result<uint32_t> parse_rate(std::string_view text) {
  const size_t unit_at = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::string_view unit = trim(text.substr(unit_at));
  const auto number = parse_real(text.substr(0, unit_at));
  // A capital B is bytes to some and bits to others, so it is refused.
  constexpr std::string_view kBits[] = {"", "b", "b/s", "bps", "bit", "bit/s"};
  if (number && !unit.empty() && std::ranges::count(kBits, unit.substr(1)) > 0) {
    const std::string prefix = lower_case(unit.substr(0, 1));
    const double megabits = *number * (prefix == "g" ? 1000 : prefix == "m" ? 1 : 0);
    if (megabits >= 1 && megabits <= 1e7) return static_cast<uint32_t>(std::lround(megabits));
  }
  return failure(Cause::malformed,
                 R"("{}" is not a rate in bits a second, from 1M up, such as 500M or 10G)", text);
}

std::string rate_text(double megabits_per_second) {
  return megabits_per_second < 1000 ? fmt::format("{:.4g} Mbit/s", megabits_per_second)
                                    : fmt::format("{:.4g} Gbit/s", megabits_per_second / 1000);
}

Result<void> check_peer(std::string_view text) {
  TRY(Peer::parse(text));
  return {};
}

Result<void> check_rate(std::string_view text) {
  if (!text.empty()) TRY(parse_rate(text));
  return {};
}

}  // namespace fabricscope::probe
