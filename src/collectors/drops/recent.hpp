// The recent drops, as /api/v1/drops serves them. The `drops` and `sflow` collectors each keep
// their own. Only decoded headers are kept, never a packet's bytes.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "fabricscope/batch.hpp"
#include "fabricscope/clock.hpp"
#include "formats/drop_reasons.hpp"
#include "formats/packet.hpp"

namespace fabricscope::drops {

enum class Origin : uint8_t {
  notified,  // an sFlow drop notification
  sampled,   // an sFlow flow sample whose output is a reason
  software,  // the kernel freed the packet
  hardware,  // a devlink trap
};

std::string_view name_of(Origin origin);

// One report of a dropped packet. What is not known stays empty. Text may be any bytes, and need
// only outlive the call that it is passed to.
struct Drop {
  Origin origin = Origin::notified;
  uint32_t reason = kUnknownDropReason;  // sFlow's code
  std::string_view switch_name;          // these two as in the labels of the collector's metrics
  std::string_view switch_port;
  std::string_view input_port;
  std::string_view output_port;
  std::optional<uint32_t> queue;
  std::string_view trap_group;
  std::string_view trap;
  std::string_view kernel_reason;
  std::string_view function;
  std::string_view acl;
  std::optional<uint32_t> sampling_rate;  // of a sampled drop, which stands for so many
  std::optional<uint32_t> packet_bytes;   // on the wire
  packet::Headers headers;
};

// Drops of one flow, in one place and for one reason, make one record a minute. That is short
// enough for a record to have one owner.
class Recent {
 public:
  static constexpr Duration kSpan = 1min;
  static constexpr Duration kKept = 1h;
  // Apart, so that no flood of other drops displaces RoCE's.
  static constexpr size_t kMostRoceRecords = 4096;
  static constexpr size_t kMostOtherRecords = 1024;
  static constexpr size_t kMostTextBytes = 128;

  // It allocates only for a new record. One reading of the clock will do for many drops.
  void add(const Drop& drop, Instant now, WallTime wall);

  // Forgets what is older than kKept, and adds the rest to the batch. Call it on every pass.
  void emit(Instant now, Batch& batch);

  // Records that had to make room before their time.
  uint64_t displaced() const { return displaced_; }

 private:
  class Subject;
  class Published;

  struct Tally {
    uint64_t count = 0;
    WallTime first;
    WallTime last;
  };

  struct Entry {
    std::string key;
    Instant opened;
    std::shared_ptr<const Subject> subject;
    Tally tally;
    std::shared_ptr<const Record> published;  // null when the tally has moved on
  };
  using Entries = std::deque<Entry>;  // oldest first

  Entry& open(const Drop& drop, Instant now, WallTime wall);
  void forget_oldest(Entries& entries);

  Entries roce_;
  Entries others_;
  std::unordered_map<std::string_view, Entry*> newest_;  // by key
  std::string key_;
  uint64_t displaced_ = 0;
};

}  // namespace fabricscope::drops
