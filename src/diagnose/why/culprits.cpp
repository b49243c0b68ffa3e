// Whose traffic it is. The culprit sends more than it did, and is tied to the place: its flows
// pass there, or its ports are being told to slow down too.
#include <fmt/format.h>

#include <algorithm>

#include "diagnose/checks/words.hpp"
#include "diagnose/why/case.hpp"

namespace fabricscope::diagnose::why {
namespace {

constexpr size_t kMostSenders = 256;
constexpr double kGrowth = 1.3;
constexpr double kBytesOfAPacket = 1024;  // for a device that counts no bytes

struct Sender {
  double by_ports = 0;  // bytes a second more than before
  double by_flows = 0;
  bool is_throttled = false;
  bool is_near = false;
  bool is_aimed = false;
  Names nodes;

  double bytes() const { return std::max(by_ports, by_flows); }
  bool is_tied() const { return is_throttled || is_near || is_aimed; }
  double score() const {
    return bytes() * (is_throttled ? 20 : 1) * (is_near ? 4 : 1) * (is_aimed ? 20 : 1);
  }
};

// A job's Pods count as one.
Owner job_of(const Row& row) {
  Owner owner = Owner::of(row.labels);
  if (owner.labels.contains("workload")) owner.labels.erase("pod");
  return owner;
}

std::string owners_on(const Matchers& matchers, const std::string& range) {
  const std::string labels = fmt::format("node, device, {}", kOwnerLabels);
  return users_of_adapters(seen(labels, "fabric_owner_queue_pairs", matchers, range),
                           seen(labels, "fabric_owner_contexts", matchers, range)) +
         " or " + seen(labels, "fabric_rdma_owner_info", matchers, range);
}

class Search {
 public:
  Search(const Case& known, const Suspicion& suspicion) : known_(known), site_(suspicion.site) {
    const Period& period = known.period();
    const double onset = std::clamp(suspicion.onset, period.start, period.last_third());
    now_ = range_of(onset, period.end);
    // Up to when it began, so that the traffic in question is no part of what is usual.
    const double until =
        std::max(std::min(suspicion.onset, period.start), (period.past + period.start) / 2) -
        known.history.interval;
    before_ = range_of(std::min(period.past, until - 4 * known.history.interval), until);
  }

  Result<std::map<Owner, Sender>> run(Asker& asker) {
    ports_.text =
        fmt::format("{} or {} * {}", growth("fabric_rdma_transmit_bytes_total", "node, device"),
                    growth("fabric_rdma_transmit_packets_total", "node, device"), kBytesOfAPacket);
    posts_.text =
        growth("fabric_flow_bytes_total", fmt::format("node, device, peer, {}", kOwnerLabels));
    if (!site_.switch_name.empty()) {
      flows_.text =
          growth(selector("fabric_switch_flow_bytes_total", {is("switch", site_.switch_name)}),
                 "source_address, destination_address");
    }
    TRY(asker.ask({&ports_, &posts_, &flows_}));

    Names nodes{site_.node};
    Names addresses;
    for (const Query* query : {&ports_, &posts_}) {
      for (const Row& row : query->rows) nodes.insert(row["node"]);
    }
    for (const Row& row : flows_.rows) addresses.insert(row["source_address"]);
    nodes.erase("");
    const Matchers there{is_one_of("node", nodes)};
    const std::string labels = fmt::format("address, use, node, device, {}", kOwnerLabels);
    owners_.text = owners_on(there, now_);
    addresses_.text = seen(labels, "fabric_address_info", {is_one_of("address", addresses)}, now_) +
                      " or " +
                      seen(labels, "fabric_address_info",
                           {is("node", site_.node), is("device", site_.device)}, now_);
    near_.text =
        seen("node, device", "fabric_neighbor_info", {is("switch", site_.switch_name)}, now_);
    std::vector<std::string> signs;
    for (const auto& [metric, least] : {std::pair("fabric_rdma_cnp_handled_total", 50.0),
                                        {"fabric_rdma_transmit_wait_ticks_total", 1e5},
                                        {"fabric_link_pfc_received_seconds_total", 0.01},
                                        {"fabric_rdma_sequence_naks_received_total", 0.2}}) {
      signs.push_back(fmt::format(
          "group by (node, device) (rate({0}{1}) > {3} unless rate({0}{1}) < 3 * rate({0}{2}))",
          selector(metric, there), now_, before_, least));
    }
    throttled_.text = fmt::format("{}", fmt::join(signs, " or "));
    TRY(asker.ask({&owners_, &addresses_, &near_, &throttled_}));
    return tally();
  }

  const std::string& query() const {
    return !flows_.rows.empty() ? flows_.text : !posts_.rows.empty() ? posts_.text : ports_.text;
  }

 private:
  // The rate less what it was, where it has grown. A series that is new has no past to take off.
  std::string growth(const std::string& series, const std::string& labels) const {
    const std::string now = fmt::format("max by ({}) (rate({}{}))", labels, series, now_);
    const std::string before = fmt::format("max by ({}) (rate({}{}))", labels, series, before_);
    return fmt::format("topk({0}, ({1} - {2} * {3} or {1}) > 0)", kMostSenders, now, before,
                       kGrowth);
  }

  static bool has_port(const Query& query, const Row& port) {
    return std::ranges::any_of(query.rows, [&](const Row& row) {
      return row["node"] == port["node"] && row["device"] == port["device"];
    });
  }

  bool is_at_site(const std::string& address) const {
    return std::ranges::any_of(addresses_.rows, [&](const Row& row) {
      return row["address"] == address && row["node"] == site_.node &&
             row["device"] == site_.device;
    });
  }

  Sender& note(std::map<Owner, Sender>& senders, const Owner& owner, const Row& port) const {
    Sender& sender = senders[owner];
    sender.nodes.insert(port["node"]);
    sender.is_throttled |= has_port(throttled_, port);
    sender.is_near |= has_port(near_, port);
    return sender;
  }

  // The subject's traffic falls as it is held up, so on a port that it shares the growth is
  // another's.
  std::set<Owner> users_of(const Row& port) const {
    std::set<Owner> users;
    for (const Row& row : owners_.rows) {
      if (row["node"] == port["node"] && row["device"] == port["device"] &&
          !row["command"].starts_with('['))
        users.insert(job_of(row));
    }
    if (users.size() > 1) users.erase(known_.job.owner);
    return users;
  }

  std::map<Owner, Sender> tally() const {
    std::map<Owner, Sender> senders;
    for (const Row& port : ports_.rows) {
      for (const Owner& user : users_of(port)) note(senders, user, port).by_ports += port.value;
    }
    for (const Row& post : posts_.rows) {
      Sender& sender = note(senders, job_of(post), post);
      sender.by_flows += post.value;
      sender.is_aimed |= is_at_site(post["peer"]);
    }
    for (const Row& flow : flows_.rows) {
      const auto from = std::ranges::find(addresses_.rows, flow["source_address"],
                                          [](const Row& row) { return row["address"]; });
      if (from == addresses_.rows.end()) continue;
      // A shared address has no owner, though the scrape may have put the daemon's Pod on it.
      const bool is_owned = (*from)["use"] != "shared" && (*from)["use"] != "idle";
      for (const Owner& user : is_owned ? std::set{job_of(*from)} : users_of(*from)) {
        Sender& sender = note(senders, user, *from);
        sender.by_flows = std::max(sender.by_flows, flow.value);
        sender.is_near = true;
        sender.is_aimed |= is_at_site(flow["destination_address"]);
      }
    }
    for (const Owner& user : users_of({{{"node", site_.node}, {"device", site_.device}}})) {
      if (senders.contains(user)) senders[user].is_aimed = true;
    }
    std::erase_if(senders,
                  [](const auto& entry) { return entry.first.empty() || !entry.second.is_tied(); });
    return senders;
  }

  const Case& known_;
  const Site& site_;
  std::string now_;
  std::string before_;
  Query ports_{"who sends", ""};
  Query posts_{"owners' flows", ""};
  Query flows_{"the switch's flows", ""};
  Query owners_{"owners", ""};
  Query addresses_{"addresses", ""};
  Query near_{"neighbours", ""};
  Query throttled_{"who is throttled", ""};
};

}  // namespace

Result<void> find_culprits(Asker& asker, const Case& known, Suspicion& suspicion) {
  Search search(known, suspicion);
  std::map<Owner, Sender> senders = TRY(search.run(asker));
  if (senders.size() > 1) senders.erase(known.job.owner);
  std::vector<std::pair<Owner, Sender>> ranked(senders.begin(), senders.end());
  std::ranges::sort(ranked, std::greater(), [](const auto& entry) { return entry.second.score(); });
  for (const auto& [owner, sender] : ranked) {
    if (sender.score() < ranked[0].second.score() / 3) break;
    suspicion.culprits.push_back(owner);
    suspicion.evidence.push_back(
        {"traffic",
         fmt::format("{} sends at least {}/s more than before, from {}; {}", owner.name(),
                     bytes_text(sender.bytes()), some_of(sender.nodes),
                     sender.is_aimed       ? "it uses this port"
                     : sender.is_throttled ? "the fabric holds its ports back too"
                                           : "it passes this switch"),
         search.query()});
  }
  if (ranked.empty() && suspicion.fault == Fault::congestion) {
    suspicion.evidence.push_back({"traffic",
                                  "No known owner's traffic has grown there. It may be a host's "
                                  "that runs no daemon, or flows that now share one path"});
  }
  return {};
}

Result<void> find_other_jobs(Asker& asker, const Case& known, Suspicion& suspicion) {
  const Site& site = suspicion.site;
  const std::string range = known.period().range();
  Query users{"other jobs", ""};
  if (!site.device.empty()) {
    users.text = owners_on({is("node", site.node)}, range);
  } else if (!site.switch_port.empty()) {
    users.text = fmt::format(
        "group by ({}) (({}) and on (node, device) {})", kOwnerLabels, owners_on({}, range),
        seen("node, device", "fabric_neighbor_info", {is("switch", site.switch_name)}, range));
  }
  TRY(asker.ask({&users}));
  std::set<Owner> others;
  for (const Row& row : users.rows) {
    if (!site.device.empty() && row["device"] != site.device) continue;
    if (!row["command"].starts_with('[')) others.insert(job_of(row));  // a kernel module is no job
  }
  std::erase_if(others,
                [&](const Owner& owner) { return owner.empty() || owner == known.job.owner; });
  suspicion.other_jobs.assign(others.begin(), others.end());
  Names names;
  for (const Owner& owner : others) names.insert(owner.name());
  if (names.empty()) return {};
  suspicion.evidence.push_back(
      {"sharing",
       fmt::format("{}: {}",
                   site.device.empty()   ? "Others on that switch, whose traffic may take this link"
                   : known.job.is_node() ? "On this link"
                                         : "Also on this link",
                   some_of(names, 8)),
       users.text});
  return {};
}

}  // namespace fabricscope::diagnose::why
