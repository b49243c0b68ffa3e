// A fabric as a graph: what every reader of wiring produces, and what a fabric map keeps.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace fabricscope::cabling {

enum class Network : uint8_t { scale_out, storage };

struct Switch {
  std::string name;          // several may share one, as they come from the factory
  std::string id;            // chassis id or node GUID; empty where the source has none
  bool is_surveyed = false;  // all its links are known, so that having no uplink means something

  bool operator==(const Switch&) const = default;
};

// A cable, as its switch sees it. A port that the source does not name is empty.
struct Link {
  uint32_t at = 0;    // in `switches`
  uint32_t peer = 0;  // in `hosts` or `switches`
  std::string port;
  std::string peer_port;
  Network network = Network::scale_out;  // of a host's link

  bool operator==(const Link&) const = default;
};

// Something that an operator should look at, with both ends of the cable where there is one.
struct Oddity {
  std::string kind;
  std::string node;
  std::string port;
  std::string peer;
  std::string peer_port;
  std::string detail;

  bool operator==(const Oddity&) const = default;
};

struct Cabling {
  std::vector<std::string> hosts;
  std::vector<Switch> switches;
  std::vector<Link> host_links;
  std::vector<Link> switch_links;  // each cable once
  std::vector<Oddity> oddities;

  bool operator==(const Cabling&) const = default;
};

}  // namespace fabricscope::cabling
