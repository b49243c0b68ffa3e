#include "collectors/owners/tenures.hpp"

namespace fabricscope::owners {

// It began and ended between two looks, so its times are the outer ones.
struct Tenures::Tenure : Record {
  Tenure(std::string device_name, Held found, WallTime earliest)
      : device(std::move(device_name)), held(std::move(found)), from(earliest) {}

  std::vector<Field> fields() const override {
    using Any = decltype(Field::value);
    std::vector<Field> all{
        {"device", device},
        {"queue_pair", uint64_t{held.number}},
        {"peer_queue_pair", held.peer_number ? Any(uint64_t{*held.peer_number}) : Any()},
        {"from_timestamp_seconds", seconds(from.time_since_epoch())},
        {"until_timestamp_seconds", until ? Any(seconds(until->time_since_epoch())) : Any()},
    };
    constexpr LabelNames kNames = with_owner();
    const auto* name = kNames.begin();
    for (const std::string_view value : held.owner->labels()) all.push_back({*name++, value});
    return all;
  }

  std::string device;
  Held held;
  WallTime from;
  std::optional<WallTime> until;
};

void Tenures::look(const std::map<std::string, std::vector<Held>>& devices, Instant now,
                   WallTime wall) {
  std::map<Key, Shared> before = std::exchange(held_, {});
  size_t room = kMostHeld;
  for (const auto& [device, found] : devices) {
    for (const Held& held : found) {
      if (room == 0) {
        ++forgotten_;
        continue;
      }
      --room;
      const Key key{device, held.number, held.peer_number, held.thread};
      auto known = before.extract(key);
      // A container's name or a workload can come later than its queue pair.
      if (known && (!held.owner || *held.owner == *known.mapped()->held.owner)) {
        held_.insert(std::move(known));
      } else if (held.owner) {
        const WallTime from = known ? known.mapped()->from : last_look_.value_or(wall);
        held_[key] = std::make_shared<const Tenure>(device, held, from);
      }
    }
  }

  for (const auto& [key, tenure] : before) {
    auto ended = std::make_shared<Tenure>(*tenure);
    ended->until = wall;
    ended_.emplace_back(now, std::move(ended));
  }
  for (; ended_.size() > kMostEnded; ++forgotten_) ended_.pop_front();
  last_look_ = wall;
}

void Tenures::emit(Instant now, Batch& batch) {
  while (!ended_.empty() && now - ended_.front().first > kRemembered) ended_.pop_front();
  for (const auto& [ended_at, tenure] : ended_) batch.add(tenure);
  for (const auto& [key, tenure] : held_) batch.add(tenure);
}

}  // namespace fabricscope::owners
