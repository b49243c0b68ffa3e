#include "topology/label/condition.hpp"

#include "sys/log.hpp"
#include "sys/process.hpp"
#include "topology/label/waits.hpp"

namespace fabricscope::topology::label {
namespace {

using kubernetes::Condition;

// A condition outlives its sidecar. Only its heartbeat tells that it is still looked after.
constexpr int kResyncsPerHeartbeat = 12;

}  // namespace

void ConditionKeeper::turn() {
  Condition said = ask_health(options_.daemon);
  const Instant looked = std::chrono::steady_clock::now();
  watch_.see(std::move(said), looked);
  if (looked < read_at_ && (failures_ > 0 || !watch_.due(written_, looked))) return;

  const Result<void> outcome = reconcile(looked);
  failures_ = outcome ? 0 : failures_ + 1;
  const Duration wait = outcome ? wait_after_success(options_.resync)
                                : wait_after_failure(outcome.error(), api_.last_refusal(),
                                                     failures_, options_.resync);
  read_at_ = std::chrono::steady_clock::now() + wait;
}

Result<void> ConditionKeeper::reconcile(Instant looked) {
  TRY(read());
  if (!written_at_) written_at_ = looked;
  const auto change = watch_.due(written_, looked);
  const bool is_stale = looked - *written_at_ >= kResyncsPerHeartbeat * options_.resync;
  if (!change && !(written_ && is_stale)) return {};
  TRY(write(change ? *change : *written_));
  written_at_ = looked;
  return {};
}

Result<void> ConditionKeeper::read() {
  // A dry run goes on as if it had written.
  if (!kubernetes::has_server(options_.cluster) || (options_.dry_run && written_)) return {};
  written_ = TRY(api_.read_condition(kConditionType));
  return {};
}

Result<void> ConditionKeeper::write(const Condition& condition) {
  const bool is_transition = !written_ || written_->status != condition.status;
  if (!options_.dry_run) {
    TRY(api_.set_condition(kConditionType, condition, is_transition));
  } else if (is_transition) {
    TRY(sys::write_to_stdout(fmt::format("{}={}\n", kConditionType, condition.status)));
  }
  if (written_ != condition) {
    sys::log(sys::Severity::info, fmt::format("Node {}: {} {}={}: {}", options_.node,
                                              options_.dry_run ? "would write" : "wrote",
                                              kConditionType, condition.status, condition.message));
  }
  written_ = condition;
  return {};
}

Result<void> ConditionKeeper::write_once() {
  const Condition said = ask_health(options_.daemon);
  TRY(read());
  return written_ == said ? Result<void>() : write(said);
}

Result<void> ConditionKeeper::remove() {
  TRY(read());
  if (!written_) return {};
  if (options_.dry_run) return sys::write_to_stdout(fmt::format("{}-\n", kConditionType));
  return api_.remove_condition(kConditionType);
}

}  // namespace fabricscope::topology::label
