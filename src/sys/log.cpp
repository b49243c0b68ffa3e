#include "sys/log.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <climits>

#include "fabricscope/text.hpp"
#include "sys/process.hpp"

namespace fabricscope::sys {
namespace {

std::atomic<uint64_t> dropped = 0;  // the process has one standard error

// Children of a service inherit the variable, so it counts only if it names this very stream.
bool writes_to_journal() {
  struct stat stream{};
  return fstat(STDERR_FILENO, &stream) == 0 &&
         environment("JOURNAL_STREAM") == fmt::format("{}:{}", stream.st_dev, stream.st_ino);
}

std::string prefix_for(Severity severity) {
  if (writes_to_journal()) return fmt::format("<{}>", static_cast<int>(severity));
  return severity == Severity::warning ? "fabricscope: warning: " : "fabricscope: ";
}

}  // namespace

// One write keeps the lines of two threads apart, and a pipe with room takes PIPE_BUF at once.
void log(Severity severity, std::string_view message) {
  const std::string line =
      (prefix_for(severity) + printable(message)).substr(0, PIPE_BUF - 1) + "\n";
  pollfd stream{STDERR_FILENO, POLLOUT, 0};
  if (poll(&stream, 1, 0) != 1 || write(STDERR_FILENO, line.data(), line.size()) < 0) ++dropped;
}

uint64_t dropped_log_lines() {
  return dropped;
}

}  // namespace fabricscope::sys
