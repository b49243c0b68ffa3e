// The thread that keeps every process's probes on schedule. It reads no file and no adapter, so
// nothing that hangs the collector can leave a window open. One is enough: the kernel takes one
// lock (dup_mmap_sem) for every attach and detach, so more threads would only wait in line.
#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "collectors/flows/poster.hpp"

namespace fabricscope::flows {

// All of it is called from the collector's thread.
class Pacer {
 public:
  explicit Pacer(Program& program);
  Pacer(const Pacer&) = delete;
  Pacer& operator=(const Pacer&) = delete;
  ~Pacer();

  void set_budget(double budget);
  Result<void> probe(const Target& target, const Sites& found);
  void release(process_id process);
  // Takes off probes that are not a process's own.
  void discard(Links links);

  std::map<process_id, Tally> take_tallies(Failures& failures);

 private:
  void run();
  Instant step_all();
  Instant review_all(const Policy& policy);

  Program& program_;
  Closers closers_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<process_id, Poster> posters_;
  double budget_ = 0;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace fabricscope::flows
