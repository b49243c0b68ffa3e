// Asks the driver on a thread of its own. A sick GPU can hold nvidia-smi in the kernel for ever,
// and that is when the kernel's log and the PCI tree must go on being read.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>

#include "fabricscope/clock.hpp"
#include "fabricscope/settings.hpp"
#include "formats/nvidia/nvlink.hpp"
#include "formats/nvidia/smi.hpp"

namespace fabricscope::gpu {

struct Reading {
  Instant started;
  Duration took{};
  Duration since_boot{};  // at its end, by when each process that it lists had begun
  nvidia::Report report;
  nvidia::NvlinksByUuid links;
  std::vector<std::string> lost;   // addresses
  std::vector<nvidia::Gpu> names;  // from /proc, of those that the report lacks
  bool has_report = false;
  std::optional<Error> problem;
};

// One at a time for the whole process, whatever reloads do to the collector.
class Query : public std::enable_shared_from_this<Query> {
 public:
  // Does nothing while one is under way. `addresses` are those of the GPUs that should answer.
  void start(const Settings& settings, std::vector<std::string> addresses, Instant now);

  std::optional<Instant> running_since() const;

  // The reading that has ended since the last call, or does so within `patience`.
  std::optional<Reading> take(Duration patience);

 private:
  mutable std::mutex mutex_;
  std::condition_variable ended_;
  std::optional<Instant> running_since_;
  std::optional<Reading> reading_;
};

}  // namespace fabricscope::gpu
