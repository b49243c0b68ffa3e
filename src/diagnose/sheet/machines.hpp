// The hosts and switches of a map, each with its ports.
#pragma once

#include "diagnose/sheet/sockets.hpp"
#include "diagnose/sheet/values.hpp"
#include "formats/cabling/builder.hpp"
#include "formats/cabling/identity.hpp"

namespace fabricscope::diagnose::sheet {

// Hosts come first, and then switches.
class Machines {
 public:
  static constexpr uint32_t kNone = UINT32_MAX;

  explicit Machines(const cabling::Cabling& found)
      : found_(found),
        plugs_(found.hosts.size() + found.switches.size()),
        tiers_(plugs_.size(), kNone) {
    for (uint32_t at = 0; at < plugs_.size(); ++at) {
      names_.add(name(at), at);
      if (!is_host(at) && !a_switch(at).id.empty())
        ids_.emplace(cabling::bare_id(a_switch(at).id), at);
    }
    const auto first = static_cast<uint32_t>(found.hosts.size());
    for (const cabling::Link& link : found.host_links) join(link.peer, first + link.at, link);
    for (const cabling::Link& link : found.switch_links)
      join(first + link.peer, first + link.at, link);
    find_tiers();
  }

  size_t size() const { return plugs_.size(); }
  bool is_host(uint32_t at) const { return at < found_.hosts.size(); }
  bool is_surveyed(uint32_t at) const {
    return at != kNone && !is_host(at) && a_switch(at).is_surveyed;
  }
  bool has_cables(uint32_t at) const { return !plugs_[at].empty(); }
  uint32_t tier(uint32_t at) const { return tiers_[at]; }
  const std::string& name(uint32_t at) const {
    return is_host(at) ? found_.hosts[at] : a_switch(at).name;
  }

  uint32_t find(const End& end) {
    const std::string_view spelling = end.id.empty() ? end.machine : end.id;
    if (const auto known = spellings_.find(spelling); known != spellings_.end())
      return known->second;
    const auto by_id = ids_.find(cabling::bare_id(spelling));
    const uint32_t at =
        by_id != ids_.end() ? by_id->second : names_.find(end.machine).value_or(kNone);
    return spellings_.emplace(spelling, at).first->second;
  }

  std::vector<Socket> sockets(uint32_t at) const {
    std::vector<Socket> sockets;
    for (const Plug& plug : plugs_[at]) {
      const std::string& port = *plug.port;
      const size_t slash = is_host(at) ? port.find('/') : port.npos;
      Socket& socket = sockets.emplace_back();
      socket.place = slash == port.npos ? Place{{}, {}, port}
                                        : Place{port.substr(0, slash), port.substr(slash + 1)};
      socket.is_on_a_switch = !is_host(at);
      const std::string key = is_host(at) ? host_port_key(port) : cabling::port_numbers(port);
      socket.names = {key};
      // ibnetdiscover leaves out the first port's number.
      if (is_host(at))
        socket.names.push_back(slash == port.npos ? key + "/1" : key.substr(0, key.find('/')));
      socket.heard = {{{name(plug.far), *plug.far_port,
                        is_host(plug.far) ? std::string_view() : a_switch(plug.far).id}}};
    }
    return sockets;
  }

 private:
  struct Plug {
    const std::string* port;
    uint32_t far;
    const std::string* far_port;
  };

  const cabling::Switch& a_switch(uint32_t at) const {
    return found_.switches[at - found_.hosts.size()];
  }

  void join(uint32_t peer, uint32_t at, const cabling::Link& link) {
    plugs_[peer].push_back({&link.peer_port, at, &link.port});
    plugs_[at].push_back({&link.port, peer, &link.peer_port});
  }

  void find_tiers() {
    std::vector<uint32_t> queue;
    for (uint32_t at = 0; is_host(at); ++at) {
      tiers_[at] = 0;
      queue.push_back(at);
    }
    for (size_t next = 0; next < queue.size(); ++next) {
      for (const Plug& plug : plugs_[queue[next]]) {
        if (tiers_[plug.far] != kNone) continue;
        tiers_[plug.far] = tiers_[queue[next]] + 1;
        queue.push_back(plug.far);
      }
    }
  }

  const cabling::Cabling& found_;
  std::vector<std::vector<Plug>> plugs_;
  std::vector<uint32_t> tiers_;  // cables away from a host
  cabling::NameIndex names_;
  cabling::ByText<uint32_t> ids_;
  cabling::ByText<uint32_t> spellings_;
};

}  // namespace fabricscope::diagnose::sheet
