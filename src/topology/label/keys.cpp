#include "topology/label/keys.hpp"

#include <algorithm>
#include <set>

#include "clients/kubernetes_node.hpp"
#include "fabricscope/text.hpp"

namespace fabricscope::topology::label {
namespace {

struct PresetKey {
  std::string_view preset;
  std::string_view level;
  std::string_view key;
};

constexpr PresetKey kPresetKeys[] = {
    {"fabricscope", "leaf", "fabricscope.io/leaf"},
    {"fabricscope", "spine", "fabricscope.io/spine"},
    {"fabricscope", "core", "fabricscope.io/core"},
    {"fabricscope", "storage-leaf", "fabricscope.io/storage-leaf"},
    {"fabricscope", "nvlink-domain", "fabricscope.io/nvlink-domain"},
    // Its DefaultLabelScaleOutTemplate and DefaultLabelStorageTemplate.
    {"unifabric", "leaf", "scale-out.unifabric.io/tier-1"},
    {"unifabric", "spine", "scale-out.unifabric.io/tier-2"},
    {"unifabric", "core", "scale-out.unifabric.io/tier-3"},
    {"unifabric", "storage-leaf", "storage.unifabric.io/tier-1"},
    // Its KeyFabricTierPrefix. It counts from 0, and knows no storage network.
    {"topograph", "leaf", "fabric.topograph.run/tier-0"},
    {"topograph", "spine", "fabric.topograph.run/tier-1"},
    {"topograph", "core", "fabric.topograph.run/tier-2"},
};

Result<void> override_key(std::string_view pair, Keys& keys) {
  const size_t equals = pair.find('=');
  if (equals == pair.npos) return failure(Cause::malformed, R"("{}" is not LEVEL=KEY)", pair);
  const std::string level(trim(pair.substr(0, equals)));
  const std::string_view key = trim(pair.substr(equals + 1));

  std::vector<std::string_view> levels;
  std::ranges::transform(kLevels, std::back_inserter(levels), &Level::name);
  TRY(check_choice(level, levels));
  keys.erase(level);
  if (key.empty()) return {};
  if (!kubernetes::is_label_key(key)) {
    return failure(Cause::malformed, R"("{}" is not a label's key, such as example.com/rack)", key);
  }
  // Schedulers list kubernetes.io/hostname among the levels, which invites the mistake.
  if (key.starts_with("kubernetes.io/")) {
    return failure(Cause::malformed, "{} belongs to the kubelet", key);
  }
  keys[level] = key;
  return {};
}

}  // namespace

std::vector<std::string_view> preset_names() {
  std::vector<std::string_view> names;
  for (const PresetKey& row : kPresetKeys) {
    if (names.empty() || names.back() != row.preset) names.push_back(row.preset);
  }
  return names;
}

Result<Keys> choose_keys(std::string_view preset, const TextList& overrides) {
  TRY(check_choice(preset, preset_names()));
  Keys keys;
  for (const PresetKey& row : kPresetKeys) {
    if (row.preset == preset) keys.emplace(row.level, row.key);
  }
  for (const std::string& pair : overrides) TRY(override_key(pair, keys));
  if (keys.empty()) return failure(Cause::malformed, "every level is left out");

  std::set<std::string_view> taken;
  for (const auto& [level, key] : keys) {
    if (!taken.insert(key).second) return failure(Cause::malformed, "two levels share {}", key);
  }
  return keys;
}

}  // namespace fabricscope::topology::label
