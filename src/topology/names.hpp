// The levels of the tree, and the label values of domains.
#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>

#include "formats/cabling/cabling.hpp"

namespace fabricscope::topology {

// Where one host sits. Leaf, spine and core are all set or all empty.
struct Placement {
  std::string leaf;
  std::string spine;
  std::string core;
  std::string storage_leaf;
  std::string nvlink_domain;  // the scale-up network

  bool operator==(const Placement&) const = default;
};

struct Level {
  std::string_view name;  // in the map, in a domain's name, and after "fabricscope.io/"
  std::string Placement::* domain;
};

inline constexpr Level kLeaf{"leaf", &Placement::leaf};
inline constexpr Level kSpine{"spine", &Placement::spine};
inline constexpr Level kCore{"core", &Placement::core};
inline constexpr Level kStorageLeaf{"storage-leaf", &Placement::storage_leaf};
inline constexpr Level kNvlinkDomain{"nvlink-domain", &Placement::nvlink_domain};
inline constexpr std::array kLevels = {kLeaf, kSpine, kCore, kStorageLeaf, kNvlinkDomain};

inline constexpr size_t kMaxLabelBytes = 63;

// What tells a switch from others: its id, or else its name.
std::string identity_of(const cabling::Switch& heard);

// The first name of the domain that these switches make, such as leaf-a09-01-5c1f09be27: the level,
// the first of their names, and a digest of their ids. Order and repeats do not matter, so a node
// that hears all its rails arrives by itself at the name that a first map gives it.
std::string domain_name(const Level& level, std::span<const cabling::Switch> switches);

// Small letters, digits and single dashes between them: a label's value and an object's name alike.
std::string slug(std::string_view text, size_t max_bytes = kMaxLabelBytes);

// Whether Kubernetes takes it as a label's value, and it has no dot.
bool is_domain_name(std::string_view text);

}  // namespace fabricscope::topology
