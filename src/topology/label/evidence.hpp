// Where the node sits, by the map if there is one and else by its own rails.
#pragma once

#include <optional>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include "topology/label/rails.hpp"
#include "topology/names.hpp"

namespace fabricscope::topology::label {

using Evidence = std::variant<Placement, std::vector<Rail>>;

class Witness {
 public:
  Witness(std::string node, std::string map_path, daemon_client::Address daemon)
      : node_(std::move(node)), map_path_(std::move(map_path)), daemon_(std::move(daemon)) {}

  // A map that is damaged, or lacks this node, is still the authority: the rails are not asked,
  // since they could give another name than the one that the node's neighbours have from the map.
  Result<Evidence> look();

 private:
  using Stamp = std::tuple<uint64_t, int64_t, int64_t, int64_t>;

  const std::string node_;
  const std::string map_path_;
  const daemon_client::Address daemon_;

  std::optional<Stamp> stamp_;  // of the file that `placement_` is from
  std::optional<Placement> placement_;
};

}  // namespace fabricscope::topology::label
