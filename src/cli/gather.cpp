#include "cli/gather.hpp"

#include <unistd.h>

#include <algorithm>
#include <thread>

#include "cli/observe.hpp"
#include "collectors/catalog.hpp"
#include "diagnose/checks/verdict_json.hpp"
#include "inventory/inventory.hpp"
#include "serve/options.hpp"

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

// The daemon of this node, where its configuration says that it listens.
Result<daemon_client::Address> own_daemon(const GatherFlags& given, const Settings& settings) {
  auto [host, port] = TRY(sys::parse_endpoint(settings.get(serve::kListen)));
  if (host.empty() || host == "0.0.0.0") host = "127.0.0.1";
  if (host == "::") host = "::1";
  if (host.find(':') != host.npos) host = fmt::format("[{}]", host);
  const bool is_tls = !settings.get(serve::kCertificateFile).empty();
  daemon_client::Address daemon{fmt::format("{}://{}:{}", is_tls ? "https" : "http", host, port),
                                given.daemon.credentials};
  // A user who may not read the daemon's token can still do without a daemon.
  const std::string token_file = settings.get(serve::kTokenFile);
  if (daemon.credentials.token_file.empty() && access(token_file.c_str(), R_OK) == 0) {
    daemon.credentials.token_file = token_file;
  }
  return daemon;
}

Result<std::string> fetch(const daemon_client::Address& daemon, std::string_view route,
                          Duration window) {
  const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(window).count();
  return daemon_client::fetch_records(daemon, route, fmt::format("window={}ms", milliseconds));
}

Result<Evidence> await_evidence(const daemon_client::Address& daemon, Duration window) {
  const Instant deadline = std::chrono::steady_clock::now() + kLongestWait;
  while (true) {
    Evidence evidence = TRY(
        diagnose::evidence_from_json(TRY(fetch(daemon, "evidence", window))).within(daemon.url));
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
  gathered.history = TRY(diagnose::recording_from_json(text).within(daemon.url));
  return {};
}

}  // namespace

Flags gather_flags(GatherFlags& given) {
  const auto set_window = [&given](const std::string& text) -> Result<void> {
    given.window = TRY(diagnose::parse_window(text));
    return {};
  };
  const auto set_url = [&given](const std::string& text) -> Result<void> {
    TRY(http::parse_url(text));
    given.daemon.url = text;
    return {};
  };
  const Flags own{
      {"--window", set_window, "DURATION",
       "The time to look at (default: a daemon's last 60s, or else the next 5s)"},
      {"--no-daemon", &given.no_daemon, "", "Collect here, even if a daemon runs"},
      {"--url", set_url, "URL", "The daemon (default: this node's, if it runs; none with --sysfs)"},
  };
  return setting_flags(given.config) + own + credential_flags(given.daemon.credentials);
}

Result<Settings> gather_settings(const GatherFlags& given) {
  return load_settings({config_path(given.config.path), given.config.overrides});
}

Result<Gathered> gather(const GatherFlags& given, WithHistory with_history) {
  const bool is_named = !given.daemon.url.empty();
  if (is_named && given.no_daemon) {
    return failure(Cause::malformed, "--url names a daemon, and --no-daemon wants none");
  }
  Gathered gathered{.settings = TRY(gather_settings(given))};

  const bool goes_alone =
      given.no_daemon || std::ranges::any_of(given.config.overrides, chooses_what_to_read);
  if (is_named || !goes_alone) {
    const auto daemon = is_named ? given.daemon : TRY(own_daemon(given, gathered.settings));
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
    return chooses_what_to_read(flag) || std::string_view(flag.key).starts_with("checks.");
  });
  if (given.no_daemon || given.window || own != flags.end()) {
    return failure(Cause::malformed, "{} has no effect on the daemon's verdict",
                   given.no_daemon ? "--no-daemon"
                   : given.window  ? "--window"
                                   : own->key);
  }
  const auto daemon = !given.daemon.url.empty()
                          ? given.daemon
                          : TRY(own_daemon(given, TRY(gather_settings(given))));
  const std::string text = TRY(daemon_client::fetch_records(daemon, "checks"));
  return diagnose::verdict_from_json(text).within(daemon.url);
}

}  // namespace fabricscope::cli
