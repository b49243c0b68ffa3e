#include "sys/subprocess.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <mutex>
#include <thread>

#include "sys/capabilities.hpp"
#include "sys/fd.hpp"

namespace fabricscope::sys {
namespace {

using SteadyClock = std::chrono::steady_clock;

constexpr const char* kEnvironment[] = {"PATH=/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL=C", nullptr};

// A vendor's tool may hold a semaphore in the adapter, which only it can release.
constexpr Duration kTimeToCleanUp = 1s;

// The child's descriptors: the standard three, and one that carries errno if it cannot start.
using Streams = std::array<int, 4>;
constexpr int kFailureStream = 3;

// From here to become(), this is a child in its parent's memory: system calls only.

bool keep_only(Streams streams) {
  // Any of them may have a number that another is about to get.
  for (int& stream : streams) stream = fcntl(stream, F_DUPFD_CLOEXEC, kFailureStream + 1);
  for (int number = 0; number <= kFailureStream; ++number) {
    if (dup3(streams[number], number, number == kFailureStream ? O_CLOEXEC : 0) < 0) return false;
  }
  if (close_range(kFailureStream + 1, ~0U, 0) == 0) return true;
  rlimit limit{};  // before Linux 5.9
  if (getrlimit(RLIMIT_NOFILE, &limit) < 0) return false;
  for (rlim_t number = kFailureStream + 1; number < limit.rlim_cur; ++number) {
    close(static_cast<int>(number));
  }
  return true;
}

void restore_signals() {
  for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
}

// Inlined, it would write to the parent's frame.
[[noreturn, gnu::noinline]] void become(const Command& command, const char* const* argv,
                                        Streams streams, pid_t parent) {
  int failure_stream = streams[kFailureStream];
  if (setsid() >= 0 && keep_only(streams)) {
    failure_stream = kFailureStream;
    restore_signals();
    // Its parent sleeps until execve(), which a hung mount can hold up.
    alarm(static_cast<unsigned>((command.timeout + kTimeToCleanUp) / 1s) + 2);
    if ((command.root.empty() || chroot(command.root.c_str()) == 0) &&
        bequeath_capabilities(command.capabilities) && chdir("/") == 0 &&
        prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 && getppid() == parent) {
      execve(argv[0], const_cast<char* const*>(argv), const_cast<char* const*>(kEnvironment));
    }
  }
  const int code = errno;
  [[maybe_unused]] const ssize_t written = write(failure_stream, &code, sizeof code);
  _exit(127);
}

// A child that has given up its capabilities could be traced by any process of our user, and for a
// moment it has our memory. Memory that is not dumpable cannot be.
class Untraceable {
 public:
  Untraceable() {
    const std::lock_guard lock(mutex);
    if (holders++ > 0) return;
    was_dumpable = prctl(PR_GET_DUMPABLE) == 1;
    if (was_dumpable) prctl(PR_SET_DUMPABLE, 0L);
  }
  Untraceable(const Untraceable&) = delete;
  Untraceable& operator=(const Untraceable&) = delete;
  ~Untraceable() {
    const std::lock_guard lock(mutex);
    if (--holders == 0 && was_dumpable) prctl(PR_SET_DUMPABLE, 1L);
  }

 private:
  static inline std::mutex mutex;
  static inline int holders = 0;
  static inline bool was_dumpable = false;
};

// fork() would make each page that any thread writes to afterwards fault once more, and
// posix_spawn can neither drop capabilities nor tie the child's life to ours.
Result<pid_t> spawn(const Command& command, const char* const* argv, const Streams& streams) {
  // Were it ignored, as whoever started us may have left it, the kernel would discard the status.
  std::signal(SIGCHLD, SIG_DFL);
  const Untraceable untraceable;
  // No handler of ours may run in the child.
  sigset_t all;
  sigset_t usual;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &usual);
  const pid_t parent = getpid();
  const pid_t pid = vfork();  // NOLINT(bugprone-unsafe-functions): an alarm bounds our wait
  if (pid == 0) become(command, argv, streams, parent);
  const int code = errno;
  pthread_sigmask(SIG_SETMASK, &usual, nullptr);
  if (pid < 0) return system_failure(code);
  return pid;
}

struct Pipe {
  static Result<Pipe> open() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) < 0) return system_failure(errno);
    return Pipe{*Fd::adopt(ends[0]), *Fd::adopt(ends[1])};
  }

  Fd reader;
  Fd writer;
};

// The owner of a process and its group. Until it is reaped, its number cannot go to another.
class Child {
 public:
  explicit Child(pid_t pid) : pid_(pid) {}
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  ~Child() {
    if (!ending()) send(SIGTERM);
    const Instant deadline = SteadyClock::now() + kTimeToCleanUp;
    while (!ending() && SteadyClock::now() < deadline) std::this_thread::sleep_for(5ms);
    send(SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
  }

  // How it ended, once it has.
  std::optional<siginfo_t> ending() const {
    siginfo_t info{};
    waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT);
    return info.si_pid == pid_ ? std::optional(info) : std::nullopt;
  }

 private:
  // A child that could not start may have no group.
  void send(int signal) const {
    if (kill(-pid_, signal) < 0) kill(pid_, signal);
  }

  pid_t pid_;
};

// Reads the child's output, errors and failure to start until it ends. The pipes' closing cannot
// tell that: the program may close them early, or leave them to a process that stays.
Result<Exit> attend(const Command& command, const Child& child, const std::array<Pipe, 3>& pipes,
                    Instant deadline) {
  if (SteadyClock::now() >= deadline) {
    return failure(Cause::timeout, "did not start in {:g}s and was killed",
                   seconds(command.timeout));
  }
  std::array<std::string, 3> texts;
  auto& [output, errors, start_failure] = texts;
  std::array<pollfd, 3> waiting{};
  std::ranges::transform(pipes, waiting.begin(),
                         [](const Pipe& pipe) { return pollfd{pipe.reader.get(), POLLIN, 0}; });

  std::optional<siginfo_t> ending;
  for (int ready = 1; ready != 0 || !ending;) {
    ending = child.ending();
    if (!ending && SteadyClock::now() >= deadline) {
      return failure(Cause::timeout, "did not end in {:g}s and was killed",
                     seconds(command.timeout));
    }
    const bool has_closed = std::ranges::all_of(waiting, [](pollfd pipe) { return pipe.fd < 0; });
    ready = poll(waiting.data(), waiting.size(), ending ? 0 : has_closed ? 20 : 200);
    for (size_t stream = 0; ready > 0 && stream < waiting.size(); ++stream) {
      if (waiting[stream].revents == 0) continue;
      std::array<char, 16384> buffer;
      const ssize_t size =
          TEMP_FAILURE_RETRY(read(waiting[stream].fd, buffer.data(), buffer.size()));
      if (size < 0) return system_failure(errno);
      if (size == 0) waiting[stream].fd = -1;
      texts[stream].append(buffer.data(), static_cast<size_t>(size));
    }
    if (output.size() + errors.size() > command.max_output_bytes) {
      return failure(Cause::limit, "printed more than {} bytes", command.max_output_bytes);
    }
  }

  if (int code = 0; start_failure.copy(reinterpret_cast<char*>(&code), sizeof code) > 0) {
    return system_failure(code);
  }
  if (ending->si_code != CLD_EXITED) {
    return failure(Cause::failed, "died of signal {}", ending->si_status);
  }
  return Exit{ending->si_status, std::move(output), std::move(errors)};
}

// The child can only send errno, and a missing root must not read as a missing program.
Result<void> check_way_into(const std::string& root) {
  if (const auto folder = Fd::adopt(open(root.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
      !folder) {
    return failure(Cause::failed, "{}: {}", kProgramRoot.key, folder.error().message);
  }
  if (has_capability(CAP_SYS_CHROOT)) return {};
  return failure(Cause::denied, "{} needs CAP_SYS_CHROOT", kProgramRoot.key);
}

Result<Exit> start_and_attend(const Command& command) {
  TRY(check_program_path(command.program));
  if (!command.root.empty()) TRY(check_way_into(command.root));
  std::vector<const char*> argv = {command.program.c_str()};
  for (const std::string& argument : command.arguments) argv.push_back(argument.c_str());
  argv.push_back(nullptr);

  // A pipe with no writer reads as empty, and needs no /dev/null.
  const Fd input = TRY(Pipe::open()).reader;
  std::array<Pipe, 3> pipes;
  for (Pipe& pipe : pipes) pipe = TRY(Pipe::open());
  const Streams streams = {input.get(), pipes[0].writer.get(), pipes[1].writer.get(),
                           pipes[2].writer.get()};

  const Instant deadline = SteadyClock::now() + command.timeout;
  const Child child(TRY(spawn(command, argv.data(), streams)));
  for (Pipe& pipe : pipes) pipe.writer = {};
  return attend(command, child, pipes, deadline);
}

}  // namespace

Result<Exit> run(const Command& command) {
  return start_and_attend(command).within(
      command.root.empty() ? command.program
                           : fmt::format("{} in {}", command.program, command.root));
}

Result<void> check_program_path(std::string_view path) {
  if (path.starts_with('/')) return {};
  return failure(Cause::malformed, "a program is named by its absolute path");
}

Result<void> check_program_root(std::string_view path) {
  if (path.empty() || path.starts_with('/')) return {};
  return failure(Cause::malformed, "a root is named by its absolute path");
}

}  // namespace fabricscope::sys
