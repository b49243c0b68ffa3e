// The senders that are listened to.
#pragma once

#include <vector>

#include "fabricscope/settings.hpp"
#include "formats/subnet.hpp"

namespace fabricscope::sflow {

using packet::Subnet;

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
