// Puts the questions to the kernel, and counts them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string_view>

#include "collectors/link/replies.hpp"
#include "collectors/link/statistic_map.hpp"
#include "collectors/link/topic.hpp"
#include "sys/ethtool.hpp"
#include "sys/guarded_buffer.hpp"
#include "sys/rtnetlink.hpp"

namespace fabricscope::link {

// One netdev's `ethtool -S`, as it was laid out when last read.
struct StatisticsTable {
  StatisticMap::Choice choice;
  uint32_t size;
  size_t names_hash;
  StatisticMap map;
};

class Drivers {
 public:
  using RequestCounts = std::map<std::string_view, uint64_t>;

  static Result<Drivers> open();

  // Any topic but the statistics, which need their table.
  Result<void> read(Topic topic, const sys::Interface& netdev, Readings& readings);
  Result<void> read_statistics(const sys::Interface& netdev, const StatisticMap::Choice& choice,
                               std::optional<StatisticsTable>& table, Readings& readings);

  const RequestCounts& requests() const { return requests_; }

 private:
  Drivers(sys::Ethtool ethtool, sys::Rtnetlink rtnetlink)
      : ethtool_(std::move(ethtool)), rtnetlink_(std::move(rtnetlink)) {}

  Result<void> read_state(const sys::Interface& netdev, Readings& readings);
  Result<void> learn_mode_speeds(const sys::Interface& netdev);

  // These fail with ESTALE where the table is no longer as it was.
  Result<StatisticsTable> learn_table(const sys::Interface& netdev,
                                      const StatisticMap::Choice& choice);
  Result<void> read_table(const sys::Interface& netdev, const StatisticsTable& table,
                          Readings& readings);
  Result<std::string_view> read_names(const sys::Interface& netdev, uint32_t size);
  Result<std::span<const uint64_t>> read_values(const sys::Interface& netdev, uint32_t size);

  sys::Ethtool ethtool_;
  sys::Rtnetlink rtnetlink_;
  ModeSpeeds mode_speeds_;
  sys::GuardedBuffer names_;
  sys::GuardedBuffer values_;
  RequestCounts requests_;
};

}  // namespace fabricscope::link
