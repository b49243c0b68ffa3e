// Decides what a rail's responder answers. It touches no device, so it is tested and fuzzed alone.
#pragma once

#include <optional>
#include <unordered_map>

#include "probe/allowance.hpp"
#include "probe/route.hpp"
#include "probe/settings.hpp"

namespace fabricscope::probe {

enum class Refusal { not_listed, malformed, not_a_question, no_session, rate_limit, bandwidth };

inline constexpr std::array<std::string_view, 6> kRefusalNames = {
    "not_listed", "malformed", "not_a_question", "no_session", "rate_limit", "bandwidth"};

struct Tally {
  uint64_t answered = 0;
  std::array<uint64_t, kRefusalNames.size()> refused{};
};

class Doorkeeper {
 public:
  static constexpr size_t kMostSessions = 1024;
  // So that one run cannot use up what all share.
  static constexpr double kAnswersPerSession = 1000;

  struct Session {
    Route route;
    uint64_t token = 0;
    uint32_t received = 0;
    uint32_t refused = 0;
    Allowance allowance{};
    Instant heard{};
  };

  // It is to get one answer, of its own size. The session lasts until the next call.
  struct Admitted {
    Message question;
    Session* session;
  };

  explicit Doorkeeper(uint64_t (*new_token)()) : new_token_(new_token) {}

  // An empty list lets nobody in. The sessions of addresses that have left it end.
  void configure(std::vector<Subnet> listed, uint64_t answers_per_second);

  // A hello or a booking.
  std::optional<Admitted> admit_call(const Address& from, packet::Bytes bytes, Instant now);
  // Its token proves that its sender can be reached at a listed address. Only InfiniBand has LIDs.
  std::optional<Admitted> admit_ping(packet::Bytes bytes, std::optional<uint16_t> lid, Instant now);

  std::nullopt_t refuse(Refusal reason);
  const Tally& tally() const { return tally_; }
  size_t sessions() const { return sessions_.size(); }

 private:
  bool is_listed(const Address& address) const;
  bool has_allowance(Instant now);
  Session& session_for(const Address& from, const Message& hello);
  Admitted admit(const Message& question, Session& session, Instant now);

  uint64_t (*new_token_)();
  std::vector<Subnet> listed_;
  double answers_per_second_ = 0;
  Allowance allowance_;
  std::unordered_map<uint64_t, Session> sessions_;  // by token
  Tally tally_;
};

}  // namespace fabricscope::probe
