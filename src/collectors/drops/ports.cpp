#include "collectors/drops/ports.hpp"

#include <net/if.h>

#include "sys/directory.hpp"

namespace fabricscope::drops {

std::string_view Ports::name_of(const sys::DropAlert& alert, const packet::Headers& headers) {
  if (!alert.input_name.empty() || alert.input_index == 0) return alert.input_name;
  auto found = known_.find(alert.input_index);
  if (found == known_.end()) {
    found = known_.emplace(alert.input_index, look_up(alert.input_index)).first;
  }
  const Port& port = found->second;
  const bool is_ours =
      port.has_master ||
      (headers.ethernet && packet::text_of(headers.ethernet->destination) == port.mac);
  return is_ours ? port.name : port.number;
}

Ports::Port Ports::look_up(uint32_t index) const {
  Port port{.number = fmt::format("ifindex {}", index)};
  std::array<char, IF_NAMESIZE> name{};
  if (if_indextoname(index, name.data()) == nullptr) return port;
  port.name = name.data();
  if (const auto folder = sys::Directory::open(netdevs_ + "/" + port.name)) {
    port.mac = folder->text("address").value_or("");
    port.has_master = static_cast<bool>(folder->link_target("master"));
  }
  return port;
}

}  // namespace fabricscope::drops
