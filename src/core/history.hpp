// The flight recorder: every counter and gauge of the last minutes, exactly as it was read.
#pragma once

#include <compare>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "core/pass.hpp"
#include "fabricscope/settings.hpp"

namespace fabricscope {

inline constexpr Setting<Duration> kRetention{
    "recorder.retention", "10m", {.least = "1s", .most = "24h"}};
inline constexpr Setting<uint64_t> kRecorderBytes{
    "recorder.max_bytes", "8388608", {.least = "65536", .most = "1073741824"}};

struct SourceKey {
  std::string collector;
  std::string id;  // empty for a collector that is off

  auto operator<=>(const SourceKey&) const = default;
};

// One thread writes. The const methods are for any thread, and hold it up only while they copy
// pointers and each source's last block.
class History {
 public:
  struct Series {
    size_t number;  // from 0, in the order in which replay() first tells of them
    const Metric& metric;
    std::string_view labels;  // as Batch::labels gives them; valid during the call
    bool is_current;          // it is in its source's newest pass
  };
  using Wanted = std::function<bool(const Metric&)>;
  using Visit = std::function<void(const Series&, const Value&, const Moment&)>;

  explicit History(Clock clock = {});

  void configure(const Settings& settings);
  // The batch is shared, and must not change.
  void record(const SourceKey& key, std::shared_ptr<const Batch> batch, Instant started,
              Duration took = {});
  // The source is stuck or gone: its series end here.
  void end(const SourceKey& key);
  void forget_expired();

  // Tells of each series' readings, the newest first, back to the one that stood at `since`; and of
  // at least two passes, where there are two. A reading that was served again is told once.
  // Returns the longest time that it covered of any source.
  Duration replay(Instant since, const Wanted& wanted, const Visit& visit) const;

  // Without the newest pass of each source, which is the registry's.
  size_t bytes() const;
  // Those that went before their time, to keep within the bound.
  uint64_t evicted_passes() const;
  const Clock& clock() const { return clock_; }

 private:
  struct Block {
    std::string frames;
    size_t passes = 0;
    Instant until;  // the start of the pass that follows them

    size_t bytes() const;
  };

  struct Track {
    SourcePass newest;
    std::deque<std::shared_ptr<const Block>> full;  // the oldest first
    Block open;

    const Block& oldest() const { return full.empty() ? open : *full.front(); }
  };
  using Tracks = std::map<SourceKey, Track>;

  void append(Track& track, Instant until);
  size_t drop_oldest(Track& track);
  void keep_within_bound();
  void forget_if_spent(Tracks::iterator track);

  const Clock clock_;
  const std::shared_ptr<const Batch> nothing_ = std::make_shared<const Batch>();
  Duration retention_{};
  size_t max_bytes_ = 0;
  std::string frame_;

  mutable std::mutex mutex_;
  Tracks tracks_;
  size_t bytes_ = 0;
  uint64_t evicted_passes_ = 0;
};

}  // namespace fabricscope
