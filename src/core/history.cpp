#include "core/history.hpp"

#include <algorithm>
#include <ranges>

#include "core/history_frames.hpp"

namespace fabricscope {
namespace {

// What is evicted at once, and what a reader copies of each source.
constexpr size_t kBlockBytes = 4096;
// What the containers and the allocator add, rounded up.
constexpr size_t kBlockOverhead = 128;
constexpr size_t kTrackOverhead = 1024;

// Tells a visitor of the readings of one source, pass by pass.
class Teller {
 public:
  Teller(const SourcePass& newest, size_t& told, const History::Wanted& wanted,
         const History::Visit& visit)
      : current_(newest.batch->samples().size()), told_(told), wanted_(wanted), visit_(visit) {}

  void tell(const Rewinder& pass) {
    for (const SeriesName& name : std::span(pass.names()).subspan(known_.size())) {
      const bool wanted = name.metric->type != Metric::Type::histogram && wanted_(*name.metric);
      known_.push_back({wanted ? std::optional(told_++) : std::nullopt});
    }
    for (size_t index = 0; index < pass.entries().size(); ++index) {
      const Rewinder::Entry& entry = pass.entries()[index];
      auto& [number, later] = known_[entry.series];
      if (!number) continue;
      const Moment moment = pass.timing().moment_of(index);
      if (!later.is_after(moment)) continue;
      later = moment;
      const auto& [metric, labels] = pass.names()[entry.series];
      visit_({*number, *metric, labels, entry.series < current_}, entry.value(), moment);
    }
  }

 private:
  struct Known {
    std::optional<size_t> number;  // if it is wanted
    Moment later{Instant::max(), Instant::max()};
  };

  const size_t current_;
  size_t& told_;
  const History::Wanted& wanted_;
  const History::Visit& visit_;
  std::vector<Known> known_;
};

}  // namespace

size_t History::Block::bytes() const {
  return passes == 0 ? 0 : frames.capacity() + kBlockOverhead;
}

History::History(Clock clock) : clock_(std::move(clock)) {
  configure({});
}

void History::configure(const Settings& settings) {
  retention_ = settings.get(kRetention);
  max_bytes_ = settings.get(kRecorderBytes);
  const std::lock_guard lock(mutex_);
  keep_within_bound();
}

void History::record(const SourceKey& key, std::shared_ptr<const Batch> batch, Instant started,
                     Duration took) {
  Timing timing = Timing::of(*batch, started, took);
  SourcePass pass{std::move(batch), std::move(timing)};
  const auto known = tracks_.find(key);
  if (known == tracks_.end()) {
    const std::lock_guard lock(mutex_);
    tracks_[key].newest = std::move(pass);
    bytes_ += kTrackOverhead;
    return keep_within_bound();
  }

  Track& track = known->second;
  frame_.clear();
  append_frame(track.newest, pass, frame_);
  const std::lock_guard lock(mutex_);
  std::swap(track.newest, pass);  // the old one is freed after the lock is
  append(track, started);
  keep_within_bound();
  if (frame_.capacity() > kBlockBytes) std::string().swap(frame_);
}

void History::append(Track& track, Instant until) {
  // One source that floods loses its own past, and not that of all the others.
  if (frame_.size() > max_bytes_ / 4) {
    while (track.oldest().passes > 0) evicted_passes_ += drop_oldest(track);
    ++evicted_passes_;
    return;
  }
  Block& open = track.open;
  bytes_ -= open.bytes();
  if (open.passes > 0 && open.frames.size() + frame_.size() > kBlockBytes) {
    open.frames.shrink_to_fit();
    bytes_ += open.bytes();
    track.full.push_back(std::make_shared<const Block>(std::exchange(open, {})));
  }
  open.frames += frame_;
  open.passes += 1;
  open.until = until;
  bytes_ += open.bytes();
}

void History::end(const SourceKey& key) {
  const auto known = tracks_.find(key);
  if (known != tracks_.end() && known->second.newest.batch != nothing_) {
    record(key, nothing_, clock_.now());
  }
}

size_t History::drop_oldest(Track& track) {
  const size_t passes = track.oldest().passes;
  bytes_ -= track.oldest().bytes();
  if (track.full.empty()) {
    std::exchange(track.open, {});  // an assignment would keep the memory
  } else {
    track.full.pop_front();
  }
  return passes;
}

void History::forget_if_spent(Tracks::iterator track) {
  if (track->second.newest.batch != nothing_ || track->second.oldest().passes > 0) return;
  tracks_.erase(track);
  bytes_ -= kTrackOverhead;
}

void History::keep_within_bound() {
  const auto age = [](const Tracks::value_type& track) {
    const Block& oldest = track.second.oldest();
    return oldest.passes > 0 ? oldest.until : Instant::max();
  };
  while (bytes_ > max_bytes_) {
    const auto track = std::ranges::min_element(tracks_, {}, age);
    if (age(*track) == Instant::max()) return;
    evicted_passes_ += drop_oldest(track->second);
    forget_if_spent(track);
  }
}

void History::forget_expired() {
  const Instant horizon = clock_.now() - retention_;
  const std::lock_guard lock(mutex_);
  auto next = tracks_.begin();
  while (next != tracks_.end()) {
    Track& track = next->second;
    // However long the interval is, a source that lives keeps the two passes that make a rate.
    const bool has_ended = track.newest.batch == nothing_;
    while ((has_ended || !track.full.empty()) && track.oldest().passes > 0 &&
           track.oldest().until < horizon) {
      drop_oldest(track);
    }
    forget_if_spent(next++);
  }
}

Duration History::replay(Instant since, const Wanted& wanted, const Visit& visit) const {
  struct Excerpt {
    SourcePass newest;
    std::vector<std::shared_ptr<const Block>> blocks;  // the newest first
  };
  std::vector<Excerpt> excerpts;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [key, track] : tracks_) {
      Excerpt& excerpt = excerpts.emplace_back(Excerpt{track.newest});
      excerpt.blocks.push_back(std::make_shared<const Block>(track.open));
      for (const auto& block : track.full | std::views::reverse) {
        if (block->until <= since) break;
        excerpt.blocks.push_back(block);
      }
    }
  }

  Duration covered{};
  size_t told = 0;
  for (const auto& [newest, blocks] : excerpts) {
    Rewinder pass(newest);
    Teller teller(newest, told, wanted, visit);
    teller.tell(pass);
    bool needs_second = !pass.entries().empty();
    for (const auto& block : blocks) {
      std::string_view frames = block->frames;
      while (!frames.empty() &&
             (std::exchange(needs_second, false) || pass.timing().started > since)) {
        pass.step_back(frames);
        teller.tell(pass);
      }
    }
    covered = std::max(covered, newest.timing.started - pass.timing().started);
  }
  return covered;
}

size_t History::bytes() const {
  const std::lock_guard lock(mutex_);
  return bytes_;
}

uint64_t History::evicted_passes() const {
  const std::lock_guard lock(mutex_);
  return evicted_passes_;
}

}  // namespace fabricscope
