// The Xids and SXids of this boot, in a form that outlives the process.
#pragma once

#include <map>
#include <string>

#include "fabricscope/result.hpp"
#include "formats/nvidia/kernel_log.hpp"

namespace fabricscope::gpu {

struct Ledger {
  // A storm of one Xid on every GPU fits many times, and a node's budget of series holds.
  static constexpr size_t kMostKinds = 128;

  struct Key {
    nvidia::Event::Kind kind;
    std::string address;
    uint32_t code;
    std::string grade;

    auto operator<=>(const Key&) const = default;
  };

  struct Tally {
    uint64_t count = 0;
    double last = 0;  // Unix time
  };

  // `weight` is 0 for an event that an earlier process may have counted.
  void add(const nvidia::Event& event, double time, uint64_t weight);
  std::optional<double> fell_off_at(const std::string& address) const;

  std::string boot_id;
  uint64_t next_sequence = 0;  // the log's records before this one are in the tallies
  std::map<Key, Tally> tallies;
  std::map<std::string, std::string> uuids;  // by address
};

std::string encode_ledger(const Ledger& ledger);
// Cause::unsupported if a later release wrote it.
Result<Ledger> decode_ledger(std::string_view text);

}  // namespace fabricscope::gpu
