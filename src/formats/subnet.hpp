// A range of addresses, as users write one.
#pragma once

#include "fabricscope/result.hpp"
#include "formats/packet.hpp"

namespace fabricscope::packet {

struct Subnet {
  // "10.0.0.0/8", "2001:db8::/32", or one address.
  static Result<Subnet> parse(std::string_view text);

  bool contains(const Address& address) const;
  bool operator==(const Subnet&) const = default;

  Address base;
  size_t prefix_bits = 0;
};

// For a setting.
Result<void> check_subnet(std::string_view text);

}  // namespace fabricscope::packet
