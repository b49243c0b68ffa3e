#include "collectors/neighbors/neighbors.hpp"

#include "collectors/neighbors/ethernet.hpp"
#include "collectors/neighbors/infiniband.hpp"
#include "collectors/neighbors/metrics.hpp"
#include "collectors/neighbors/samples.hpp"
#include "collectors/neighbors/settings.hpp"
#include "collectors/surveyed.hpp"
#include "formats/cabling/identity.hpp"
#include "inventory/netdevs.hpp"
#include "sys/netdev_news.hpp"
#include "sys/process.hpp"

namespace fabricscope::neighbors {
namespace {

// One source for all adapters: whoever reads the ports as a node's rails gets them all or none.
class Neighbors final : public Collector {
 public:
  Result<void> collect(const Context& context, Batch& batch) override {
    TRY(require_live_netdevs(context.inventory));
    const Machine& machine =
        machine_.get(context, batch, news_.take(), [&] { return survey(context, batch); });
    TRY(ethernet_.refresh(machine, context, batch));
    infiniband_.follow(machine);
    if (machine.ports.empty()) {
      return failure(Cause::unsupported, "there is no RDMA port; {} can name other netdevs",
                     kNetdevs.key);
    }

    add_local(machine.role, context.settings, batch);
    const std::vector<Membership> memberships = networks_.of(machine, context, batch);
    for (size_t i = 0; i < machine.ports.size(); ++i) {
      const Port& port = machine.ports[i];
      add_port(machine.role, port, memberships[i], hearing(port, context, batch), context, batch);
      if (const Table* table = ethernet_.listener().table(port)) {
        add_frames(port, table->counts(), batch);
      }
    }
    return {};
  }

  int descriptor() const override { return ethernet_.listener().descriptor(); }
  void wake(const Context& context) override { ethernet_.listener().wake(context); }

 private:
  Hearing hearing(const Port& port, const Context& context, Batch& batch) {
    if (port.link == Link::away) return {.silence = Silence::in_namespace};
    return port.is_infiniband ? infiniband_.hearing(port, context, batch)
                              : ethernet_.hearing(port, context.clock.now());
  }

  void add_local(Role role, const Settings& settings, Batch& batch) const {
    const lldp::Advertisement own = ethernet_.own();
    std::string name = own.system_name.empty() ? settings.get(kNodeName) : own.system_name;
    if (name.empty()) name = sys::host_name();
    batch.add(metric("fabric_neighbor_local_info"),
              {role == Role::host ? "host" : "switch", cabling::bare_id(own.chassis.text), name},
              1);
  }

  sys::NetdevNews news_;
  Surveyed<Machine> machine_;
  Ethernet ethernet_;
  Infiniband infiniband_;
  Networks networks_;
};

constexpr const Option* kOptions[] = {
    &kNetdevs,       &kRole,       &kSource,   &kLldpdSocket, &kLldpcli, &kInfiniband,
    &kQueryInterval, &kMaxPerPort, &kScaleOut, &kStorage,     &kOther,   &sys::kProgramRoot,
};

}  // namespace

const CollectorType kType{
    .name = "neighbors",
    .summary = "The switch and switch port at the other end of each cable, and the port's network",
    .on_by_default = true,
    .metrics = kMetrics,
    .options = kOptions,
    .sources = one_source<Neighbors>,
};

}  // namespace fabricscope::neighbors
