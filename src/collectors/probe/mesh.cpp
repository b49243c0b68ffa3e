#include "collectors/probe/mesh.hpp"

#include <list>
#include <set>

#include "collectors/probe/metrics.hpp"
#include "collectors/probe/surveyor.hpp"
#include "probe/plan.hpp"
#include "probe/station.hpp"
#include "probe/waiter.hpp"
#include "probe/watch.hpp"

namespace fabricscope::probe {
namespace {

constexpr size_t kDepth = 512;

// One rail and its peers.
class Spoke {
 public:
  Spoke(std::unique_ptr<Station> station, uint16_t udp_port)
      : station_(std::move(station)), udp_port_(udp_port) {}

  const Station& station() const { return *station_; }
  const std::optional<Error>& breakdown() const { return breakdown_; }

  void follow(const std::set<Address>& peers) {
    std::erase_if(pairs_, [&](const auto& entry) { return !peers.contains(entry.second.peer); });
    std::set<Address> added = peers;
    for (const auto& [run, pair] : pairs_) added.erase(pair.peer);
    for (const Address& peer : added) {
      // Each starts on another path, which spreads a tick's pings over the queue pairs.
      const Watch watch(station_->datagrams.paths(), pairs_.size(), station_->rail.mtu);
      pairs_.emplace(random_id(), Pair{peer, watch});
    }
  }

  void tick(const Clock& clock, Duration timeout) {
    timeout_ = timeout;
    for (auto& [run, pair] : pairs_) {
      tick(run, pair, clock);
      // So that the first peer's round trip does not include the sending to the last.
      note(station_->datagrams.peek([&](const auto& arrival) { hear(arrival, clock); }));
    }
  }

  void serve(int ready, const Clock& clock) {
    if (ready == station_->rendezvous.descriptor()) {
      station_->rendezvous.receive([&](const auto& call) { hear(call, clock); });
    } else if (ready == station_->datagrams.descriptor()) {
      note(station_->datagrams.receive([&](const auto& arrival) { hear(arrival, clock); }));
    } else if (ready == station_->rail.news()) {
      note(station_->rail.read_news());
    }
  }

  void emit(Batch& batch) const {
    for (const auto& [run, pair] : pairs_) {
      Surveyor::report(station_->rail, pair.problem, batch);
      emit(pair.peer.text(), pair.watch, batch);
    }
  }

 private:
  struct Pair {
    Address peer;
    Watch watch;
    std::optional<Route> route{};
    std::optional<Error> problem{};  // of the last send
  };

  void note(const Result<void>& received) {
    if (!received) breakdown_ = received.error();
  }

  void tick(uint64_t run, Pair& pair, const Clock& clock) {
    pair.watch.tick(clock.now(), timeout_,
                    [&](const Message& question, size_t size) { ask(run, pair, question, size); });
    if (std::exchange(send_failed_, false)) pair.watch.forget(Reach::searching);
  }

  void ask(uint64_t run, Pair& pair, Message question, size_t size) {
    if (question.kind == Kind::hello) {
      return station_->rendezvous.send(pair.peer, udp_port_,
                                       station_->introduction(Kind::hello, run));
    }
    if (!pair.route || send_failed_) return;
    question.run = run;
    const Result<void> sent = station_->datagrams.send(*pair.route, question.path, question, size);
    pair.problem = sent ? std::nullopt : std::optional(sent.error());
    send_failed_ |= !sent;
  }

  void hear(const Rendezvous::Call& call, const Clock& clock) {
    if (call.port_is_closed) {
      for (auto& [run, pair] : pairs_) {
        if (pair.peer == call.address) pair.watch.forget(Reach::no_responder);
      }
      return;
    }
    const Result<Message> welcome = decode(call.bytes);
    Pair* pair = addressee(welcome, Kind::welcome);
    if (pair == nullptr || pair->peer != call.address || !pair->watch.awaits_welcome()) return;
    pair->route = station_->route_to(pair->peer, *welcome);
    pair->watch.welcomed(*welcome);
    // At once, so that a `check` of a few seconds has a result.
    if (pair->watch.reach() == Reach::searching) tick(welcome->run, *pair, clock);
  }

  void hear(const Datagrams::Arrival& arrival, const Clock& clock) {
    const Result<Message> pong = decode(arrival.head);
    if (Pair* pair = addressee(pong, Kind::pong)) pair->watch.answered(*pong, clock.now());
  }

  Pair* addressee(const Result<Message>& answer, Kind kind) {
    const auto found = answer && answer->kind == kind ? pairs_.find(answer->run) : pairs_.end();
    return found != pairs_.end() ? &found->second : nullptr;
  }

  void emit(const std::string& peer, const Watch& watch, Batch& batch) const {
    const Rail& rail = station_->rail;
    const Batch::Labels labels{rail.device, rail.port, peer};
    const auto time = [&](unsigned percent) {
      const auto found = percentile(watch.recent_times(), percent);
      return found ? std::optional(seconds(*found)) : std::nullopt;
    };
    batch.add(metric("fabric_probe_peer_state"),
              {rail.device, rail.port, peer, kReachNames.at(static_cast<size_t>(watch.reach()))},
              1);
    batch.add(metric("fabric_probe_sent_total"), labels, watch.sent());
    batch.add(metric("fabric_probe_lost_total"), labels, watch.lost());
    if (watch.reach() != Reach::reachable) return;
    batch.add(metric("fabric_probe_round_trip_p50_seconds"), labels, time(50));
    batch.add(metric("fabric_probe_round_trip_p99_seconds"), labels, time(99));
    batch.add(metric("fabric_probe_ends_mtu_bytes"), labels, watch.ends_mtu());
    batch.add(metric("fabric_probe_path_mtu_bytes"), labels, watch.path_mtu());

    const std::vector<Losses> losses = watch.recent_losses();
    const std::vector<size_t> lossy = lossy_paths(losses);
    if (lossy.empty()) return;
    const auto source_port = station_->datagrams.source_port(lossy[0]);
    batch.add(metric("fabric_probe_path_loss_ratio"),
              {rail.device, rail.port, peer, std::to_string(lossy[0]),
               source_port ? std::to_string(*source_port) : ""},
              losses[lossy[0]].ratio());
  }

  std::unique_ptr<Station> station_;
  uint16_t udp_port_;
  std::map<uint64_t, Pair> pairs_;  // by the run id, which answers carry
  Duration timeout_{};
  bool send_failed_ = false;
  std::optional<Error> breakdown_;
};

class Mesh : public Collector {
 public:
  Result<void> collect(const Context& context, Batch& batch) override {
    if (!waiter_) {
      TRY(drop_privileges());
      waiter_ = TRY(Waiter::open());
    }
    if (TRY(surveyor_.refresh(context))) configure(*waiter_, context.settings);
    TRY(surveyor_.check_any());
    if (plan_.problem) batch.report(*plan_.problem);
    for (const Error& complaint : complaints_) batch.report(complaint);
    for (const Spoke& spoke : spokes_) spoke.emit(batch);
    batch.add(metric("fabric_probe_peers_left_out"), {}, plan_.left_out);
    return {};
  }

  int descriptor() const override { return waiter_ ? waiter_->descriptor() : -1; }

  void wake(const Context& context) override {
    const bool is_time = waiter_ && waiter_->poll([&](int ready) {
      for (Spoke& spoke : spokes_) spoke.serve(ready, context.clock);
    });
    for (auto spoke = spokes_.begin(); spoke != spokes_.end();) {
      if (is_time) spoke->tick(context.clock, timeout_);
      if (const auto& breakdown = spoke->breakdown()) {
        complain(spoke->station().rail, *breakdown);
        spoke = spokes_.erase(spoke);
      } else {
        ++spoke;
      }
    }
  }

 private:
  void configure(const Waiter& waiter, const Settings& settings) {
    const std::array shape{settings.get(kPaths), settings.get(kTrafficClass),
                           settings.get(kServiceLevel), settings.get(kUdpPort)};
    if (std::exchange(shape_, shape) != shape) spokes_.clear();
    timeout_ = settings.get(kTimeout);
    plan_.follow(surveyor_.rails(), settings);
    complaints_.clear();
    std::list<Spoke> before = std::exchange(spokes_, {});
    for (const auto& entry : plan_.peers) {
      const Rail& rail = surveyor_.rails()[entry.first];
      const auto kept = std::ranges::find_if(
          before, [&](const Spoke& spoke) { return spoke.station().rail.is_same(rail); });
      if (kept != before.end()) {
        spokes_.splice(spokes_.end(), before, kept);
      } else if (auto opened = Station::open(rail, settings, kDepth)) {
        waiter.add((*opened)->rendezvous.descriptor());
        waiter.add((*opened)->datagrams.descriptor());
        waiter.add_edge(rail.news());
        spokes_.emplace_back(std::move(*opened), static_cast<uint16_t>(settings.get(kUdpPort)));
      } else {
        complain(rail, opened.error());
        continue;
      }
      spokes_.back().follow(entry.second);
    }
    const Duration period = settings.get(kPeriod);
    if (std::exchange(period_, period) != period) waiter.set_timer(1ms, period);
  }

  void complain(const Rail& rail, const Error& error) {
    complaints_.push_back(error.within(fmt::format("{}/{}", rail.device, rail.port)));
  }

  Surveyor surveyor_;
  std::optional<Waiter> waiter_;
  Plan plan_;
  std::vector<Error> complaints_;  // of rails, since the last look at them
  std::list<Spoke> spokes_;
  std::array<uint64_t, 4> shape_{};  // the settings that stations are made from
  Duration period_{};
  Duration timeout_{};
};

}  // namespace

std::unique_ptr<Collector> make_mesh() {
  return std::make_unique<Mesh>();
}

}  // namespace fabricscope::probe
