// The senders that are listened to.
#pragma once

#include <vector>

#include "fabricscope/settings.hpp"
#include "formats/packet.hpp"

namespace fabricscope::sflow {

struct Subnet {
  // "10.0.0.0/8", "2001:db8::/32", or one address.
  static Result<Subnet> parse(std::string_view text);

  bool contains(const packet::Address& address) const;

  packet::Address base;
  size_t prefix_bits = 0;
};

class AllowList {
 public:
  AllowList() = default;
  explicit AllowList(const TextList& checked_subnets);

  // An empty list allows everybody.
  bool allows(const packet::Address& sender) const;

 private:
  std::vector<Subnet> subnets_;
};

}  // namespace fabricscope::sflow
