// The things that a port can be asked about.
#pragma once

#include <array>
#include <string_view>

namespace fabricscope::link {

// In the order of asking. Where two answers hold the same metric, the earlier one is its source.
enum class Topic { state, modes, statistics, fec, down_reason, pause, standard_statistics, dcb };

struct TopicTraits {
  std::string_view name;  // the `request` label, and how messages call it
  bool on_infiniband;     // whether an IPoIB netdev has an answer
};

inline constexpr auto kTopics = std::to_array<TopicTraits>({
    {"state", true},
    {"modes", true},
    {"statistics", true},
    {"fec", false},
    {"down_reason", false},
    {"pause", false},
    {"standard_statistics", false},
    {"dcb", false},
});

constexpr const TopicTraits& traits_of(Topic topic) {
  return kTopics.at(static_cast<size_t>(topic));
}

}  // namespace fabricscope::link
