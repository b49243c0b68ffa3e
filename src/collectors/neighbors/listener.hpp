// Hears LLDP without speaking it. Each port has a socket of its own, so that a flood on one costs
// the others nothing.
#pragma once

#include <map>
#include <optional>

#include "collectors/neighbors/ports.hpp"
#include "collectors/neighbors/table.hpp"
#include "sys/packet_socket.hpp"

namespace fabricscope::neighbors {

class Listener {
 public:
  // Listens on the machine's Ethernet ports and no others, and takes in what has come. Call it on
  // every pass. Returns why some ports are not listened on.
  std::vector<Error> follow(const Machine& machine, const Context& context);

  int descriptor() const { return ready_.get(); }
  void wake(const Context& context);

  // Null for a port that is not listened on.
  const Table* table(const Port& port) const;
  // On a switch, what its own LLDP agent sends.
  const std::optional<lldp::Advertisement>& own() const { return own_; }

 private:
  struct Ear {
    sys::PacketSocket socket;
    Table table;
    std::string path;
    uint64_t carrier_changes = 0;
    uint64_t allowance = 0;  // frames that may still be read before the next pass
    bool wakes = false;
  };

  Result<void> listen_on(const Port& port, const Context& context);
  void take_in(Ear& ear, const Context& context);
  void note_own(lldp::Bytes frame, const Ear& ear);

  Role role_ = Role::host;
  sys::Fd ready_;                 // an epoll set of the sockets that have allowance left
  std::map<uint32_t, Ear> ears_;  // by the netdev's index
  std::optional<lldp::Advertisement> own_;
};

}  // namespace fabricscope::neighbors
