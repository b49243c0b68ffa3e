#include "collectors/sflow/allow_list.hpp"

#include <algorithm>

#include "collectors/sflow/sflow.hpp"
#include "fabricscope/text.hpp"

namespace fabricscope::sflow {

Result<Subnet> Subnet::parse(std::string_view text) {
  const size_t slash = text.find('/');
  const auto base = packet::Address::parse(text.substr(0, slash));
  const uint64_t most = base && base->version == 4 ? 32 : 128;
  const auto bits = slash == text.npos ? most : parse_count(text.substr(slash + 1));
  if (base && bits && *bits <= most) return Subnet{*base, *bits};
  return failure(Cause::malformed,
                 R"("{}" is not an address or a subnet such as 10.0.0.0/8 or 2001:db8::/32)", text);
}

bool Subnet::contains(const packet::Address& address) const {
  if (address.version != base.version) return false;
  const size_t whole = prefix_bits / 8;
  const size_t spare_bits = prefix_bits % 8;
  return std::equal(base.bytes.begin(), base.bytes.begin() + whole, address.bytes.begin()) &&
         (spare_bits == 0 || (base.bytes[whole] ^ address.bytes[whole]) >> (8 - spare_bits) == 0);
}

AllowList::AllowList(const TextList& checked_subnets) {
  for (const std::string& text : checked_subnets) subnets_.push_back(*Subnet::parse(text));
}

bool AllowList::allows(const packet::Address& sender) const {
  return subnets_.empty() ||
         std::ranges::any_of(subnets_, [&](const Subnet& net) { return net.contains(sender); });
}

Result<void> check_subnet(std::string_view text) {
  TRY(Subnet::parse(text));
  return {};
}

}  // namespace fabricscope::sflow
