#include <csignal>
#include <set>

#include "cli/commands.hpp"
#include "cli/exit_code.hpp"
#include "cli/probe_report.hpp"
#include "cli/setting_flags.hpp"
#include "cli/table.hpp"
#include "diagnose/run_id.hpp"
#include "sys/events.hpp"
#include "sys/log.hpp"
#include "sys/process.hpp"

namespace fabricscope::cli {
namespace {

using namespace probe;

constexpr uint64_t kMostCount = 10'000;
constexpr double kUsualShareOfCap = 0.8;
constexpr Duration kBetweenLooks = 10s;

struct ProbeFlags {
  ConfigSources config;
  TextList peers;
  bool json = false;
  uint64_t count = Order().count;
  Duration most_p99{};
  bool bandwidth = false;
  uint32_t cap = 0;
  uint32_t least_rate = 0;
  Duration duration{};
  bool respond = false;
};

Result<void> check_flags(const ProbeFlags& flags) {
  const auto mistake = [](std::string text) { return Error{Cause::malformed, std::move(text)}; };
  if (flags.respond && (!flags.peers.empty() || flags.bandwidth)) {
    return mistake("--respond only answers; it takes --allow, and neither peers nor --bandwidth");
  }
  if (flags.count < 1 || flags.count > kMostCount) {
    return mistake(fmt::format("--count: must be from 1 to {}", kMostCount));
  }
  if (flags.bandwidth && (flags.cap == 0 || flags.duration == 0s)) {
    return mistake("--bandwidth needs --rate and --duration, such as --rate 10G --duration 5s");
  }
  if (!flags.bandwidth && !flags.respond && flags.duration != 0s) {
    return mistake("--duration goes with --bandwidth or --respond");
  }
  if (flags.least_rate > flags.cap) return mistake("--min-rate: it is above --rate");
  if (!flags.bandwidth) return {};
  return Settings().set_value(kMaxDuration, flags.duration).within("--duration");
}

Result<diagnose::Severity> ask(const ProbeFlags& flags, const Settings& settings) {
  std::vector<Peer> peers;
  for (const std::string& text : flags.peers) peers.push_back(TRY(Peer::parse(text)));
  Run run{diagnose::new_run_id(),
          node_name_of(settings),
          {random_id(), flags.count, flags.cap, flags.duration}};
  run.rails = TRY(survey(TRY(take_inventory(settings)), settings));
  TRY(conduct(run, peers, settings));
  judge(run, {flags.most_p99 > 0s ? std::optional(flags.most_p99) : std::nullopt,
              flags.least_rate > 0 ? flags.least_rate : kUsualShareOfCap * flags.cap});
  TRY(sys::write_to_stdout(flags.json ? probe_json(run) : probe_text(run, wants_colour())));
  return run.status;
}

// Each rail's state is logged when it changes.
void announce(const Responder& responder, std::set<std::string>& said) {
  std::set<std::string> lines;
  for (const auto& [name, post] : responder.posts()) {
    const std::string line = fmt::format(
        "{}/{}: {}", post.rail.device, post.rail.port,
        post.problem ? post.problem->message : "answering at " + post.rail.address().text());
    lines.insert(line);
    if (said.contains(line)) continue;
    sys::log(post.problem ? sys::Severity::warning : sys::Severity::info, line);
  }
  said = std::move(lines);
}

Result<void> respond(const ProbeFlags& flags, const Settings& settings) {
  if (settings.get(kAllow).empty()) {
    return failure(Cause::missing,
                   "--respond answers only listed peers; give --allow ADDRESS or CIDR");
  }
  const sys::Signals signals = TRY(sys::Signals::watch({SIGINT, SIGTERM}));
  Responder responder(TRY(Waiter::open()));
  std::vector<Rail> rails;
  std::set<std::string> said;
  const auto look = [&]() -> Result<void> {
    rails = TRY(survey(TRY(take_inventory(settings)), settings, rails));
    responder.configure(rails, settings, static_cast<uint16_t>(settings.get(kUdpPort)));
    announce(responder, said);
    return {};
  };
  TRY(look());
  if (std::ranges::none_of(responder.posts(), [](auto& entry) { return !entry.second.problem; })) {
    return failure(Cause::unsupported, "there is no RDMA port to answer on");
  }

  Instant now = Instant::clock::now();
  const Instant end = flags.duration > 0s ? now + flags.duration : Instant::max();
  for (Instant next_look = now + kBetweenLooks; now < end && !signals.take();) {
    sys::wait_for_any({responder.descriptor(), signals.descriptor()},
                      std::min(end, next_look) - now);
    now = Instant::clock::now();
    responder.serve(now);
    if (now < next_look) continue;
    TRY(look());
    next_look = now + kBetweenLooks;
  }
  return sys::write_to_stdout(flags.json ? responder_json(responder)
                                         : responder_text(responder, wants_colour()));
}

Result<diagnose::Severity> run_probe(const ProbeFlags& flags) {
  TRY(check_flags(flags));
  Settings settings = TRY(settings_of(flags.config));
  TRY(settings.set_value(kFollowDevices, false));
  TRY(drop_privileges());
  if (!flags.respond) return ask(flags, settings);
  TRY(respond(flags, settings));
  return diagnose::Severity::ok;
}

Flags own_flags(ProbeFlags& flags) {
  const auto rate = [](uint32_t& target) {
    return [&target](const std::string& text) -> Result<void> {
      target = TRY(parse_rate(text));
      return {};
    };
  };
  const auto to_respond = [&flags](const char* name, const Option& option, const char* value,
                                   const char* help) {
    Flag flag = key_flag(flags.config, name, option.key, value, help);
    flag.needs = "--respond";
    return flag;
  };
  return {
      {"PEER", &flags.peers, "ADDR[@DEVICE]",
       "Peers' rails (default: this node's, against each other)"},
      json_flag(flags.json),
      {"--count", &flags.count, "N",
       fmt::format("Small round trips on each path (default {})", flags.count)},
      key_flag(flags.config, "--paths", kPaths.key, "N", "UDP source ports to try (default 16)"),
      key_flag(flags.config, "--timeout", kTimeout.key, "DURATION",
               "When a ping is lost (default 1s)"),
      {"--max-p99", &flags.most_p99, "DURATION", "The mark for round trips"},
      {"--bandwidth", &flags.bandwidth, "", "Also load the link; it needs --rate and --duration"},
      {.name = "--rate",
       .target = rate(flags.cap),
       .value = "BITS",
       .help = "Never faster, such as 10G",
       .needs = "--bandwidth"},
      {.name = "--min-rate",
       .target = rate(flags.least_rate),
       .value = "BITS",
       .help = "The mark for it (default 80% of --rate)",
       .needs = "--rate"},
      {"--duration", &flags.duration, "DURATION", "How long to load the link, or to respond"},
      {"--respond", &flags.respond, "", "Answer peers' probes instead"},
      to_respond("--allow", kAllow, "CIDR,...", "The peers to answer"),
      to_respond("--max-bandwidth", kMaxBandwidth, "BITS",
                 "Let them run bandwidth tests up to this rate"),
  };
}

}  // namespace

Command probe_command() {
  const auto flags = std::make_shared<ProbeFlags>();
  return {"probe", "Send real RDMA round trips: loss, latency and path MTU. Exits as `check` does",
          own_flags(*flags) + device_flags(flags->config),
          [flags]() -> Result<int> { return exit_code_of(TRY(run_probe(*flags))); },
          could_not_tell};
}

}  // namespace fabricscope::cli
