#include "formats/subnet.hpp"

#include <algorithm>

#include "fabricscope/text.hpp"

namespace fabricscope::packet {

Result<Subnet> Subnet::parse(std::string_view text) {
  const size_t slash = text.find('/');
  const auto base = Address::parse(text.substr(0, slash));
  const uint64_t most = base && base->version == 4 ? 32 : 128;
  const auto bits = slash == text.npos ? most : parse_count(text.substr(slash + 1));
  if (base && bits && *bits <= most) return Subnet{*base, *bits};
  return failure(Cause::malformed,
                 R"("{}" is not an address or a subnet such as 10.0.0.0/8 or 2001:db8::/32)", text);
}

bool Subnet::contains(const Address& address) const {
  if (address.version != base.version) return false;
  const size_t whole = prefix_bits / 8;
  const size_t spare_bits = prefix_bits % 8;
  return std::equal(base.bytes.begin(), base.bytes.begin() + whole, address.bytes.begin()) &&
         (spare_bits == 0 || (base.bytes[whole] ^ address.bytes[whole]) >> (8 - spare_bits) == 0);
}

Result<void> check_subnet(std::string_view text) {
  TRY(Subnet::parse(text));
  return {};
}

}  // namespace fabricscope::packet
