// What a port is reached by: its LID on InfiniBand, its GIDs on RoCE.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "collectors/gids.hpp"
#include "fabricscope/batch.hpp"
#include "inventory/ports.hpp"

namespace fabricscope::rdma {

// What could not be read is absent and no problem: captures seldom have these files.
class Addressing {
 public:
  Addressing(const sys::Directory& device, const Port& port, std::string_view link_layer);

  void emit(const std::string& device, const std::string& port, Batch& batch) const;

 private:
  std::optional<uint64_t> lid_;
  std::optional<uint64_t> manager_lid_;
  std::optional<uint64_t> gid_count_;
  std::vector<Gid> gids_;
};

}  // namespace fabricscope::rdma
