#include "probe/watch.hpp"

#include <algorithm>
#include <bit>

namespace fabricscope::probe {
namespace {

constexpr size_t kDoubtsBeforeHello = 2;
constexpr unsigned kHellosBeforeUnreachable = 4;
constexpr size_t kLossesBeforeNoRdma = 16;
constexpr size_t kRoundsPerLarge = 4;
constexpr size_t kTimesKept = 128;

}  // namespace

Watch::Watch(size_t paths, size_t first_path, uint16_t own_mtu)
    : own_mtu_(own_mtu), turn_(first_path), histories_(paths) {}

void Watch::tick(Instant now, Duration timeout, const Ask& ask) {
  // With some slack, or a timeout that equals the interval would skip every other tick.
  const auto is_open = [&](Instant since) { return now - since < timeout * 9 / 10; };
  if ((round_ && is_open(round_->started)) || (greeted_ && is_open(*greeted_))) return;
  if (round_) doubts_.push_back(round_->path);
  // A search begins only on a path that is alive, or a dead one would get more than its share.
  if (round_ && search_ && search_->size() == ends_mtu_) search_.reset();
  round_.reset();
  if (std::exchange(greeted_, std::nullopt) && ++silent_hellos_ >= kHellosBeforeUnreachable) {
    forget(Reach::unreachable);
  }
  if (!token_ || doubts_.size() >= kDoubtsBeforeHello) {
    greeted_ = now;
    ask({.kind = Kind::hello}, Message::kBytes);
  }
  if (token_) ping(now, ask);
}

void Watch::ping(Instant now, const Ask& ask) {
  const size_t paths = histories_.size();
  size_t path = turn_ % paths;
  uint32_t large = 0;
  // A search stays on its path, but one that keeps losing its small pings is given up.
  if (doubts_.size() >= kDoubtsBeforeHello || lost_in_a_row_ > 0) search_.reset();
  if (search_) {
    path = search_path_;
    large = MtuSearch::kCopies;
  } else if (++turn_; is_large_turn(path)) {
    if (path_mtu_ && path_mtu_ < ends_mtu_) path = search_path_;
    search_.emplace(Message::kBytes, ends_mtu_.value_or(own_mtu_));
    search_path_ = path;
    large = 1;
  }
  const uint32_t first = sequence_;
  sequence_ += large + 1;
  const bool is_timed = !std::exchange(route_is_new_, false) && large == 0;
  round_ = {path, first, first + large, now, is_timed};
  const size_t size = search_ ? search_->size() : 0;
  Message question{.kind = Kind::ping, .path = static_cast<uint8_t>(path), .token = *token_};
  for (uint32_t copy = 0; copy <= large; ++copy) {
    question.sequence = first + copy;
    ask(question, copy < large ? size : Message::kBytes);
  }
}

// The large turns move on by one with each lap, so that every path gets one. A black hole, once
// found, is measured again only once a lap.
bool Watch::is_large_turn(size_t path) const {
  if (!path_mtu_) return true;
  if (path_mtu_ < ends_mtu_)
    return turn_ % std::max(histories_.size() + 1, kLossesBeforeNoRdma) == 0;
  return ((turn_ - 1) / histories_.size() + path) % kRoundsPerLarge == 0;
}

void Watch::welcomed(const Message& welcome) {
  if (token_ == welcome.token) {
    settle_losses(welcome.refused);
  } else {
    forget(Reach::searching);
  }
  token_ = welcome.token;
  refused_ = welcome.refused;
  ends_mtu_ = std::min(own_mtu_, welcome.mtu);
  greeted_.reset();
  silent_hellos_ = 0;
  route_is_new_ = true;
  if (lost_in_a_row_ >= std::max(kLossesBeforeNoRdma, histories_.size())) reach_ = Reach::no_rdma;
}

void Watch::answered(const Message& pong, Instant now) {
  if (!round_ || pong.token != token_) return;
  if (pong.sequence != round_->small_sequence) {
    round_->large_passed |=
        pong.sequence - round_->first_sequence < round_->small_sequence - round_->first_sequence;
    return;
  }
  const bool was_refused = pong.refused != refused_;
  settle_losses(pong.refused);
  count(round_->path, false);
  if (was_refused) search_.reset();
  if (search_) record_size(round_->large_passed);
  if (round_->is_timed) {
    times_.resize(std::min(timed_ + 1, kTimesKept));
    times_[timed_++ % kTimesKept] = now - round_->started;
  }
  round_.reset();
  greeted_.reset();
  silent_hellos_ = 0;
  reach_ = Reach::reachable;
}

void Watch::forget(Reach reach) {
  reach_ = reach;
  token_.reset();
  round_.reset();
  greeted_.reset();
  if (reach != Reach::unreachable) silent_hellos_ = 0;
  doubts_.clear();
  lost_in_a_row_ = 0;
  std::ranges::fill(histories_, History{});
  times_.clear();
  timed_ = 0;
  ends_mtu_ = path_mtu_ = std::nullopt;
  search_.reset();
}

void Watch::settle_losses(uint32_t refused) {
  const size_t excused =
      std::min<size_t>(refused - std::exchange(refused_, refused), doubts_.size());
  for (const size_t path : std::span(doubts_).subspan(excused)) count(path, true);
  doubts_.clear();
}

void Watch::count(size_t path, bool is_lost) {
  ++sent_;
  lost_ += is_lost ? 1 : 0;
  lost_in_a_row_ = is_lost ? lost_in_a_row_ + 1 : 0;
  History& history = histories_[path];
  history = {static_cast<uint16_t>(history.sent << 1 | 1),
             static_cast<uint16_t>(history.lost << 1 | (is_lost ? 1 : 0))};
}

void Watch::record_size(bool passed) {
  search_->record(passed);
  if (!search_->is_done()) return;
  path_mtu_ = search_->largest();
  search_.reset();
}

std::vector<Losses> Watch::recent_losses() const {
  std::vector<Losses> losses;
  losses.reserve(histories_.size());
  for (const auto& [sent, lost] : histories_) {
    losses.push_back(
        {static_cast<uint32_t>(std::popcount(sent)), static_cast<uint32_t>(std::popcount(lost))});
  }
  return losses;
}

}  // namespace fabricscope::probe
