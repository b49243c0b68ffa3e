// A lock-free ring for one producer and one consumer. Slots are filled and read in place, so
// whatever memory a slot has grown is there for its next turn.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>

namespace fabricscope {

template <class T, size_t Capacity>
class Ring {
  static_assert(std::has_single_bit(Capacity), "the positions wrap at a power of two");
  static_assert(std::atomic<size_t>::is_always_lock_free);

 public:
  // The producer's side: the slot to fill, or null if the ring is full; then push().
  T* vacant() {
    const size_t pushed = pushed_.load(std::memory_order_relaxed);
    const bool full = pushed - popped_.load(std::memory_order_acquire) == Capacity;
    return full ? nullptr : &slots_[pushed % Capacity];
  }
  void push() { pushed_.fetch_add(1, std::memory_order_release); }

  // The consumer's side: the oldest slot, or null if the ring is empty; then pop().
  const T* oldest() const {
    const size_t popped = popped_.load(std::memory_order_relaxed);
    const bool empty = popped == pushed_.load(std::memory_order_acquire);
    return empty ? nullptr : &slots_[popped % Capacity];
  }
  void pop() { popped_.fetch_add(1, std::memory_order_release); }

 private:
  static constexpr size_t kCacheLine = 64;

  alignas(kCacheLine) std::atomic<size_t> pushed_ = 0;
  alignas(kCacheLine) std::atomic<size_t> popped_ = 0;
  alignas(kCacheLine) std::array<T, Capacity> slots_{};
};

}  // namespace fabricscope
