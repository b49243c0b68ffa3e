#include "sys/subprocess.hpp"

#include <catch2/catch.hpp>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>
#include <future>
#include <thread>

#include "fabricscope/text.hpp"
#include "fixture.hpp"

namespace fabricscope::test::subprocess_test {

using Catch::Contains;

namespace {

sys::Command script(const std::string& text, Duration timeout = 60s) {
  return {"/bin/sh", {"-c", text}, timeout};
}

std::string output_of(const sys::Command& command) {
  const auto exit = sys::run(command);
  if (!exit) FAIL(exit.error().message);
  return exit->output;
}

std::string failure_of(const sys::Command& command) {
  const auto exit = sys::run(command);
  REQUIRE_FALSE(exit);
  return exit.error().message;
}

bool has_children() {
  return waitpid(-1, nullptr, WNOHANG) >= 0;
}

// An orphan stays a zombie where nobody reaps.
bool ends(std::string_view pid) {
  for (int tries = 0; tries < 3000; ++tries) {
    const auto status = sys::read_file(fmt::format("/proc/{}/status", trim(pid)), 1 << 16);
    if (!status || status->find("zombie") != std::string::npos) return true;
    std::this_thread::sleep_for(10ms);
  }
  return false;
}

}  // namespace

TEST_CASE("a program's status and both its outputs come back, however long") {
  const auto exit = sys::run(script("head -c 300000 /dev/zero; echo bad >&2; exit 3"));
  REQUIRE(exit);
  CHECK(exit->status == 3);
  CHECK(exit->output == std::string(300'000, '\0'));
  CHECK(exit->errors == "bad\n");
  CHECK_FALSE(has_children());
}

TEST_CASE("a program's status comes back to a process that was started with SIGCHLD ignored") {
  std::signal(SIGCHLD, SIG_IGN);
  CHECK(sys::run(script("exit 3")).value_or({}).status == 3);
}

TEST_CASE("a program whose file does not open is killed, and meanwhile we cannot be traced") {
  const Tree tree;
  tree.write("bin", {{"stalled", "#!/bin/sh"}});
  const std::string program = tree.path("bin/stalled");
  chmod(program.c_str(), 0755);
  // A lease holds up whoever opens the file, for 45 s.
  const auto lease = sys::Fd::adopt(open(program.c_str(), O_RDONLY | O_CLOEXEC));
  REQUIRE(fcntl(lease->get(), F_SETSIG, SIGURG) == 0);
  REQUIRE(fcntl(lease->get(), F_SETLEASE, F_WRLCK) == 0);

  auto outcome = std::async(std::launch::async, [&] { return sys::run({program, {}, 10ms}); });
  bool was_shielded = false;
  while (outcome.wait_for(10ms) != std::future_status::ready) {
    was_shielded |= prctl(PR_GET_DUMPABLE) == 0;
  }
  const auto exit = outcome.get();
  REQUIRE_FALSE(exit);
  CHECK_THAT(exit.error().message, Contains("did not start in 0.01s"));
  CHECK(fcntl(lease->get(), F_SETLEASE, F_UNLCK) == 0);  // so it had not run out
  CHECK(was_shielded);
  CHECK(prctl(PR_GET_DUMPABLE) == 1);
  CHECK_FALSE(has_children());
}

TEST_CASE("arguments reach a program as they are") {
  CHECK(output_of({"/usr/bin/printf", {"[%s]", "$HOME; *", ""}}) == "[$HOME; *][]");
}

TEST_CASE("a program inherits no environment, input, folder or descriptor") {
  const auto open_to_children = sys::Fd::adopt(fcntl(STDERR_FILENO, F_DUPFD, 50));
  REQUIRE(open_to_children);
  CHECK(output_of({"/usr/bin/env"}) == "PATH=/usr/sbin:/usr/bin:/sbin:/bin\nLC_ALL=C\n");
  CHECK(output_of(script("cat; pwd")) == "/\n");
  CHECK(output_of({"/bin/ls", {"/proc/self/fd"}}) == "0\n1\n2\n3\n");  // the last is the listing
}

TEST_CASE("a program starts with no signal blocked or ignored, and no privilege") {
  sigset_t term;
  sigset_t before;
  sigemptyset(&term);
  sigaddset(&term, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &term, &before);
  const auto handler = std::signal(SIGPIPE, SIG_IGN);
  const std::string status = output_of({"/bin/cat", {"/proc/self/status"}});
  std::signal(SIGPIPE, handler);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);

  for (const char* field : {"SigBlk", "CapPrm", "CapEff", "CapInh", "CapAmb"}) {
    CHECK_THAT(status, Contains(fmt::format("{}:\t0000000000000000", field)));
  }
  // Above 31 are the C library's own.
  CHECK(*parse_count(status.substr(status.find("SigIgn:\t") + 16, 8), 16) % (1U << 31) == 0);
  CHECK_THAT(status, Contains("NoNewPrivs:\t1"));
}

TEST_CASE("a program that cannot start or does not exit is an error that names it") {
  CHECK(failure_of({"sh"}) == "sh: a program is named by its absolute path");
  CHECK(failure_of({"/no/such"}) == "/no/such: no such file or directory");
  CHECK(failure_of({"/etc/passwd"}) == "/etc/passwd: permission denied");
  CHECK(failure_of(script("kill -KILL $$")) == "/bin/sh: died of signal 9");
  CHECK(failure_of({"/usr/bin/yes"}) == "/usr/bin/yes: printed more than 1048576 bytes");
  CHECK_FALSE(has_children());
}

TEST_CASE("a root that is not there is told from a program that is not") {
  CHECK(failure_of({.program = "/bin/sh", .root = "/no/such"}) ==
        "/bin/sh in /no/such: programs.root: no such file or directory");
}

TEST_CASE("a program that overruns is asked to end, then killed with what it started") {
  const test::Tree tree;
  const std::string stubborn = fmt::format(
      "cd {}; exec >&- 2>&-; (trap '' TERM; exec sleep 100) & echo $! >pid; "
      "trap ': >asked' TERM; wait; wait",
      tree.root());
  CHECK(failure_of(script(stubborn, 1s)) == "/bin/sh: did not end in 1s and was killed");
  CHECK(sys::read_file(tree.path("asked"), 100));
  CHECK(ends(*sys::read_file(tree.path("pid"), 100)));
  CHECK_FALSE(has_children());
}

TEST_CASE("a process that a program leaves behind is not waited for, and does not stay") {
  CHECK(ends(output_of(script("sleep 100 & echo $!"))));
}

}  // namespace fabricscope::test::subprocess_test
