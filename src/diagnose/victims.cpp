#include "diagnose/victims.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <map>
#include <set>
#include <thread>

namespace fabricscope::diagnose {
namespace {

// Prometheus is asked about moments this far apart, which is the usual time between scrapes.
constexpr double kStepSeconds = 15;
// A new owner shows there after the daemon's next look, and the scrape after that.
constexpr double kLagSeconds = 30;
// Between the clock that dated a drop and the one that dated a queue pair.
constexpr double kSkewSeconds = 2;
// With more than this in a request, it is shorter to ask for everything.
constexpr size_t kMostInFilter = 100;
constexpr size_t kDaemonsAtOnce = 32;

// A series of fabric_address_info.
struct Claim {
  Party party;
  Attribution use;
  std::string instance;
  std::string device;

  auto operator<=>(const Claim&) const = default;
};
using Claims = std::set<Claim>;

// Kubernetes' discovery puts the daemon's own namespace, pod and container on a series that has
// none. Only what is no Pod has a user or a command.
Claim claim_of(const prometheus_client::Sample& sample) {
  const auto label = [&](std::string_view name) { return std::string(sample.label(name)); };
  Claim claim{{label("node")}, Attribution::shared, label("instance"), label("device")};
  if (claim.party.node.empty()) claim.party.node = claim.instance;
  for (const Attribution use : {Attribution::own, Attribution::sole, Attribution::idle}) {
    if (label("use") == name_of(use)) claim.use = use;
  }
  if (claim.use == Attribution::shared || claim.use == Attribution::idle) return claim;
  claim.party.owner = {.slurm_job = label("slurm_job"),
                       .user = label("user"),
                       .unit = label("unit"),
                       .command = label("command")};
  if (label("user").empty() && label("command").empty()) {
    claim.party.owner = {
        .namespace_ = label("namespace"), .pod = label("pod"), .workload = label("workload")};
  }
  return claim;
}

class History {
 public:
  explicit History(double now) : now_(now) {}

  Result<void> fetch(std::span<const Loss> losses, const prometheus_client::Server& prometheus) {
    std::map<double, std::set<std::string>> wanted;
    for (const Loss& loss : losses) {
      if (loss.source.address.empty()) continue;
      for (const double moment : moments_of(loss)) {
        wanted[moment].insert({loss.source.address, loss.destination.address});
      }
    }
    for (const auto& entry : wanted) {
      const auto keep = [&](const prometheus_client::Sample& sample) {
        const std::string address(sample.label("address"));
        if (entry.second.contains(address))
          claims_[{entry.first, address}].insert(claim_of(sample));
      };
      const WallTime at(std::chrono::milliseconds(std::llround(entry.first * 1000)));
      TRY(prometheus_client::for_each_sample(prometheus, selector(entry.second), at, keep));
    }
    return {};
  }

  // All that had the address around the time of the loss. That it was idle says nothing beside a
  // user on the same node.
  Claims claims(const Loss& loss, const End& end) const {
    Claims all;
    for (const double moment : moments_of(loss)) {
      const auto found = claims_.find({moment, end.address});
      if (found != claims_.end()) all.insert(found->second.begin(), found->second.end());
    }
    std::set<std::string> busy;
    for (const Claim& claim : all) {
      if (claim.use != Attribution::idle) busy.insert(claim.party.node);
    }
    std::erase_if(all, [&](const Claim& claim) {
      return claim.use == Attribution::idle && busy.contains(claim.party.node);
    });
    return all;
  }

 private:
  // A record spans a minute, unless a clock was set meanwhile.
  std::vector<double> moments_of(const Loss& loss) const {
    constexpr double kLongestSpan = 120;
    // Any later one is asked about as of now too, and could be too large to count steps from.
    const double last = std::min(loss.last, now_ + 2 * kLongestSpan);
    const double first = std::clamp(loss.first, last - kLongestSpan, last);
    const double start = std::floor(first / kStepSeconds) * kStepSeconds;
    const auto steps = static_cast<int>(std::ceil((last + kLagSeconds - start) / kStepSeconds));
    std::vector<double> moments;
    for (int step = 0; step <= steps; ++step) {
      moments.push_back(std::min(start + step * kStepSeconds, now_));
    }
    return moments;
  }

  static std::string selector(const std::set<std::string>& addresses) {
    if (addresses.size() > kMostInFilter) return "fabric_address_info";
    // A dot matches more than itself, and fetch() leaves those out.
    const std::string pattern = fmt::format("{}", fmt::join(addresses, "|"));
    return fmt::format("fabric_address_info{{address=~{}}}", prometheus_client::quote(pattern));
  }

  double now_;
  std::map<std::pair<double, std::string>, Claims> claims_;
};

void settle_by_address(const Claims& claims, End& end) {
  if (claims.empty()) return;
  std::set<Party> parties;
  std::set<std::string> nodes;
  for (const Claim& claim : claims) {
    parties.insert(claim.party);
    nodes.insert(claim.party.node);
  }
  if (nodes.size() == 1 && std::ranges::count(claims, Attribution::shared, &Claim::use) > 0) {
    end = {end.address, Attribution::shared, {{*nodes.begin()}}};
  } else {
    end.attribution = parties.size() == 1 ? claims.begin()->use : Attribution::ambiguous;
    end.parties = {parties.begin(), parties.end()};
  }
}

// Whether one node has the address, and its daemon could say more. That goes for a sole user too,
// since another can come and go between two scrapes.
bool is_a_nodes_adapter(const End& end) {
  const auto is_on_the_node = [&](const Party& party) { return party.node == end.parties[0].node; };
  return !end.parties.empty() && end.attribution != Attribution::own &&
         std::ranges::all_of(end.parties, is_on_the_node);
}

// The daemons' memories of queue pairs, looked up by one field.
class Memories {
 public:
  explicit Memories(std::string_view field) : field_(field) {}

  void want(const Claims& claims, uint32_t number) {
    for (const Claim& claim : claims) daemons_[claim.instance].numbers.insert(number);
  }

  void fetch(const AskDaemon& ask, std::map<std::string, Error>& problems) {
    std::vector<std::pair<const std::string, Daemon>*> queue;
    queue.reserve(daemons_.size());
    for (auto& entry : daemons_) queue.push_back(&entry);
    std::atomic<size_t> next = 0;
    const auto work = [&] {
      for (size_t i = next++; i < queue.size(); i = next++) {
        queue[i]->second.tenures = ask(queue[i]->first, query_for(queue[i]->second.numbers));
      }
    };
    std::vector<std::jthread> threads(std::min(queue.size(), kDaemonsAtOnce));
    for (std::jthread& thread : threads) thread = std::jthread(work);
    threads.clear();
    for (const auto& [instance, daemon] : daemons_) {
      if (!daemon.tenures) problems.emplace(instance, daemon.tenures.error());
    }
  }

  // Those on the devices that have the address, at the time of the loss.
  std::vector<const Tenure*> find(const Claims& claims, const Loss& loss,
                                  const std::function<bool(const Tenure&)>& fits) const {
    std::set<std::pair<std::string, std::string>> devices;
    for (const Claim& claim : claims) devices.emplace(claim.instance, claim.device);
    std::vector<const Tenure*> found;
    for (const auto& [instance, device] : devices) {
      const auto daemon = daemons_.find(instance);
      if (daemon == daemons_.end() || !daemon->second.tenures) continue;
      for (const Tenure& tenure : *daemon->second.tenures) {
        const bool overlaps = tenure.from <= loss.last + kSkewSeconds &&
                              tenure.until.value_or(loss.first) >= loss.first - kSkewSeconds;
        if (overlaps && tenure.device == device && fits(tenure)) found.push_back(&tenure);
      }
    }
    return found;
  }

 private:
  struct Daemon {
    std::set<uint32_t> numbers;
    Result<std::vector<Tenure>> tenures = std::vector<Tenure>();
  };

  std::string query_for(const std::set<uint32_t>& numbers) const {
    if (numbers.size() > kMostInFilter) return {};
    return fmt::format("{}={}", field_, fmt::join(numbers, fmt::format("&{}=", field_)));
  }

  std::string_view field_;
  std::map<std::string, Daemon> daemons_;
};

void settle_by_queue_pair(const std::vector<const Tenure*>& tenures, End& end) {
  if (tenures.empty() || !is_a_nodes_adapter(end)) return;
  std::set<Party> parties;
  for (const Tenure* tenure : tenures) {
    Party party{end.parties[0].node, tenure->owner};
    party.owner.container.clear();
    parties.insert(std::move(party));
  }
  if (end.attribution == Attribution::sole && std::ranges::equal(parties, end.parties)) return;
  end.attribution = parties.size() == 1 ? Attribution::queue_pair : Attribution::ambiguous;
  end.parties = {parties.begin(), parties.end()};
}

}  // namespace

std::string_view name_of(Attribution attribution) {
  constexpr std::string_view kNames[] = {"unknown", "own",  "sole",     "queue_pair",
                                         "shared",  "idle", "ambiguous"};
  return kNames[static_cast<size_t>(attribution)];
}

Result<std::vector<Error>> find_victims(std::span<Loss> losses,
                                        const prometheus_client::Server& prometheus,
                                        const AskDaemon& ask, double now) {
  History history(now);
  TRY(history.fetch(losses, prometheus));

  Memories receivers("queue_pair");
  Memories senders("peer_queue_pair");
  for (Loss& loss : losses) {
    const Claims source = history.claims(loss, loss.source);
    const Claims destination = history.claims(loss, loss.destination);
    settle_by_address(source, loss.source);
    settle_by_address(destination, loss.destination);
    if (!loss.queue_pair) continue;
    if (is_a_nodes_adapter(loss.source)) senders.want(source, *loss.queue_pair);
    if (is_a_nodes_adapter(loss.source) || is_a_nodes_adapter(loss.destination)) {
      receivers.want(destination, *loss.queue_pair);
    }
  }
  std::map<std::string, Error> problems;
  receivers.fetch(ask, problems);
  senders.fetch(ask, problems);

  for (Loss& loss : losses) {
    if (!loss.queue_pair) continue;
    const auto received =
        receivers.find(history.claims(loss, loss.destination), loss,
                       [&](const Tenure& tenure) { return tenure.queue_pair == loss.queue_pair; });
    // Every adapter hands out the same numbers, so a sender may have this one as its peer on many
    // nodes. The receiver's peer tells which.
    const auto is_sender = [&](const Tenure& tenure) {
      const auto points_back = [&](const Tenure* receiver) {
        return receiver->peer_queue_pair == tenure.queue_pair;
      };
      return tenure.peer_queue_pair == loss.queue_pair &&
             (received.empty() || std::ranges::any_of(received, points_back));
    };
    settle_by_queue_pair(received, loss.destination);
    settle_by_queue_pair(senders.find(history.claims(loss, loss.source), loss, is_sender),
                         loss.source);
  }

  std::vector<Error> unasked;
  unasked.reserve(problems.size());
  for (const auto& [instance, problem] : problems) unasked.push_back(problem);
  return unasked;
}

}  // namespace fabricscope::diagnose
