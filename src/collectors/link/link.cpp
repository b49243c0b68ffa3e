#include "collectors/link/link.hpp"

#include <algorithm>

#include "collectors/link/drivers.hpp"
#include "collectors/link/ip.hpp"
#include "collectors/link/metrics.hpp"
#include "collectors/link/port_cache.hpp"
#include "collectors/lock_budget.hpp"
#include "collectors/mlxlink/mlxlink.hpp"
#include "collectors/netdevs_to_ask.hpp"
#include "collectors/paced.hpp"

namespace fabricscope::link {
namespace {

class LinkType final : public Collector {
 public:
  Result<void> collect(const Context& context, Batch& batch) override {
    const std::vector<Netdev> netdevs = TRY(netdevs_.get(context, batch));
    follow(netdevs);
    if (!drivers_) drivers_ = TRY(Drivers::open());

    const Settings& settings = context.settings;
    const Pace pace{context.clock, settings.get(kInterval), settings.get(kSettingsInterval),
                    settings.get(kLockBudget)};
    const TextList patterns = settings.get(kStatistics);
    budget_.spend_in_turn(context, batch, links_.size() * kTopics.size(), [&](size_t step) {
      refresh(context, links_[step / kTopics.size()], static_cast<Topic>(step % kTopics.size()),
              pace, patterns);
    });

    for (Link& link : links_) link.cache.publish(link.netdev, pace, batch);
    publish_ip(context, netdevs, batch);
    publish_costs(batch);
    return {};
  }

 private:
  struct Link {
    Netdev netdev;
    PortCache cache;
    std::optional<StatisticsTable> table;
  };

  // A netdev that was renamed, or made anew by its driver, starts afresh.
  void follow(const std::vector<Netdev>& netdevs) {
    if (std::ranges::equal(netdevs, links_, {}, {}, &Link::netdev)) return;
    ip_ = {};
    std::vector<Link> links;
    for (const Netdev& netdev : netdevs) {
      const auto known = std::ranges::find(links_, netdev, &Link::netdev);
      links.push_back(known != links_.end() ? std::move(*known) : Link{netdev});
    }
    links_ = std::move(links);
  }

  void refresh(const Context& context, Link& link, Topic topic, const Pace& pace,
               const TextList& patterns) {
    link.cache.refresh(topic, link.netdev, pace, [&](Readings& readings) {
      if (topic != Topic::statistics) return drivers_->read(topic, link.netdev, readings);
      const StatisticMap::Choice choice{patterns, link.netdev.infiniband,
                                        !mlxlink::takes_over(context, link.netdev)};
      return drivers_->read_statistics(link.netdev, choice, link.table, readings);
    });
  }

  // Outside the budget, since no driver is asked.
  void publish_ip(const Context& context, const std::vector<Netdev>& netdevs, Batch& batch) {
    const auto& ports = ip_.get(context.clock.now(), context.settings.get(kSettingsInterval),
                                [&] { return read_ip(context.inventory, netdevs); });
    if (!ports) return batch.report(ports.error());
    for (const PortIp& port : *ports) publish(port, batch);
  }

  void publish_costs(Batch& batch) const {
    for (const auto& [request, count] : drivers_->requests()) {
      batch.add(metric("fabric_link_requests_total"), {request}, count);
    }
    batch.add(metric("fabric_link_request_seconds_total"), {}, seconds(budget_.spent()));
    batch.add(metric("fabric_link_budget_exhausted_total"), {}, budget_.exhausted_passes());
  }

  NetdevsToAsk netdevs_;
  std::vector<Link> links_;
  Paced<std::vector<PortIp>> ip_;
  std::optional<Drivers> drivers_;
  LockBudget budget_{kLockBudget};
};

constexpr const Option* kOptions[] = {&kIncludeNetdevs, &kExcludeNetdevs, &kSettingsInterval,
                                      &kLockBudget, &kStatistics};

}  // namespace

const CollectorType kType{
    .name = "link",
    .summary = "Speed, FEC, bit errors, pause and PFC of the netdevs behind RDMA ports",
    .on_by_default = true,
    .metrics = kMetrics,
    .options = kOptions,
    .sources = one_source<LinkType>,
};

}  // namespace fabricscope::link
