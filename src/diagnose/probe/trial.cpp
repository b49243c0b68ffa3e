#include "diagnose/probe/trial.hpp"

#include <algorithm>

#include "probe/bandwidth.hpp"
#include "probe/station.hpp"
#include "sys/events.hpp"

namespace fabricscope::probe {
namespace {

constexpr size_t kDepth = 256;
constexpr int kTries = 6;
// Half of what a responder allows one run.
constexpr Duration kGap = 2ms;
// One ping is under way at a time, so that none queues behind another. But a lost one holds the
// next up only for this part of the timeout.
constexpr int kMostUnderWay = 40;

Instant now() {
  return Instant::clock::now();
}

Error declined(const Message& decision) {
  switch (decision.consent) {
    case Consent::withheld:
      return failure(Cause::denied, "the peer allows no bandwidth test; it needs {}",
                     kMaxBandwidth.key);
    case Consent::over_limit:
      return failure(Cause::denied, "the peer allows at most {} for {:g} s",
                     rate_text(decision.megabits_per_second), decision.milliseconds / 1e3);
    case Consent::busy: return failure(Cause::denied, "the peer is in another bandwidth test");
    default: return failure(Cause::denied, "the peer could not set up the connection");
  }
}

class Conductor {
 public:
  Conductor(Trial& trial, const Order& order, Station& station, Duration timeout)
      : trial_(trial), order_(order), station_(station), timeout_(timeout) {}

  Result<void> run() {
    const std::optional<Message> welcome = TRY(greet());
    if (!welcome) return {};
    trial_.contact = Trial::Contact::made;
    trial_.ends_mtu = std::min(station_.rail.mtu, welcome->mtu);
    route_ = station_.route_to(trial_.peer, *welcome);
    for (size_t path = 0; path < station_.datagrams.paths(); ++path) {
      trial_.paths.push_back({station_.datagrams.source_port(path)});
    }

    trial_.small = TRY(measure(Message::kBytes, order_.count));
    const auto [sent, lost] = trial_.small.total();
    if (const auto received = TRY(received_so_far())) {
      trial_.lost_outward = std::min(lost, sent - std::min(sent, *received - welcome->received));
    }
    if (lost == sent) return {};

    for (size_t path = 0; path < trial_.paths.size(); ++path) TRY(find_mtu(path));
    trial_.large = TRY(measure(trial_.ends_mtu, (order_.count + 3) / 4));
    TRY(received_so_far());
    if (order_.cap_megabits_per_second > 0 && trial_.path_mtu() == trial_.ends_mtu) {
      trial_.megabits_per_second = measure_bandwidth();
    }
    return {};
  }

 private:
  struct Ping {
    size_t path;
    Instant sent;
    std::optional<Duration> took{};
  };

  Result<void> wait(Instant deadline, const std::function<bool()>& is_over) {
    for (Duration left = deadline - now(); left > 0s && !is_over(); left = deadline - now()) {
      sys::wait_for_any({station_.datagrams.descriptor(), station_.rendezvous.descriptor()}, left);
      TRY(station_.datagrams.receive([&](const auto& arrival) { hear(arrival); }));
      station_.rendezvous.receive([&](const auto& call) { hear(call); });
    }
    return {};
  }

  void hear(const Datagrams::Arrival& arrival) {
    const Result<Message> pong = decode(arrival.head);
    if (!pong || pong->kind != Kind::pong || pong->token != route_.introduction.token) return;
    if (pong->sequence >= pings_.size()) return;
    Ping& ping = pings_[pong->sequence];
    if (const Duration took = now() - ping.sent; !ping.took && took <= timeout_) ping.took = took;
    if (pong->source_port != 0) trial_.paths[ping.path].return_source_port = pong->source_port;
  }

  void hear(const Rendezvous::Call& call) {
    if (call.address != trial_.peer) return;
    port_is_closed_ |= call.port_is_closed;
    const Result<Message> answer = decode(call.bytes);
    if (answer && answer->run == order_.run && answer->sequence == calls_) answer_ = *answer;
  }

  Result<std::optional<Message>> call(Message question) {
    question.sequence = ++calls_;
    answer_.reset();
    for (int tries = 0; tries < kTries && !answer_ && !port_is_closed_; ++tries) {
      station_.rendezvous.send(trial_.peer, trial_.udp_port, question);
      TRY(wait(now() + timeout_ / 2, [&] { return answer_ || port_is_closed_; }));
    }
    return answer_;
  }

  Result<std::optional<Message>> greet() {
    const std::optional<Message> welcome =
        TRY(call(station_.introduction(Kind::hello, order_.run)));
    if (port_is_closed_) trial_.contact = Trial::Contact::no_responder;
    return welcome;
  }

  // It fails if the responder is to blame for pings that went unanswered.
  Result<std::optional<uint32_t>> received_so_far() {
    const std::optional<Message> welcome = TRY(greet());
    if (port_is_closed_ || (welcome && welcome->token != route_.introduction.token)) {
      return failure(Cause::failed, "its responder stopped or restarted during the run");
    }
    if (!welcome) return std::optional<uint32_t>();
    if (welcome->refused > 0) {
      return failure(Cause::limit, "its responder refused {} pings, past its {}", welcome->refused,
                     kAnswersPerSecond.key);
    }
    return std::optional(welcome->received);
  }

  Result<void> send(size_t path, size_t size) {
    const Message ping{.kind = Kind::ping,
                       .path = static_cast<uint8_t>(path),
                       .run = order_.run,
                       .token = route_.introduction.token,
                       .sequence = static_cast<uint32_t>(pings_.size())};
    pings_.push_back({path, now()});
    next_ping_ = std::max(next_ping_, pings_.back().sent) + kGap;
    return station_.datagrams.send(route_, path, ping, size);
  }

  Result<void> pause() {
    return wait(next_ping_, [] { return false; });
  }

  size_t answered_since(size_t first) const {
    return std::ranges::count_if(std::span(pings_).subspan(first),
                                 [](const Ping& ping) { return ping.took.has_value(); });
  }

  Result<Stage> measure(size_t size, uint64_t laps) {
    const size_t first = pings_.size();
    const auto await_all = [&] {
      return wait(now() + timeout_, [&] { return first + answered_since(first) == pings_.size(); });
    };
    for (uint64_t lap = 0; lap < laps; ++lap) {
      for (size_t path = 0; path < trial_.paths.size(); ++path) {
        if (size > trial_.paths[path].mtu.value_or(Message::kBytes)) continue;
        TRY(pause());
        TRY(send(path, size));
        TRY(wait(now() + timeout_ / kMostUnderWay, [&] { return pings_.back().took.has_value(); }));
      }
      // Where nothing at all comes back, more would only take longer to say so.
      if (pings_.size() - first < kMostUnderWay || answered_since(first) > 0) continue;
      TRY(await_all());
      if (answered_since(first) == 0) break;
    }
    TRY(await_all());

    Stage stage{size, std::vector<Losses>(trial_.paths.size()), {}};
    stage.times.resize(trial_.paths.size());
    for (const Ping& ping : std::span(pings_).subspan(first)) {
      ++stage.losses[ping.path].sent;
      stage.losses[ping.path].lost += ping.took ? 0 : 1;
      // The first waited for both ends to resolve each other's address.
      if (ping.took && &ping != &pings_[first]) stage.times[ping.path].push_back(*ping.took);
    }
    return stage;
  }

  Result<void> find_mtu(size_t path) {
    if (trial_.small.losses[path].ratio() > 0.5) return {};
    MtuSearch search(Message::kBytes, trial_.ends_mtu);
    for (int silences = 0; !search.is_done() && silences < kTries;) {
      const size_t first = pings_.size();
      TRY(pause());
      for (uint32_t copy = 0; copy < MtuSearch::kCopies; ++copy) TRY(send(path, search.size()));
      TRY(send(path, Message::kBytes));
      TRY(wait(now() + timeout_, [&] { return answered_since(first) > 0; }));
      if (answered_since(first) == 0) {
        ++silences;
      } else {
        search.record(answered_since(first) > (pings_.back().took ? 1 : 0));
      }
    }
    if (search.is_done()) trial_.paths[path].mtu = search.largest();
    return {};
  }

  Result<double> measure_bandwidth() {
    const auto connection = TRY(Connection::open(station_.rail, Connection::End::writer));
    Message booking = station_.introduction(Kind::booking, order_.run);
    booking.token = route_.introduction.token;
    booking.queue_pair = connection->queue_pair();
    booking.megabits_per_second = order_.cap_megabits_per_second;
    booking.milliseconds = static_cast<uint32_t>(order_.duration / 1ms);
    const std::optional<Message> decision = TRY(call(booking));
    if (!decision) return failure(Cause::denied, "the peer did not answer the request");
    if (decision->consent != Consent::given) return declined(*decision);

    TRY(connection->connect(station_.route_to(trial_.peer, *decision)));
    Result<double> rate =
        connection->write(decision->remote_key, order_.cap_megabits_per_second, order_.duration);
    booking.milliseconds = 0;
    TRY(call(booking));
    return rate;
  }

  Trial& trial_;
  const Order& order_;
  Station& station_;
  const Duration timeout_;
  Route route_;
  std::vector<Ping> pings_;  // by sequence number
  Instant next_ping_;
  uint32_t calls_ = 0;
  std::optional<Message> answer_;
  bool port_is_closed_ = false;
};

}  // namespace

Losses Stage::total() const {
  Losses sum;
  for (const auto& [sent, lost] : losses) sum = {sum.sent + sent, sum.lost + lost};
  return sum;
}

std::vector<Duration> Stage::all_times() const {
  std::vector<Duration> all;
  for (const auto& path : times) all.insert(all.end(), path.begin(), path.end());
  return all;
}

std::optional<size_t> Trial::path_mtu() const {
  std::optional<size_t> least;
  for (const Path& path : paths) {
    if (path.mtu && (!least || path.mtu < least)) least = path.mtu;
  }
  return least;
}

void conduct(Trial& trial, const Order& order, const Settings& settings) {
  const auto station = Station::open(trial.rail, settings, kDepth);
  const Result<void> outcome =
      station ? Conductor(trial, order, **station, settings.get(kTimeout)).run() : station.error();
  if (!outcome) trial.problem = outcome.error();
}

}  // namespace fabricscope::probe
