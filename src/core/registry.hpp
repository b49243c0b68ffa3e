// Keeps each source's latest batch and its health, publishes them as snapshots, and records them.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "core/delivery.hpp"
#include "core/history.hpp"
#include "core/snapshot.hpp"

namespace fabricscope {

// One thread writes; snapshot() is for any thread, and never waits for more than a pointer's copy.
class Registry {
 public:
  // Told of each problem when it first appears, and of a source's recovery.
  using Announce = std::function<void(bool is_fault, const std::string& line)>;

  Registry(Clock clock, Announce announce);

  void name_node(std::string node) { node_ = std::move(node); }
  // The sources that there are now, with their names. One that delivers nothing for `lifetime`
  // is stuck, and its data is dropped.
  void expect(const std::map<SourceKey, std::string>& sources, Duration lifetime);
  void accept(const SourceKey& key, const Delivery& delivery);
  // At least three times in a lifetime.
  void publish();

  std::shared_ptr<const Snapshot> snapshot() const;
  const History& history() const { return history_; }
  History& history() { return history_; }

 private:
  struct Entry {
    SourceState state;
    Instant heard;
    std::map<std::string, Instant> announced;  // problems, and when each was last seen
  };

  void expire(Entry& entry);
  void announce_once(Entry& entry, const Error& problem);

  Clock clock_;
  Announce announce_;
  std::string node_;
  Duration lifetime_{};
  Instant published_at_;
  std::map<SourceKey, Entry> entries_;
  History history_;

  mutable std::mutex published_mutex_;
  std::shared_ptr<const Snapshot> published_;
};

}  // namespace fabricscope
