// Who held which queue pair, and when. A RoCE packet names only its destination's queue pair, so on
// a shared adapter this is all that tells whose it was. /api/v1/owners serves it.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fabricscope/batch.hpp"
#include "fabricscope/clock.hpp"
#include "owners/owner.hpp"

namespace fabricscope::owners {

// A queue pair, as one look found it.
struct Held {
  uint32_t number = 0;
  std::optional<uint32_t> peer_number;
  uint32_t thread = 0;
  std::shared_ptr<const Owner> owner;  // null if its process has just ended
};

// One adapter's.
class Tenures {
 public:
  static constexpr Duration kRemembered = 10min;
  static constexpr size_t kMostHeld = 32'768;
  static constexpr size_t kMostEnded = 16'384;

  // All that the adapter's devices have now, by the device's name. The rest have ended.
  void look(const std::map<std::string, std::vector<Held>>& devices, Instant now, WallTime wall);
  void emit(Instant now, Batch& batch);

  // Queue pairs that there was no room to remember for the whole time.
  uint64_t forgotten() const { return forgotten_; }

 private:
  struct Tenure;
  using Shared = std::shared_ptr<const Tenure>;
  // A number that comes back with another peer or from another thread is another queue pair.
  using Key = std::tuple<std::string, uint32_t, std::optional<uint32_t>, uint32_t>;

  std::map<Key, Shared> held_;
  std::deque<std::pair<Instant, Shared>> ended_;  // oldest first
  std::optional<WallTime> last_look_;
  uint64_t forgotten_ = 0;
};

}  // namespace fabricscope::owners
