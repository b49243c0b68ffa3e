#include "collectors/gpu/events.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "collectors/gpu/gpu.hpp"
#include "collectors/gpu/metrics.hpp"
#include "inventory/state_dir.hpp"
#include "sys/draft.hpp"

namespace fabricscope::gpu {
namespace {

constexpr std::string_view kFile = "gpu-events";
constexpr size_t kMaxFileBytes = 1 << 20;
constexpr size_t kMaxRecordBytes = 8192;  // the device refuses a read that is too short for one
constexpr int kMostReadsAtOnce = 1 << 18;

// Root's `status` must not leave a file that the daemon's user cannot read.
bool is_ours(const Result<std::string>& folder) {
  struct stat status{};
  return folder && stat(folder->c_str(), &status) == 0 && status.st_uid == geteuid() &&
         access(folder->c_str(), W_OK) == 0;
}

double unix_time(WallTime time) {
  return seconds(time.time_since_epoch());
}

}  // namespace

void Events::follow(const Context& context, Batch& batch) {
  if (context.settings.get(kKernelLog) != path_) {
    *this = {};
    path_ = context.settings.get(kKernelLog);
  }
  if (path_.empty()) return;
  if (!log_) {
    if (const auto opened = open(context); !opened) return batch.report(opened.error());
  }
  drain(context.clock);
  is_backlog_ = false;
  if (!is_saved_) save(context.settings);
  if (file_problem_) batch.report(*file_problem_);
  batch.add(metric("fabric_gpu_kernel_log_lost_total"), {}, lost_);
}

Result<void> Events::open(const Context& context) {
  const bool is_named = context.settings.is_set(kKernelLog);
  if (!is_own_machine(context.settings) && !is_named) {
    return failure(Cause::unsupported, "{} is set and {} is not, so no Xid is seen", kSysfs.key,
                   kKernelLog.key);
  }
  auto log = sys::Fd::adopt(::open(path_.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC), path_);
  if (!log) {
    return failure(
        is_named ? log.error().cause : Cause::unsupported,
        "{}; to see Xids takes that device and CAP_SYSLOG, which the drop-in gpu.conf or "
        "the chart's gpuAccess gives",
        log.error().message);
  }
  log_ = *std::move(log);
  struct stat status{};
  is_device_ = fstat(log_.get(), &status) == 0 && S_ISCHR(status.st_mode);
  if (expected_sequence_) ledger_.next_sequence = *std::exchange(expected_sequence_, std::nullopt);
  if (ledger_.boot_id.empty()) recall(context.settings);
  return {};
}

void Events::recall(const Settings& settings) {
  ledger_.boot_id = boot_id();
  const Result<std::string> folder = state_folder(settings);
  may_be_counted_ = !is_ours(folder);
  if (!folder) return;
  const std::string path = fmt::format("{}/{}", *folder, kFile);
  if (access(path.c_str(), F_OK) != 0) return;
  const auto text = sys::read_file(path, kMaxFileBytes);
  auto kept = text ? decode_ledger(*text).within(path) : text.error();
  if (!kept) {
    may_be_counted_ = true;
    file_problem_ = kept.error();
  } else if (kept->boot_id == ledger_.boot_id) {
    may_be_counted_ = false;
    ledger_ = *std::move(kept);
  }
}

void Events::save(const Settings& settings) {
  const Result<std::string> folder = state_folder(settings);
  const bool is_a_later_releases = file_problem_ && file_problem_->cause == Cause::unsupported;
  if (is_a_later_releases || !is_ours(folder)) return;
  const auto saved =
      sys::replace_file(fmt::format("{}/{}", *folder, kFile), encode_ledger(ledger_));
  is_saved_ = static_cast<bool>(saved);
  file_problem_ = saved ? std::nullopt : std::optional(saved.error());
}

void Events::drain(const Clock& clock) {
  std::array<char, kMaxRecordBytes> buffer;
  for (int reads = 0; reads < kMostReadsAtOnce; ++reads) {
    const ssize_t size = read(log_.get(), buffer.data(), buffer.size());
    // The ring has overtaken us. The next record's number tells by how much.
    if (size < 0 && (errno == EPIPE || errno == EINTR)) continue;
    if (size <= 0) {
      // A device that stays readable and gives nothing would be polled without a pause.
      if (is_device_ && (size == 0 || errno != EAGAIN)) log_ = {};
      return;
    }
    unfinished_line_.append(buffer.data(), static_cast<size_t>(size));
    std::string_view rest = unfinished_line_;
    for (size_t end = 0; (end = rest.find('\n')) != rest.npos; rest.remove_prefix(end + 1)) {
      if (const auto record = nvidia::decode_log_record(rest.substr(0, end))) take(*record, clock);
    }
    unfinished_line_ = std::string(rest.substr(0, kMaxRecordBytes));
  }
}

void Events::take(const nvidia::LogRecord& record, const Clock& clock) {
  // A log that still has its first record gives the very totals that an earlier process had. One
  // that has lost some would give less, which Prometheus takes for a reset and counts anew.
  if (record.sequence == 0) may_be_counted_ = false;
  if (expected_sequence_ && record.sequence > *expected_sequence_) {
    lost_ += record.sequence - *expected_sequence_;
  }
  expected_sequence_ = record.sequence + 1;
  if (!record.is_kernels || record.sequence < ledger_.next_sequence) return;
  const auto event = nvidia::decode_event(record.message);
  if (!event) return;

  // The log's clock drifts from the others, so it only dates what nobody saw arrive.
  const double age =
      seconds(clock.now().time_since_epoch()) - static_cast<double>(record.microseconds) / 1e6;
  const double time = unix_time(clock.wall()) - (is_backlog_ ? std::max(age, 0.0) : 0);
  ledger_.add(*event, time, is_backlog_ && may_be_counted_ ? 0 : 1);
  ledger_.next_sequence = record.sequence + 1;
  is_saved_ = false;
}

}  // namespace fabricscope::gpu
