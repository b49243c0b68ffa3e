#include "probe/responder.hpp"

namespace fabricscope::probe {
namespace {

constexpr size_t kResponderDepth = 256;
constexpr Duration kTimeToConnect = 3s;

void close(Responder::Post& post, std::optional<Error> problem) {
  post.station.reset();
  post.doorkeeper.configure({}, 0);  // the sessions' routes belong to that station
  post.booking.reset();
  post.problem = std::move(problem);
}

void answer_ping(Responder::Post& post, const Datagrams::Arrival& arrival, Instant now) {
  const auto lid = post.rail.infiniband ? std::optional(arrival.source_lid) : std::nullopt;
  const auto admitted = post.doorkeeper.admit_ping(arrival.head, lid, now);
  if (!admitted) return;
  const auto& [ping, session] = *admitted;
  Datagrams& datagrams = post.station->datagrams;
  const size_t path = ping.path % datagrams.paths();
  const Message pong{.kind = Kind::pong,
                     .path = ping.path,
                     .run = ping.run,
                     .token = ping.token,
                     .sequence = ping.sequence,
                     .source_port = datagrams.source_port(path).value_or(0),
                     .received = session->received,
                     .refused = session->refused};
  // What cannot be sent is a loss on this rail, and the asker counts it as one.
  std::ignore = datagrams.send(session->route, path, pong, arrival.size);
}

}  // namespace

void Responder::configure(std::span<const Rail> rails, const Settings& settings,
                          uint16_t udp_port) {
  most_megabits_per_second_ = parse_rate(settings.get(kMaxBandwidth)).value_or(0);
  longest_test_ = settings.get(kMaxDuration);
  std::vector<Subnet> listed;
  for (const std::string& text : settings.get(kAllow)) listed.push_back(*Subnet::parse(text));
  const std::pair wanted{udp_port, settings.get(kPaths)};
  const bool reopen = std::exchange(opened_with_, wanted) != wanted;

  Posts before = std::exchange(posts_, {});
  for (const Rail& rail : rails) {
    auto kept = before.extract({rail.device, rail.port});
    Post& post =
        kept ? posts_.insert(std::move(kept)).position->second : posts_[{rail.device, rail.port}];
    if (reopen || !post.rail.is_same(rail)) post.station.reset();
    post.rail = rail;
    if (!post.station) open(post, settings, udp_port);
    post.doorkeeper.configure(listed, settings.get(kAnswersPerSecond));
    if (most_megabits_per_second_ == 0) post.booking.reset();
  }
}

void Responder::open(Post& post, const Settings& settings, uint16_t udp_port) {
  close(post, std::nullopt);
  auto opened = Station::open(post.rail, settings, kResponderDepth, udp_port);
  if (!opened) {
    post.problem = opened.error();
    return;
  }
  post.station = std::move(*opened);
  waiter_.add(post.station->rendezvous.descriptor());
  waiter_.add(post.station->datagrams.descriptor());
  waiter_.add_edge(post.rail.news());
}

void Responder::serve(Instant now) {
  const auto serve_post = [&](Post& post, int ready) {
    if (ready == post.station->rendezvous.descriptor()) {
      post.station->rendezvous.receive([&](const auto& call) { answer_call(post, call, now); });
    } else if (ready == post.station->datagrams.descriptor()) {
      const auto received = post.station->datagrams.receive(
          [&](const auto& arrival) { answer_ping(post, arrival, now); });
      if (!received) close(post, received.error());
    } else if (ready == post.rail.news()) {
      if (const auto whole = post.rail.read_news(); !whole) close(post, whole.error());
    }
  };
  const bool is_time = waiter_.poll([&](int ready) {
    for (auto& [name, post] : posts_) {
      if (post.station) serve_post(post, ready);
    }
  });
  if (is_time) end_bookings(now);
}

void Responder::answer_call(Post& post, const Rendezvous::Call& call, Instant now) {
  if (call.port_is_closed) return;
  const auto admitted = post.doorkeeper.admit_call(call.address, call.bytes, now);
  if (!admitted) return;
  const auto& [question, session] = *admitted;
  Message answer = post.station->introduction(Kind::welcome, question.run);
  answer.sequence = question.sequence;
  answer.token = session->token;
  answer.received = session->received;
  answer.refused = session->refused;
  if (question.kind == Kind::booking) {
    answer.kind = Kind::decision;
    answer.consent = book(post, *admitted, now);
    answer.megabits_per_second = most_megabits_per_second_;
    answer.milliseconds = static_cast<uint32_t>(longest_test_ / 1ms);
    if (answer.consent != Consent::given) {
      post.doorkeeper.refuse(Refusal::bandwidth);
    } else if (post.booking) {
      answer.queue_pair = post.booking->connection->queue_pair();
      answer.remote_key = post.booking->connection->remote_key();
    }
  }
  post.station->rendezvous.send(call.address, call.port, answer);
}

// A booking of no time gives the rail back.
Consent Responder::book(Post& post, const Doorkeeper::Admitted& asked, Instant now) {
  const auto& [question, session] = asked;
  const Duration duration = question.milliseconds * 1ms;
  if (most_megabits_per_second_ == 0) return Consent::withheld;
  if (post.booking && post.booking->token != session->token) return Consent::busy;
  if (duration == 0s) {
    post.booking.reset();
    return Consent::given;
  }
  if (question.megabits_per_second > most_megabits_per_second_ || duration > longest_test_) {
    return Consent::over_limit;
  }
  // The same question again, because the answer was lost, gets no more time.
  if (post.booking)
    return post.booking->writer == question.queue_pair ? Consent::given : Consent::busy;

  Route writer{session->route.address, session->route.introduction};
  writer.introduction.queue_pair = question.queue_pair;
  auto connection = Connection::open(post.rail, Connection::End::target);
  if (!connection || !(*connection)->connect(writer)) return Consent::failed;
  post.booking = {session->token, question.queue_pair, now + kTimeToConnect + duration,
                  std::move(*connection)};
  end_bookings(now);
  return Consent::given;
}

void Responder::end_bookings(Instant now) {
  Instant next = Instant::max();
  for (auto& [name, post] : posts_) {
    if (post.booking && post.booking->ends <= now) post.booking.reset();
    if (post.booking) next = std::min(next, post.booking->ends);
  }
  waiter_.set_timer(next == Instant::max() ? 0s : next - now);
}

}  // namespace fabricscope::probe
