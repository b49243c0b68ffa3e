// A frame says how to get from a pass back to the one before it. The newest pass is in the registry
// anyway and has the names, so a series that stands still costs nothing, none needs a key frame,
// and the oldest frame can be dropped at any time. Frames hold addresses: they are never stored.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/pass.hpp"

namespace fabricscope {

struct SeriesName {
  const Metric* metric;
  std::string_view labels;  // as Batch::labels gives them

  bool operator==(const SeriesName&) const = default;

  struct Hash {
    size_t operator()(const SeriesName& name) const {
      return std::hash<std::string_view>()(name.labels) ^ std::hash<const Metric*>()(name.metric);
    }
  };
};

void append_frame(const SourcePass& earlier, const SourcePass& later, std::string& frames);

// Stands at one pass of a source, and steps back. Names point into the batch and the frames.
class Rewinder {
 public:
  struct Entry {
    uint32_t series;  // an index of names()
    bool is_count;
    uint64_t bits;

    Value value() const;
  };

  explicit Rewinder(const SourcePass& newest);

  // Takes the last frame off `frames`.
  void step_back(std::string_view& frames);

  const Timing& timing() const { return timing_; }
  const std::vector<Entry>& entries() const { return entries_; }
  // Every series so far, starting with those of the newest pass.
  const std::vector<SeriesName>& names() const { return names_; }

 private:
  uint32_t number_of(const SeriesName& name);

  Timing timing_;
  std::vector<Entry> entries_;
  std::vector<Entry> later_;
  std::vector<SeriesName> names_;
  std::unordered_map<SeriesName, uint32_t, SeriesName::Hash> numbers_;  // filled at the first need
};

}  // namespace fabricscope
