// What the kernel's alerts add up to: counts by netdev and by flow, and the recent drops.
#pragma once

#include <map>
#include <string>
#include <tuple>

#include "collectors/drops/ports.hpp"
#include "collectors/drops/recent.hpp"

namespace fabricscope::drops {

// Counts under a bounded number of keys. One that has stood still for kLinger makes room.
template <class Key>
class Counts {
 public:
  static constexpr Duration kLinger = 1h;

  struct Count {
    uint64_t value = 0;
    Instant moved;
  };

  void add(const Key& key, const Key& other, size_t limit, Instant now) {
    const bool fits = counts_.size() < limit || counts_.contains(key);
    Count& count = counts_[fits ? key : other];
    count = {count.value + 1, now};
    folded_ += fits ? 0 : 1;
  }

  const std::map<Key, Count>& current(Instant now) {
    std::erase_if(counts_, [&](const auto& entry) { return now - entry.second.moved > kLinger; });
    return counts_;
  }
  void clear() { counts_.clear(); }
  uint64_t folded() const { return folded_; }

 private:
  std::map<Key, Count> counts_;
  uint64_t folded_ = 0;
};

struct Wanted {
  std::string software;  // roce, all or none
  std::string hardware;
  size_t max_flows = 0;
};

class Ledger {
 public:
  static constexpr size_t kMostPortSeries = 512;

  void follow(Wanted wanted, Ports ports) {
    wanted_ = std::move(wanted);
    ports_ = std::move(ports);
  }
  void take(const sys::DropAlert& alert, Instant now);
  void emit(Instant now, Batch& batch);

  // For a pass that emits nothing. The rules count a flow's new series whole, so one that came back
  // with its old total would be taken for a burst.
  void forget_flows() { by_flow_.clear(); }

 private:
  Wanted wanted_;
  Ports ports_;
  Recent recent_;
  Counts<std::tuple<Origin, std::string, uint32_t>> by_port_;
  Counts<std::tuple<std::string, uint32_t, packet::Address, packet::Address>> by_flow_;
  uint64_t delivered_ = 0;
  uint64_t not_roce_ = 0;
};

}  // namespace fabricscope::drops
