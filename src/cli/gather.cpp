#include "cli/gather.hpp"

#include <algorithm>
#include <thread>

#include "cli/observe.hpp"
#include "cli/servers.hpp"
#include "cli/setting_flags.hpp"
#include "collectors/catalog.hpp"
#include "diagnose/checks/verdict_json.hpp"
#include "inventory/inventory.hpp"
#include "inventory/state_dir.hpp"

namespace fabricscope::cli {
namespace {

using diagnose::Evidence;

// Somebody is waiting, and this is long enough for a rate.
constexpr Duration kWindowAlone = 5s;
// For a daemon that has just started: at the usual interval, time to find a source stuck.
constexpr Duration kLongestWait = 20s;

// A daemon's history would not be of what these flags choose.
bool chooses_what_to_read(const Override& flag) {
  return flag.key == kSysfs.key || flag.key == kCollectors.key || flag.key == kIncludeDevices.key ||
         flag.key == kExcludeDevices.key;
}

// A reply that cannot be read is the daemon's fault, and no mistake of the user's.
template <class T>
Result<T> said_by(const daemon_client::Address& daemon, Result<T> read) {
  if (read) return read;
  return failure(Cause::failed, "{}: {}", daemon.url, read.error().message);
}

Result<std::string> fetch(const daemon_client::Address& daemon, std::string_view route,
                          Duration window) {
  const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(window).count();
  return daemon_client::fetch_records(daemon, route, fmt::format("window={}ms", milliseconds));
}

Result<Evidence> await_evidence(const daemon_client::Address& daemon, Duration window) {
  const Instant deadline = std::chrono::steady_clock::now() + kLongestWait;
  while (true) {
    const std::string text = TRY(fetch(daemon, "evidence", window));
    Evidence evidence = TRY(said_by(daemon, diagnose::evidence_from_json(text)));
    if (evidence.settled || std::chrono::steady_clock::now() >= deadline) return evidence;
    std::this_thread::sleep_for(200ms);
  }
}

Result<void> ask(const daemon_client::Address& daemon, Duration window, WithHistory with_history,
                 Gathered& gathered) {
  gathered.evidence = TRY(await_evidence(daemon, window));
  gathered.daemon = daemon.url;
  if (with_history == WithHistory::no) return {};
  const std::string text = TRY(fetch(daemon, "history", diagnose::kLongestWindow));
  gathered.history = TRY(said_by(daemon, diagnose::recording_from_json(text)));
  return {};
}

}  // namespace

Flags gather_flags(GatherFlags& given) {
  const auto set_window = [&given](const std::string& text) -> Result<void> {
    given.window = TRY(diagnose::parse_window(text));
    return {};
  };
  const Flags own{
      {"--window", set_window, "DURATION",
       "The time to look at (default: a daemon's last 60s, or else the next 5s)"},
      {"--no-daemon", &given.no_daemon, "", "Collect here, even if a daemon runs; as with --sysfs"},
  };
  return collecting_flags(given.config) + own + daemon_flags(given.daemon);
}

Result<Gathered> gather(const GatherFlags& given, WithHistory with_history) {
  const bool is_named = !given.daemon.url.empty();
  if (is_named && given.no_daemon) {
    return failure(Cause::malformed, "choose --url or --no-daemon");
  }
  Gathered gathered{.settings = TRY(settings_of(given.config))};

  const bool goes_alone =
      given.no_daemon || std::ranges::any_of(given.config.overrides, chooses_what_to_read);
  if (is_named || !goes_alone) {
    const auto daemon = TRY(find_daemon(given.daemon, gathered.settings));
    const Result<void> asked =
        ask(daemon, given.window.value_or(diagnose::kUsualWindow), with_history, gathered);
    if (asked) return gathered;
    const Error& error = asked.error();
    if (is_named) return error;
    if (error.code != ECONNREFUSED) {
      return Error{error.cause, error.message + "; --no-daemon does without it"};
    }
  }

  const Duration window = given.window.value_or(kWindowAlone);
  const auto collection = TRY(observe(gathered.settings, given.config.overrides, window));
  const History& history = collection->registry().history();
  const auto snapshot = collection->registry().snapshot();
  // From the very first pass, however long the last one took.
  gathered.evidence = diagnose::evidence_of(history, *snapshot, 2 * diagnose::kLongestWindow);
  gathered.evidence.window = std::min(gathered.evidence.window, window);
  gathered.daemon.clear();
  if (with_history == WithHistory::yes) {
    gathered.history = diagnose::recording_of(history, *snapshot, 2 * diagnose::kLongestWindow);
  }
  return gathered;
}

Result<diagnose::Verdict> verdict_of_daemon(const GatherFlags& given) {
  const auto& flags = given.config.overrides;
  const auto own = std::ranges::find_if(flags, [](const Override& flag) {
    return chooses_what_to_read(flag) || flag.key == kStateDir.key ||
           flag.key.starts_with("checks.");
  });
  if (given.no_daemon || given.window || own != flags.end()) {
    return failure(Cause::malformed,
                   "choose --daemon-verdict or {}: the daemon judges by its own settings",
                   given.no_daemon ? "--no-daemon"
                   : given.window  ? "--window"
                                   : own->flag);
  }
  const auto daemon = TRY(find_daemon(given.daemon, TRY(settings_of(given.config))));
  const std::string text = TRY(daemon_client::fetch_records(daemon, "checks"));
  return said_by(daemon, diagnose::verdict_from_json(text));
}

}  // namespace fabricscope::cli
