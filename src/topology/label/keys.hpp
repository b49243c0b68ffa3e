// Every key that the sidecar may write on its Node. It touches no other.
#pragma once

#include <array>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "fabricscope/settings.hpp"
#include "topology/names.hpp"

namespace fabricscope::topology::label {

// The levels of one network, which change together.
struct Tree {
  std::string_view network;       // as the daemon calls it
  std::span<const Level> levels;  // from the leaf up
  std::string_view rails_flag{};
  // Says what the leaf's label rests on, and outlives the Pod.
  std::string_view annotation{};

  const Level& leaf() const { return levels.front(); }
};

inline constexpr std::string_view kScaleUp = "scale-up";

inline constexpr Level kScaleOutLevels[] = {kLeaf, kSpine, kCore};
inline constexpr Level kStorageLevels[] = {kStorageLeaf};
inline constexpr Level kScaleUpLevels[] = {kNvlinkDomain};

inline constexpr std::array kTrees = {
    Tree{"scale-out", kScaleOutLevels, "--rails", "fabricscope.io/leaf-switches"},
    Tree{"storage", kStorageLevels, "--storage-rails", "fabricscope.io/storage-leaf-switches"},
    // The GPUs name their domain, so it has neither rails to count nor switches to remember.
    Tree{kScaleUp, kScaleUpLevels},
};

// The label of each level, by its name. A level that is not here is left alone.
using Keys = std::map<std::string, std::string, std::less<>>;

std::vector<std::string_view> preset_names();

// A preset's keys, after each LEVEL=KEY in `overrides`. An empty KEY leaves the level out.
Result<Keys> choose_keys(std::string_view preset, const TextList& overrides = {});

}  // namespace fabricscope::topology::label
