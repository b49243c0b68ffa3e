#include "collectors/sflow/allow_list.hpp"

#include <algorithm>

#include "collectors/sflow/sflow.hpp"

namespace fabricscope::sflow {

AllowList::AllowList(const TextList& checked_subnets) {
  for (const std::string& text : checked_subnets) subnets_.push_back(*Subnet::parse(text));
}

bool AllowList::allows(const packet::Address& sender) const {
  return subnets_.empty() ||
         std::ranges::any_of(subnets_, [&](const Subnet& net) { return net.contains(sender); });
}

}  // namespace fabricscope::sflow
