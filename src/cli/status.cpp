#include <algorithm>

#include "cli/collection.hpp"
#include "cli/commands.hpp"
#include "cli/setting_flags.hpp"
#include "cli/status_view.hpp"
#include "cli/table.hpp"
#include "collectors/rdma/rdma.hpp"
#include "sys/process.hpp"

namespace fabricscope::cli {
namespace {

struct StatusFlags {
  ConfigSources config;
  bool watch = false;
  bool json = false;
};

// A rate needs two fresh readings of everything, and a person is waiting: the file's pace is the
// daemon's, and only a flag sets this one.
Result<Settings> settings_for_rates(ConfigSources config) {
  config.overrides.insert(config.overrides.begin(), {"", std::string(kInterval.key), "1s"});
  Settings settings = TRY(settings_of(config));
  TRY(settings.set_value(rdma::kVfInterval, settings.get(kInterval)));
  return settings;
}

std::shared_ptr<const Snapshot> await_next_pass(Collection& collection, const Snapshot& before) {
  const auto is_behind = [&](const SourceState& source) {
    const bool is_waited_for = source.state != State::stuck && source.state != State::off;
    return is_waited_for && source.read_at <= before.published;
  };
  do {
    collection.turn();
  } while (std::ranges::any_of(collection.registry().snapshot()->sources, is_behind));
  return collection.registry().snapshot();
}

Result<void> status(const StatusFlags& flags) {
  const Settings settings = TRY(settings_for_rates(flags.config));
  const auto quiet = [](bool, const std::string&) {};  // the reasons are part of what is shown
  Collection collection(TRY(sys::Bell::open()), quiet, kPatience + settings.get(kInterval));
  TRY(collection.configure(settings));

  auto before = collection.await_first_pass();
  do {
    auto after = await_next_pass(collection, *before);
    auto series = diagnose::evidence_of(collection.registry().history(), *after, 0s).observations;
    std::erase_if(series, [](const diagnose::Observation& seen) { return !seen.current; });
    const diagnose::Status now{diagnose::port_statuses(series), diagnose::link_statuses(series),
                               diagnose::neighbor_statuses(series), diagnose::gpu_statuses(series)};
    std::string text = flags.json ? status_json(now, *after, flags.watch)
                                  : status_tables(now, *after, wants_colour());
    if (flags.watch && !flags.json) text.insert(0, next_screen());
    TRY(sys::write_to_stdout(text));
    before = std::move(after);
  } while (flags.watch);
  return {};
}

}  // namespace

Command status_command() {
  const auto flags = std::make_shared<StatusFlags>();
  return {"status", "Show ports with their rates, and collectors",
          watch_flags(flags->watch, flags->json) + collecting_flags(flags->config),
          [flags] { return status(*flags); }};
}

}  // namespace fabricscope::cli
