#include "owners/processes.hpp"

#include <algorithm>
#include <ctime>

#include "fabricscope/text.hpp"
#include "sys/directory.hpp"

namespace fabricscope::owners {
namespace {

constexpr Duration kTick = 10ms;  // USER_HZ is 100 on every architecture with RDMA
constexpr size_t kMaxFileBytes = 1 << 20;
constexpr int kMostAncestors = 32;

struct Stat {
  std::string name;
  uint64_t parent = 0;
  Duration started;
};

// "PID (NAME) STATE PARENT ...", where the name may hold anything, brackets too.
Result<Stat> read_stat(const sys::Directory& process) {
  const std::string text = TRY(process.text("stat"));
  const size_t open = text.find('(');
  const size_t close = text.rfind(')');
  if (open < close && close != text.npos) {
    const auto fields = split(std::string_view(text).substr(close + 1), ' ');
    if (const auto ticks = fields.size() > 19 ? parse_count(fields[19]) : std::nullopt) {
      return Stat{
          text.substr(open + 1, close - open - 1), parse_count(fields[1]).value_or(0),
          kTick * static_cast<int64_t>(std::min<uint64_t>(*ticks, Duration::max() / kTick))};
    }
  }
  return failure(Cause::malformed, "stat: has no start time");
}

// The first number on a line of /proc/PID/status, where the kernel escapes a newline in a name.
Result<uint32_t> status_number(std::string_view status, std::string_view key) {
  for (const std::string_view line : split(status, '\n')) {
    const auto words = split(line, '\t');
    const auto number = words.size() > 1 && words[0] == key ? parse_count(words[1]) : std::nullopt;
    if (number) return static_cast<uint32_t>(*number);
  }
  return failure(Cause::malformed, "status: has no {}", key);
}

// A job's processes descend from a daemon of root's that calls itself "slurmstepd: [JOB.STEP]".
// SLURM_JOB_ID would say the same, but is the job's to change and takes CAP_SYS_PTRACE to read.
Result<std::string> job_number_above(const sys::Directory& procfs, uint64_t pid) {
  for (int i = 0; i < kMostAncestors && pid > 1; ++i) {
    const auto process = TRY(procfs.folder(std::to_string(pid)));
    const Stat stat = TRY(read_stat(process));
    if (stat.name == "slurmstepd" && TRY(status_number(TRY(process.text("status")), "Uid:")) == 0) {
      const std::string title = TRY(process.text("cmdline"));
      const size_t start = title.find('[') + 1;
      const std::string job = title.substr(start, title.find('.', start) - start);
      if (parse_count(job)) return job;
    }
    pid = stat.parent;
  }
  return failure(Cause::missing, "no slurmstepd");
}

// A folder of /proc stays with the process that it was opened for, so all of this is one's.
Result<Origin> read_origin(const sys::Directory& procfs, const sys::Directory& thread,
                           const Stat& stat) {
  const std::string status = TRY(thread.text("status"));
  Origin origin{TRY(status_number(status, "Tgid:")), TRY(status_number(status, "Uid:")), stat.name,
                parse_cgroup(TRY(thread.whole("cgroup", kMaxFileBytes)))};
  // Libraries name their threads; the program's name is the first thread's.
  if (const auto first = thread.folder(fmt::format("task/{}", origin.pid))) {
    origin.command = read_stat(*first).value_or(stat).name;
  }
  if (std::string& job = origin.cgroup.slurm_job; job.starts_with('s')) {
    job = job_number_above(procfs, stat.parent).value_or(job);
  }
  return origin;
}

}  // namespace

Duration since_boot() {
  timespec time{};
  clock_gettime(CLOCK_BOOTTIME, &time);
  return 1s * time.tv_sec + 1ns * time.tv_nsec;
}

Result<Origin> Processes::origin_of(uint32_t thread, Duration seen, Instant now) {
  const auto read = [&]() -> Result<Origin> {
    const auto procfs = TRY(sys::Directory::open(procfs_));
    const auto folder = TRY(procfs.folder(std::to_string(thread)));
    const Stat stat = TRY(read_stat(folder));
    if (stat.started > seen) return system_failure(ESRCH);

    const auto known = known_.find(thread);
    if (known != known_.end() && known->second.started == stat.started &&
        known->second.thread_name == stat.name) {
      return known->second.origin;
    }
    const Origin origin = TRY(read_origin(procfs, folder, stat));
    if (known_.size() == kMostRemembered) known_.clear();
    known_[thread] = {stat.started, stat.name, now, origin};
    return origin;
  };
  Result<Origin> origin = read();
  if (!origin && (origin.error().code == ESRCH || origin.error().code == ENOENT)) {
    return Error{Cause::missing, "the process has ended", origin.error().code};
  }
  return origin;
}

void Processes::forget_old(Instant now) {
  std::erase_if(known_,
                [&](const auto& entry) { return now - entry.second.read_at >= kRemembered; });
}

}  // namespace fabricscope::owners
