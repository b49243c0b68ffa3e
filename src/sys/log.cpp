#include "sys/log.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fabricscope/text.hpp"
#include "sys/process.hpp"

namespace fabricscope::sys {
namespace {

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

void log(Severity severity, std::string_view message) {
  const std::string line = prefix_for(severity) + printable(message) + "\n";
  // One write keeps the lines of two threads apart. There is nowhere to report its failure.
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, line.data(), line.size());
}

}  // namespace fabricscope::sys
