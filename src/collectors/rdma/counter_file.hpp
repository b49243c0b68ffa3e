// One counter's file, and what is remembered of it between passes.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "collectors/rdma/counter_names.hpp"
#include "collectors/rdma/reading.hpp"
#include "fabricscope/backoff.hpp"
#include "sys/directory.hpp"

namespace fabricscope::rdma {

class CounterFile {
 public:
  CounterFile(Folder folder, std::string name);

  Folder folder() const { return folder_; }
  const std::string& name() const { return name_; }
  const CounterName& meaning() const { return *meaning_; }

  // A file that feeds no series is never opened.
  void set_wanted(bool wanted);
  void read(const sys::Directory& directory, Reading& reading);

  // Whether the last read shows that the device's counters were cleared.
  bool proves_reset() const;
  // After all of a device's files are read: tells this one's wrap from a reset.
  void settle(bool device_was_reset, Duration elapsed);

  // In the metric's unit: as the file has it, and with wraps carried.
  std::optional<uint64_t> raw() const;
  std::optional<uint64_t> total() const;
  bool saturated() const;
  const Error* error() const { return backoff_ ? &*backoff_->error() : nullptr; }

  bool keeps_descriptor() const { return static_cast<bool>(kept_); }
  void close() { kept_ = {}; }
  // What was open or known may be of another file now. The history stays.
  void lose();
  void retry_now() { backoff_.reset(); }

 private:
  Result<uint64_t> fetch(const sys::Directory& directory, Reading& reading);

  std::string name_;
  const CounterName* meaning_;
  Folder folder_;
  bool wanted_ = false;
  bool missed_reset_ = false;  // one came while this file could not be read
  sys::Fd kept_;
  std::optional<uint64_t> value_;
  uint64_t settled_ = 0;  // the last value that was read
  uint64_t carried_ = 0;
  std::unique_ptr<Backoff> backoff_;  // only while it fails: there are thousands of files
};

}  // namespace fabricscope::rdma
