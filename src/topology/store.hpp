// Where the map is kept between runs: a file, a ConfigMap, both or nowhere.
#pragma once

#include <functional>

#include "fabricscope/settings.hpp"
#include "topology/map.hpp"

namespace fabricscope::topology {

struct Store {
  std::string path;
  std::string config_map;  // NAMESPACE/NAME
  Settings cluster;

  // Finds what is wrong with the above, before any work is done.
  Result<void> check() const;

  Result<Map> read() const;

  // Replaces the map by what `next` makes of it, unless that is an error or the same. The previous
  // map is empty where there is none, and the ConfigMap's where there are two.
  Result<Map> update(const std::function<Result<Map>(const Map& previous)>& next) const;
};

}  // namespace fabricscope::topology
