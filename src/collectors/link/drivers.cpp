#include "collectors/link/drivers.hpp"

#include <linux/ethtool_netlink.h>
#include <linux/if_link.h>

#include <cerrno>
#include <stdexcept>

namespace fabricscope::link {
namespace {

using sys::netlink::Request;

// mlx5 lists about 50,000 with 256 channels and 8 traffic classes.
constexpr uint32_t kMaxStatistics = 128 * 1024;
constexpr int kTableAttempts = 3;

void select_standard_groups(Request& request) {
  request.nest(ETHTOOL_A_STATS_GROUPS, [&] {
    request.put_flag(ETHTOOL_A_BITSET_NOMASK)
        .put<uint32_t>(ETHTOOL_A_BITSET_SIZE, ETHTOOL_STATS_ETH_MAC + 1)
        .put<uint32_t>(ETHTOOL_A_BITSET_VALUE,
                       1 << ETHTOOL_STATS_ETH_PHY | 1 << ETHTOOL_STATS_ETH_MAC);
  });
}

void select_mode_names(Request& request) {
  request.nest(ETHTOOL_A_STRSET_STRINGSETS, [&] {
    request.nest(ETHTOOL_A_STRINGSETS_STRINGSET,
                 [&] { request.put<uint32_t>(ETHTOOL_A_STRINGSET_ID, ETH_SS_LINK_MODES); });
  });
}

// Given a size that is no longer the table's, recent kernels return no entries. Older ones return
// the whole table, and so may run into the buffer's guard.
Result<void> check_size(const Result<void>& outcome, uint32_t returned, uint32_t expected) {
  if (!outcome && outcome.error().code != EFAULT) return outcome;
  if (!outcome || returned != expected) return system_failure(ESTALE);
  return {};
}

// A name that fills its field has no NUL.
std::vector<std::string_view> split_names(std::string_view fields) {
  std::vector<std::string_view> names;
  for (size_t at = 0; at < fields.size(); at += ETH_GSTRING_LEN) {
    const std::string_view field = fields.substr(at, ETH_GSTRING_LEN);
    names.push_back(field.substr(0, field.find('\0')));
  }
  return names;
}

}  // namespace

Result<Drivers> Drivers::open() {
  auto ethtool = TRY(sys::Ethtool::open());
  return Drivers(std::move(ethtool), TRY(sys::Rtnetlink::open()));
}

Result<void> Drivers::read(Topic topic, const sys::Interface& netdev, Readings& readings) {
  ++requests_[traits_of(topic).name];
  const auto with_counters = [&](uint8_t command) {
    return ethtool_.get(command, netdev, ETHTOOL_FLAG_STATS);
  };
  switch (topic) {
    case Topic::state: return read_state(netdev, readings);
    case Topic::modes:
      TRY(learn_mode_speeds(netdev));
      decode_modes(TRY(ethtool_.get(ETHTOOL_MSG_LINKMODES_GET, netdev)), mode_speeds_, readings);
      break;
    case Topic::fec: decode_fec(TRY(with_counters(ETHTOOL_MSG_FEC_GET)), readings); break;
    case Topic::down_reason: {
      // Kernels from before the count of link-down events refuse the flag that asks for it.
      auto reply = with_counters(ETHTOOL_MSG_LINKSTATE_GET);
      if (!reply && (reply.error().code == EINVAL || reply.error().code == EOPNOTSUPP)) {
        reply = ethtool_.get(ETHTOOL_MSG_LINKSTATE_GET, netdev);
      }
      decode_down_reason(TRY(reply), readings);
      break;
    }
    case Topic::pause: decode_pause(TRY(with_counters(ETHTOOL_MSG_PAUSE_GET)), readings); break;
    case Topic::standard_statistics:
      decode_standard_statistics(
          TRY(ethtool_.get(ETHTOOL_MSG_STATS_GET, netdev, 0, select_standard_groups)), readings);
      break;
    case Topic::dcb: decode_dcb(TRY(rtnetlink_.ieee_dcb(netdev.name)), readings); break;
    case Topic::statistics: throw std::logic_error("the statistics need their table");
  }
  return {};
}

// A Pod without the host's network can see the host's sysfs, and have other netdevs by its names.
Result<void> Drivers::read_state(const sys::Interface& netdev, Readings& readings) {
  const auto link = rtnetlink_.link(netdev.index);
  if (!link && link.error().code != ENODEV) return link.error();
  if (!link || link->attributes.text(IFLA_IFNAME) != netdev.name) {
    return failure(Cause::missing,
                   "sysfs has this netdev and the kernel does not; unless it has just gone, run in "
                   "the host's network namespace");
  }
  decode_state(*link, readings);
  return {};
}

Result<void> Drivers::learn_mode_speeds(const sys::Interface& netdev) {
  if (!mode_speeds_.empty()) return {};
  ++requests_["mode_names"];
  mode_speeds_ =
      decode_mode_names(TRY(ethtool_.get(ETHTOOL_MSG_STRSET_GET, netdev, 0, select_mode_names)));
  return {};
}

Result<void> Drivers::read_statistics(const sys::Interface& netdev,
                                      const StatisticMap::Choice& choice,
                                      std::optional<StatisticsTable>& table, Readings& readings) {
  if (table && table->choice != choice) table.reset();
  const auto attempt = [&]() -> Result<void> {
    if (!table) table = TRY(learn_table(netdev, choice));
    return read_table(netdev, *table, readings);
  };
  for (int attempts = 1; attempts <= kTableAttempts; ++attempts) {
    const Result<void> outcome = attempt();
    if (outcome && attempts > 1) {
      readings.remark(failure(Cause::unsupported,
                              "the driver's table changed between two calls, and was read anew"));
    }
    if (outcome || outcome.error().code != ESTALE) return outcome;
    table.reset();
  }
  return failure(Cause::failed,
                 "the driver's table keeps changing between two calls, so no value can be matched "
                 "to its name; see what is reconfiguring the netdev");
}

Result<StatisticsTable> Drivers::learn_table(const sys::Interface& netdev,
                                             const StatisticMap::Choice& choice) {
  const auto buffer = TRY(values_.reserve(sizeof(ethtool_sset_info) + sizeof(uint32_t)));
  auto* info = new (buffer.data()) ethtool_sset_info{ETHTOOL_GSSET_INFO, 0, 1U << ETH_SS_STATS};
  ++requests_["statistics_size"];
  TRY(ethtool_.ioctl(netdev, info));
  const uint32_t size = info->sset_mask != 0 ? info->data[0] : 0;
  // To ask for the names of an empty table would put a warning in the kernel's log.
  if (size == 0) return system_failure(EOPNOTSUPP);
  if (size > kMaxStatistics) {
    return failure(Cause::limit, "the driver has more than {}; use fewer queues", kMaxStatistics);
  }
  const std::string_view names = TRY(read_names(netdev, size));
  return StatisticsTable{choice, size, std::hash<std::string_view>()(names),
                         StatisticMap(split_names(names), choice)};
}

// The names are checked after the values, on every pass. An equal size proves nothing: when PFC
// moves to another priority, mlx5 only renames its pause counters.
Result<void> Drivers::read_table(const sys::Interface& netdev, const StatisticsTable& table,
                                 Readings& readings) {
  const auto values = TRY(read_values(netdev, table.size));
  const std::string_view names = TRY(read_names(netdev, table.size));
  if (std::hash<std::string_view>()(names) != table.names_hash) return system_failure(ESTALE);
  table.map.read(values, readings);
  return {};
}

Result<std::string_view> Drivers::read_names(const sys::Interface& netdev, uint32_t size) {
  const size_t bytes = size_t{size} * ETH_GSTRING_LEN;
  const auto buffer = TRY(names_.reserve(sizeof(ethtool_gstrings) + bytes));
  auto* names = new (buffer.data()) ethtool_gstrings{ETHTOOL_GSTRINGS, ETH_SS_STATS, size};
  ++requests_["statistics_names"];
  const Result<void> outcome = ethtool_.ioctl(netdev, names);
  TRY(check_size(outcome, names->len, size));
  return std::string_view(reinterpret_cast<const char*>(names->data), bytes);
}

Result<std::span<const uint64_t>> Drivers::read_values(const sys::Interface& netdev,
                                                       uint32_t size) {
  const auto buffer = TRY(values_.reserve(sizeof(ethtool_stats) + size * sizeof(uint64_t)));
  auto* values = new (buffer.data()) ethtool_stats{ETHTOOL_GSTATS, size};
  ++requests_[traits_of(Topic::statistics).name];
  const Result<void> outcome = ethtool_.ioctl(netdev, values);
  TRY(check_size(outcome, values->n_stats, size));
  return std::span(reinterpret_cast<const uint64_t*>(values->data), size);
}

}  // namespace fabricscope::link
