#include "topology/discover.hpp"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "fabricscope/text.hpp"
#include "formats/cabling/builder.hpp"
#include "formats/cabling/identity.hpp"
#include "topology/vote.hpp"

namespace fabricscope::topology {
namespace {

using namespace cabling;
using namespace std::string_view_literals;
using prometheus_client::Sample;

// `max by` makes one series of those from a pair of Prometheus servers, and drops the other labels.
constexpr std::string_view kNodes =
    "max by (node, role, chassis_id, system_name) (fabric_neighbor_local_info{{{0}}})";
constexpr std::string_view kSilentPorts =
    "max by (node, netdev, device, port, cause) (fabric_neighbor_silent{{{0}}})"
    " * on (node, netdev, device, port) group_left (network) topk by (node, netdev, device, port)"
    " (1, fabric_neighbor_entries{{network=~\"scale-out|storage\",{0}}})";
constexpr std::string_view kNeighbors =
    "max by (node, netdev, device, port, network, kind, switch, switch_id, switch_port)"
    " (fabric_neighbor_info{{{0}}})";

// A bond hears two. More is a hub or a forger, and must not outvote the other ports.
constexpr size_t kMostSwitchesOnAPort = 2;

std::string port_of(const Sample& sample) {
  if (const auto netdev = sample.label("netdev"); !netdev.empty()) return std::string(netdev);
  return fmt::format("{}/{}", sample.label("device"), sample.label("port"));
}

std::optional<Network> network_of(const Sample& sample) {
  const std::string_view network = sample.label("network");
  if (network == "scale-out"sv) return Network::scale_out;
  return network == "storage"sv ? std::optional(Network::storage) : std::nullopt;
}

// As SONiC, Cumulus, Arista, Cisco and Juniper call it. It leads to a switch that all others share.
bool is_management(std::string_view port) {
  for (const std::string_view start : {"mgmt"sv, "Management"sv, "fxp0"sv}) {
    if (port.starts_with(start)) return true;
  }
  return port == "eth0"sv || port == "em0"sv;
}

class Survey {
 public:
  void add_node(const Sample& sample) {
    const std::string_view node = sample.label("node");
    if (node.empty()) return;
    const std::string_view id = sample.label("chassis_id");
    const std::string_view name = sample.label("system_name");
    if (sample.label("role") == "switch") {
      reporter_of_.emplace(node, reporters_.size());
      reporters_.push_back({std::string(name.empty() ? node : name), std::string(id)});
      if (!id.empty()) reporting_ids_.insert(bare_id(id));
      return;
    }
    const auto host = static_cast<uint32_t>(hosts_.size());
    hosts_.emplace_back(node);
    if (!id.empty()) host_ids_.emplace(bare_id(id), host);
    host_names_.add(node, host);
    host_names_.add(name, host);
  }

  void add_silent_port(const Sample& sample) {
    const std::string node(sample.label("node"));
    const auto network = network_of(sample);
    if (node.empty() || !network || reporter_of_.contains(node)) return;
    silent_.emplace(std::pair(node, port_of(sample)), *network);
    fabric_.cabling.oddities.push_back(
        {.kind = "silent",
         .node = node,
         .port = port_of(sample),
         .detail = fmt::format("hears nothing: {}", sample.label("cause"))});
  }

  void add_neighbor(const Sample& sample) {
    ++series_;
    const std::string_view node = sample.label("node");
    if (node.empty()) return;
    ++series_with_node_;
    const auto reporter = reporter_of_.find(node);
    const auto network = network_of(sample);
    if (reporter == reporter_of_.end() && !network) return;

    const Neighbor& neighbor = identify(sample);
    Link link{.port = port_of(sample), .peer_port = std::string(sample.label("switch_port"))};
    if (reporter != reporter_of_.end()) {
      link.at = reporter->second;
      add_switch_view(std::move(link), neighbor);
    } else if (neighbor.as_switch != kNone && network) {
      fabric_.cabling.host_links.push_back({neighbor.as_switch, fabric_.host(node),
                                            std::move(link.peer_port), std::move(link.port),
                                            *network});
    }
  }

  Result<Cabling> finish() {
    if (series_ == 0) {
      return failure(Cause::failed,
                     "has no fabric_neighbor_info series; does it scrape fabricscope, with the "
                     "neighbors collector on?");
    }
    if (series_with_node_ == 0) {
      return failure(Cause::failed,
                     "its series have no `node` label; config/prometheus/prometheus.yml shows how "
                     "to add it");
    }
    add_switch_views();
    set_crowded_ports_aside();
    if (fabric_.cabling.host_links.empty()) {
      return failure(Cause::failed, "no scale-out or storage port of any host hears a switch");
    }
    return std::move(fabric_.cabling);
  }

 private:
  struct Neighbor {
    uint32_t as_switch = kNone;  // in the cabling
    uint32_t as_host = kNone;    // in `hosts_`
  };

  // What a machine says of itself counts for more than its capabilities: a host that forwards calls
  // itself a router.
  const Neighbor& identify(const Sample& sample) {
    const std::string_view name = sample.label("switch");
    const std::string_view id = sample.label("switch_id");
    const std::string_view key = id.empty() ? name : id;
    if (const auto known = neighbors_.find(key); known != neighbors_.end()) return known->second;

    Neighbor& neighbor = neighbors_[std::string(key)];
    const std::string bare = bare_id(id);
    const bool is_reporter = reporting_ids_.contains(bare) || reporter_of_.contains(name);
    if (!is_reporter) {
      const auto host = host_ids_.find(bare);
      neighbor.as_host =
          host != host_ids_.end() ? host->second : host_names_.find(name).value_or(kNone);
    }
    if (is_reporter ||
        (neighbor.as_host == kNone && sample.label("kind") == "switch" && !key.empty())) {
      neighbor.as_switch = fabric_.a_switch(switch_name_in(name), id);
    }
    return neighbor;
  }

  // An adapter's firmware may swallow what the switch sends, while the switch still hears the host.
  void add_switch_view(Link link, const Neighbor& neighbor) {
    if (neighbor.as_switch != kNone) {
      if (is_management(link.port) || is_management(link.peer_port)) return;
      link.peer = neighbor.as_switch;
      fabric_.cabling.switch_links.push_back(std::move(link));
    } else if (neighbor.as_host != kNone && !silent_.empty()) {
      const auto port = silent_.find({hosts_[neighbor.as_host], link.peer_port});
      if (port == silent_.end()) return;
      link.peer = fabric_.host(hosts_[neighbor.as_host]);
      link.network = port->second;
      unheard_.push_back(std::move(link));
    }
  }

  // A switch without lldpd does not know the id under which the others hear it.
  Indices place_reporters() {
    auto& switches = fabric_.cabling.switches;
    NameIndex heard;
    for (uint32_t at = 0; at < switches.size(); ++at) heard.add(switches[at].name, at);
    Indices places;
    for (const auto& [name, id, is_surveyed] : reporters_) {
      auto at = id.empty() ? std::nullopt : fabric_.find_switch(name, id);
      if (!at && id.empty()) at = heard.find(name);
      places.push_back(at ? *at : fabric_.a_switch(name, id));
      switches[places.back()].is_surveyed = true;
    }
    return places;
  }

  // The two ends may spell a port differently, so of each pair of switches one end is believed:
  // that which hears more cables, or else the first by name.
  void add_switch_views() {
    const Indices places = place_reporters();
    for (Link& link : unheard_) {
      link.at = places[link.at];
      fabric_.cabling.host_links.push_back(std::move(link));
    }
    std::vector<Link>& links = fabric_.cabling.switch_links;
    std::vector<Indices> heard_by(fabric_.cabling.switches.size());
    for (Link& link : links) {
      link.at = places[link.at];
      heard_by[link.at].push_back(link.peer);
    }
    for (Indices& peers : heard_by) std::ranges::sort(peers);
    std::erase_if(links, [&](const Link& link) {
      const size_t here = std::ranges::equal_range(heard_by[link.at], link.peer).size();
      const size_t there = std::ranges::equal_range(heard_by[link.peer], link.at).size();
      const Switch& own = fabric_.cabling.switches[link.at];
      const Switch& other = fabric_.cabling.switches[link.peer];
      return here != there ? here < there
                           : std::tie(own.name, own.id) >= std::tie(other.name, other.id);
    });
  }

  void set_crowded_ports_aside() {
    Cabling& cabling = fabric_.cabling;
    std::vector<std::map<std::string, size_t>> heard(cabling.hosts.size());
    for (const Link& link : cabling.host_links) ++heard[link.peer][link.peer_port];
    std::erase_if(cabling.host_links, [&](const Link& link) {
      return heard[link.peer][link.peer_port] > kMostSwitchesOnAPort;
    });
    for (size_t host = 0; host < heard.size(); ++host) {
      for (const auto& [port, count] : heard[host]) {
        if (count <= kMostSwitchesOnAPort) continue;
        cabling.oddities.push_back(
            {.kind = "crowded",
             .node = cabling.hosts[host],
             .port = port,
             .detail = fmt::format("hears {} switches, and so has no vote", count)});
      }
    }
  }

  Builder fabric_;
  std::vector<Switch> reporters_;  // until the end, a link that a switch reports starts at one
  ByText<uint32_t> reporter_of_;   // by node
  std::unordered_set<std::string> reporting_ids_;
  std::vector<std::string> hosts_;
  ByText<uint32_t> host_ids_;
  NameIndex host_names_;
  ByText<Neighbor> neighbors_;
  std::map<std::pair<std::string, std::string>, Network> silent_;  // by node and port
  std::vector<Link> unheard_;
  size_t series_ = 0;
  size_t series_with_node_ = 0;
};

}  // namespace

Result<Cabling> discover(const prometheus_client::Server& server, std::string_view matchers) {
  Survey survey;
  for (const auto& [query, add] :
       {std::pair(kNodes, &Survey::add_node), std::pair(kSilentPorts, &Survey::add_silent_port),
        std::pair(kNeighbors, &Survey::add_neighbor)}) {
    TRY(prometheus_client::for_each_sample(server, fmt::format(fmt::runtime(query), matchers), {},
                                           std::bind_front(add, &survey)));
  }
  return survey.finish().within(server.url);
}

Result<ScaleUp> discover_scale_up(const prometheus_client::Server& server,
                                  std::string_view matchers, std::vector<Oddity>& oddities) {
  std::map<std::string, std::vector<std::string>> heard;
  TRY(prometheus_client::for_each_sample(
      server, fmt::format("max by (node, domain) (fabric_gpu_nvlink_domain_info{{{}}})", matchers),
      {}, [&](const Sample& sample) {
        if (!is_domain_name(sample.label("domain"))) return;
        heard[std::string(sample.label("node"))].emplace_back(sample.label("domain"));
      }));
  ScaleUp scale_up;
  for (const auto& [node, domains] : heard) {
    scale_up[full_name(node)] = domains.size() == 1 ? domains.front() : "";
    if (domains.size() == 1) continue;
    oddities.push_back(
        {.kind = "split",
         .node = node,
         .detail = fmt::format("its GPUs are in {} NVLink domains", domains.size())});
  }
  return scale_up;
}

}  // namespace fabricscope::topology
