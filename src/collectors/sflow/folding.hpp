// A table of bounded size, which folds what it has no room for into one more entry.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "fabricscope/clock.hpp"

namespace fabricscope::sflow {

// The room that all tables of one kind share.
struct Quota {
  // Takes room for one more, or counts that there is none.
  bool admit() {
    const bool has_room = used < limit;
    ++(has_room ? used : overflows);
    return has_room;
  }

  std::string_view name;
  uint64_t limit = 0;
  uint64_t used = 0;
  uint64_t overflows = 0;
};

// Sorted and not hashed, since a sender chooses the keys. An entry stays where it is until it is
// forgotten, and has a time, `heard`.
template <class Key, class Entry>
class Folding {
 public:
  // `make` builds the entry of a key or, given null, the one for all others.
  Entry& at(const Key& key, Quota& quota, Instant now, const auto& make) {
    const size_t place = place_of(key);
    if (place == slots_.size() || slots_[place].key != key) {
      if (!quota.admit()) return other(now, make);
      slots_.insert(slots_.begin() + place, {key, std::make_unique<Entry>(make(&key))});
    }
    slots_[place].entry->heard = now;
    return *slots_[place].entry;
  }

  Entry& at(const Key& key, Quota& quota, Instant now) {
    return at(key, quota, now, [](const Key* /*key*/) { return Entry{}; });
  }

  Entry& other(Instant now, const auto& make) {
    if (!other_) other_ = std::make_unique<Entry>(make(nullptr));
    other_->heard = now;
    return *other_;
  }

  size_t size() const { return slots_.size(); }  // `other` aside

  void forget_before(Instant oldest) {
    if (other_ && other_->heard < oldest) other_.reset();
    std::erase_if(slots_, [&](const Slot& slot) { return slot.entry->heard < oldest; });
    // The quota bounds what all tables hold, and not what each once held.
    if (slots_.size() < slots_.capacity() / 4) slots_.shrink_to_fit();
  }

  // Calls `visit` with each key, which is null for `other`, and its entry.
  void for_each(const auto& visit) {
    for (const Slot& slot : slots_) visit(&slot.key, *slot.entry);
    if (other_) visit(static_cast<const Key*>(nullptr), *other_);
  }

 private:
  struct Slot {
    Key key;
    std::unique_ptr<Entry> entry;
  };

  // std::lower_bound without its branch, which samples in no order mispredict every other step.
  size_t place_of(const Key& key) const {
    size_t first = 0;
    for (size_t left = slots_.size(); left > 0; left /= 2) {
      first += (slots_[first + left / 2].key < key ? 1 : 0) * (left - left / 2);
    }
    return first;
  }

  std::vector<Slot> slots_;
  std::unique_ptr<Entry> other_;
};

}  // namespace fabricscope::sflow
