// The probes on one process's posting functions, put on and taken off as its governor says.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "collectors/flows/closers.hpp"
#include "collectors/flows/governor.hpp"
#include "collectors/flows/program.hpp"

namespace fabricscope::flows {

class Poster {
 public:
  static constexpr size_t kMaxSites = 128;

  Poster(const Program& program, Closers& closers, Target target, gate& gate);
  Poster(const Poster&) = delete;
  Poster& operator=(const Poster&) = delete;
  ~Poster() { switch_off(); }

  // Those that are new are probed from the next step.
  void add(const Sites& found);
  // Does what is due, and says when to come back.
  Instant step(const Policy& policy);
  // The part of a step that never waits: takes the probes off if their time is up.
  void review_if_due(const Policy& policy);
  Instant next_review() const { return is_on_ ? governor_.due() : Instant::max(); }

  bool is_sampling() const { return governor_.is_sampling(); }
  Tally take_tally() { return governor_.take_tally(); }
  std::optional<Error> take_error() { return std::exchange(error_, std::nullopt); }

 private:
  struct Provider {
    Sites found;
    size_t attached = 0;
  };

  // Closers add to it, and may do so after the process has gone.
  struct Bill {
    std::atomic<int64_t> switching_ns = 0;
    std::atomic<int64_t> unmetered_ns = 0;
  };

  void review(const Policy& policy);
  void open_gate();
  Result<void> attach_missing();
  void switch_off();
  Meter meter() const;

  const Program& program_;
  Closers& closers_;
  Target target_;
  gate& gate_;
  Governor governor_;
  std::vector<Provider> providers_;
  Links links_;
  bool is_on_ = false;
  bool has_too_many_sites_ = false;
  Instant on_since_;
  Duration attach_wait_{};
  Instant retry_at_;
  std::shared_ptr<Bill> bill_ = std::make_shared<Bill>();
  std::optional<Error> error_;
};

}  // namespace fabricscope::flows
