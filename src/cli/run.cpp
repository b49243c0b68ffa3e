#include <csignal>

#include "cli/collection.hpp"
#include "cli/commands.hpp"
#include "cli/configured.hpp"
#include "cli/privileges.hpp"
#include "cli/table.hpp"
#include "core/metrics.hpp"
#include "core/version.hpp"
#include "diagnose/peaks.hpp"
#include "fabricscope/text.hpp"
#include "serve/routes.hpp"
#include "serve/server.hpp"
#include "sys/log.hpp"
#include "sys/process.hpp"
#include "sys/program_pages.hpp"
#include "sys/systemd.hpp"

namespace fabricscope::cli {
namespace {

constexpr const Metric& kReloads = own::metric("fabric_config_reloads_total");
constexpr const Metric& kReloadWorked = own::metric("fabric_config_last_reload_successful");

// Whatever keeps a file from being used, a restart would not cure it.
class Daemon {
  using Severity = sys::Severity;

 public:
  Daemon(ConfigSources config, sys::Bell delivered)
      : config_(std::move(config)), collection_(std::move(delivered), log_announcement) {
    collection_.offer_checks();
    telemetry_.count(kReloads, "success", 0);
    telemetry_.count(kReloads, "failure", 0);
    telemetry_.set(kReloadWorked, 1);
  }

  Result<void> start() {
    auto [settings, credentials] = TRY(load_configuration(config_));
    started_with_ = std::move(settings);
    if (!config_.path.empty()) sys::log(Severity::info, "settings from " + config_.path);
    privileges_ = Privileges::give_up_unused(started_with_, config_.path);
    std::vector<sys::Fd> spares = serve::Server::reserve_spares();
    // The parsers of flags and settings are done. Later, this would undo `flows`' probe on itself.
    sys::release_program_pages();
    TRY(collection_.configure(started_with_));
    server_ =
        TRY(serve::Server::start(started_with_, std::move(credentials),
                                 serve::routes(collection_.registry(), peaks_, telemetry_, {}),
                                 telemetry_, {}, std::move(spares)));
    const size_t devices = collection_.inventory().devices.size();
    sys::log(Severity::info, fmt::format("version {}, {}, serving {}/metrics", kVersion,
                                         count_of(devices, "RDMA device"), server_->url()));
    return {};
  }

  void serve_until_stopped(const sys::Signals& signals) {
    // A stuck adapter must hold up neither the unit's start nor the watchdog.
    sys::notify_systemd("READY=1");
    while (true) {
      const bool was_woken = collection_.turn(signals.descriptor());
      peaks_.follow(*collection_.registry().snapshot(),
                    collection_.settings().get(diagnose::kPeakWindow));
      server_->cut_overdue();
      reassure_watchdog();
      // One turn for many sources costs little more than for one, and their passes drift apart.
      if (was_woken) {
        sys::wait_for_any({signals.descriptor()},
                          std::min<Duration>(collection_.settings().get(kInterval) / 10, 500ms));
      }
      const std::optional<int> signal = signals.take();
      if (signal == SIGHUP) {
        reload();
      } else if (signal) {
        sys::notify_systemd("STOPPING=1");
        return;
      }
    }
  }

 private:
  void reassure_watchdog() {
    const Instant now = collection_.registry().snapshot()->published;
    if (now - reassured_ < 500ms) return;
    sys::notify_systemd("WATCHDOG=1");
    reassured_ = now;
  }

  void reload() {
    const Result<void> reloaded = apply_config();
    telemetry_.count(kReloads, reloaded ? "success" : "failure");
    telemetry_.set(kReloadWorked, reloaded ? 1 : 0);
    if (reloaded) {
      sys::log(Severity::info, "reloaded the configuration");
      return;
    }
    const Error error = privileges_.explain(reloaded.error());
    for (const auto line : split(error.message, '\n')) sys::log(Severity::error, line);
    sys::log(Severity::error, "not reloaded; the old settings stay");
  }

  Result<void> apply_config() {
    auto [settings, credentials] = TRY(load_configuration(config_));
    TRY(collection_.configure(settings));
    server_->use(std::move(credentials));
    privileges_.warn_of_losses(settings, config_.path);
    for (const Option* option : all_options()) {
      if (option->rule.needs_restart &&
          settings.value_of(*option) != started_with_.value_of(*option)) {
        sys::log(Severity::warning, fmt::format("{}: takes effect at the next start", option->key));
      }
    }
    return {};
  }

  const ConfigSources config_;
  Settings started_with_;
  Privileges privileges_;
  Instant reassured_;
  Telemetry telemetry_;
  diagnose::Peaks peaks_;
  Collection collection_;
  // Last, so that it goes first: a thread stuck in the kernel keeps the process alive, and a
  // successor needs the port.
  std::unique_ptr<serve::Server> server_;
};

Result<void> run(const ConfigSources& config) {
  sys::tune_allocator();
  const sys::Signals signals = TRY(sys::Signals::watch({SIGHUP, SIGINT, SIGTERM}));
  Daemon daemon(config, TRY(sys::Bell::open()));
  TRY(daemon.start());
  daemon.serve_until_stopped(signals);
  return {};
}

}  // namespace

Command run_command() {
  return configured_command("run", "Serve this node's metrics", Listens::yes, {}, run);
}

}  // namespace fabricscope::cli
