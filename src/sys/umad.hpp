// An InfiniBand port's queue pair 0, by rdma-core's libibumad.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>

#include "fabricscope/result.hpp"

namespace fabricscope::sys {

// It gets the replies to its own directed-route packets and nothing else, so it is in no subnet
// manager's way. The file /dev/infiniband/umadN decides who may have one.
class SubnetAgent {
 public:
  using Packet = std::array<uint8_t, 256>;

  static Result<std::unique_ptr<SubnetAgent>> open(const std::string& device, uint8_t port);
  SubnetAgent(const SubnetAgent&) = delete;
  SubnetAgent& operator=(const SubnetAgent&) = delete;
  ~SubnetAgent();

  // Cause::timeout if no reply comes.
  Result<Packet> exchange(const Packet& request) const;

 private:
  explicit SubnetAgent(int port) : port_(port) {}

  int port_;
  int agent_ = -1;
};

}  // namespace fabricscope::sys
