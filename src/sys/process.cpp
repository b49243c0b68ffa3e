#include "sys/process.hpp"

#include <malloc.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>

#include "fabricscope/clock.hpp"
#include "fabricscope/text.hpp"
#include "sys/directory.hpp"

namespace fabricscope::sys {
namespace {

std::optional<uint64_t> count_descriptors(const Directory& self) {
  // From Linux 6.2 the folder's size is the count, which spares listing a thousand entries.
  struct stat status{};
  if (stat("/proc/self/fd", &status) == 0 && status.st_size > 0) return status.st_size;
  const auto folder = self.folder("fd");
  const auto entries = folder ? folder->list() : folder.error();
  return entries ? std::optional(entries->size()) : std::nullopt;
}

// Fields as proc(5) numbers them. The second, the command's name, may hold anything.
std::optional<uint64_t> stat_field(std::string_view stat, size_t number) {
  const auto fields = split(stat.substr(stat.rfind(')') + 1), ' ');
  return number - 3 < fields.size() ? parse_count(fields[number - 3]) : std::nullopt;
}

rlimit descriptor_limits() {
  rlimit limits{};
  getrlimit(RLIMIT_NOFILE, &limits);
  return limits;
}

}  // namespace

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing here sets one
  return value != nullptr ? value : "";
}

std::string host_name() {
  utsname names{};
  uname(&names);
  return names.nodename;
}

Usage usage() {
  timespec cpu{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
  rusage children{};
  getrusage(RUSAGE_CHILDREN, &children);
  const auto length = [](const timeval& time) { return 1s * time.tv_sec + 1us * time.tv_usec; };
  Usage used{seconds(1s * cpu.tv_sec + 1ns * cpu.tv_nsec),
             seconds(length(children.ru_utime) + length(children.ru_stime)), descriptor_limit()};
  if (const auto self = Directory::open("/proc/self")) {
    const std::string stat = self->text("stat").value_or("");
    used.threads = stat_field(stat, 20);
    if (const auto pages = stat_field(stat, 24)) used.resident_bytes = *pages * getpagesize();
    used.open_descriptors = count_descriptors(*self);
  }
  return used;
}

uint64_t descriptor_limit() {
  return descriptor_limits().rlim_cur;
}

void raise_descriptor_limit() {
  rlimit limits = descriptor_limits();
  limits.rlim_cur = std::max(limits.rlim_cur, std::min<rlim_t>(limits.rlim_max, 65536));
  setrlimit(RLIMIT_NOFILE, &limits);
}

// NOLINTBEGIN(concurrency-mt-unsafe): there is one thread yet
void tune_allocator() {
  // A steady pass hardly allocates, so an arena for each thread would buy nothing but slack.
  mallopt(M_ARENA_MAX, 1);
  // Mapping and faulting in a page's buffers anew takes as long as filling them.
  mallopt(M_MMAP_THRESHOLD, 16 << 20);
  mallopt(M_TRIM_THRESHOLD, 16 << 20);
  // Where huge pages are on for all, as in Debian, a thread's few KiB of stack can take 2 MiB.
  prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
}
// NOLINTEND(concurrency-mt-unsafe)

void return_free_memory() {
  malloc_trim(0);
}

Result<void> write_to_stdout(std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(STDOUT_FILENO, text.data(), text.size()));
    if (written < 0) return system_failure(errno, "standard output");
    text.remove_prefix(static_cast<size_t>(written));
  }
  return {};
}

}  // namespace fabricscope::sys
