// Follows the kernel's log into a Ledger, and keeps that in state_dir. The counters go on across a
// restart where they stood, so Prometheus sees no reset, and what came meanwhile is counted once.
#pragma once

#include "collectors/gpu/ledger.hpp"
#include "fabricscope/collector.hpp"
#include "sys/fd.hpp"

namespace fabricscope::gpu {

class Events {
 public:
  // Once a pass: reads what has come, saves it, and says what is amiss.
  void follow(const Context& context, Batch& batch);

  int descriptor() const { return is_device_ ? log_.get() : -1; }
  void drain(const Clock& clock);

  const Ledger& ledger() const { return ledger_; }

 private:
  Result<void> open(const Context& context);
  void recall(const Settings& settings);
  void save(const Settings& settings);
  void take(const nvidia::LogRecord& record, const Clock& clock);

  std::string path_;
  sys::Fd log_;
  bool is_device_ = false;
  std::string unfinished_line_;
  std::optional<uint64_t> expected_sequence_;
  uint64_t lost_ = 0;

  bool is_backlog_ = true;       // what is being read came before the log was opened
  bool may_be_counted_ = false;  // by an earlier process, and nothing says how far

  Ledger ledger_;
  bool is_saved_ = true;
  std::optional<Error> file_problem_;
};

}  // namespace fabricscope::gpu
