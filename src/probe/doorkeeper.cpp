#include "probe/doorkeeper.hpp"

namespace fabricscope::probe {

void Doorkeeper::configure(std::vector<Subnet> listed, uint64_t answers_per_second) {
  answers_per_second_ = static_cast<double>(answers_per_second);
  if (listed == listed_) return;
  listed_ = std::move(listed);
  std::erase_if(sessions_,
                [&](const auto& entry) { return !is_listed(entry.second.route.address); });
}

std::optional<Doorkeeper::Admitted> Doorkeeper::admit_call(const Address& from, packet::Bytes bytes,
                                                           Instant now) {
  if (!is_listed(from)) return refuse(Refusal::not_listed);
  const Result<Message> question = decode(bytes);
  if (!question) return refuse(Refusal::malformed);
  if (question->kind != Kind::hello && question->kind != Kind::booking) {
    return refuse(Refusal::not_a_question);
  }
  const auto known = sessions_.find(question->token);
  if (question->kind == Kind::booking &&
      (known == sessions_.end() || known->second.route.address != from)) {
    return refuse(Refusal::no_session);
  }
  if (!has_allowance(now)) return refuse(Refusal::rate_limit);
  return admit(*question,
               question->kind == Kind::hello ? session_for(from, *question) : known->second, now);
}

std::optional<Doorkeeper::Admitted> Doorkeeper::admit_ping(packet::Bytes bytes,
                                                           std::optional<uint16_t> lid,
                                                           Instant now) {
  const Result<Message> question = decode(bytes);
  if (!question) return refuse(Refusal::malformed);
  if (question->kind != Kind::ping) return refuse(Refusal::not_a_question);
  const auto known = sessions_.find(question->token);
  if (known == sessions_.end() || (lid && *lid != known->second.route.introduction.lid)) {
    return refuse(Refusal::no_session);
  }
  Session& session = known->second;
  ++session.received;
  if (!session.allowance.take(now, kAnswersPerSession, kAnswersPerSession) || !has_allowance(now)) {
    ++session.refused;
    return refuse(Refusal::rate_limit);
  }
  return admit(*question, session, now);
}

std::nullopt_t Doorkeeper::refuse(Refusal reason) {
  ++tally_.refused.at(static_cast<size_t>(reason));
  return std::nullopt;
}

bool Doorkeeper::is_listed(const Address& address) const {
  return std::ranges::any_of(listed_, [&](const Subnet& net) { return net.contains(address); });
}

bool Doorkeeper::has_allowance(Instant now) {
  return allowance_.take(now, answers_per_second_, answers_per_second_);
}

// A run that asks again keeps its token, by which it knows that this responder has not restarted.
// Its route is resolved anew, in case a MAC address has changed.
Doorkeeper::Session& Doorkeeper::session_for(const Address& from, const Message& hello) {
  for (auto& [token, session] : sessions_) {
    if (session.route.address != from || session.route.introduction.run != hello.run) continue;
    session.route = {from, hello};
    return session;
  }
  if (sessions_.size() == kMostSessions) {
    sessions_.erase(std::ranges::min_element(sessions_, {},
                                             [](const auto& entry) { return entry.second.heard; }));
  }
  const uint64_t token = new_token_();
  return sessions_[token] = {{from, hello}, token};
}

Doorkeeper::Admitted Doorkeeper::admit(const Message& question, Session& session, Instant now) {
  session.heard = now;
  ++tally_.answered;
  return {question, &session};
}

}  // namespace fabricscope::probe
