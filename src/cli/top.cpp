#include <algorithm>
#include <thread>

#include "cli/commands.hpp"
#include "cli/records.hpp"
#include "cli/servers.hpp"
#include "cli/setting_flags.hpp"
#include "cli/table.hpp"
#include "fabricscope/text.hpp"
#include "owners/owner.hpp"
#include "sys/process.hpp"

namespace fabricscope::cli {
namespace {

struct TopFlags {
  ConfigSources config;
  daemon_client::Address daemon;
  uint64_t limit = 30;
  bool watch = false;
  bool json = false;
};

constexpr Duration kRefresh = 2s;

std::string owner_of(const Json& flow) {
  return owners::Owner{.namespace_ = text_in(flow, "namespace"),
                       .pod = text_in(flow, "pod"),
                       .slurm_job = text_in(flow, "slurm_job"),
                       .unit = text_in(flow, "unit"),
                       .command = text_in(flow, "command")}
      .brief();
}

// Against the latest post on the node, so that the two machines' clocks need not agree.
Cell idleness_of(const Json& flow, double latest) {
  if (flow.at("closed")) return {"closed", Tone::faint};
  const double behind = latest - flow.at("last_active_timestamp_seconds").get<double>();
  if (flow.at("messages_per_second") > 0) return "";
  return {behind < 1 ? "idle" : fmt::format("idle, {:.0f}s behind", behind), Tone::warning};
}

std::string flow_table(Json flows, size_t limit) {
  double latest = 0;
  for (const Json& flow : flows) {
    latest = std::max(latest, flow.at("last_active_timestamp_seconds").get<double>());
  }
  std::sort(flows.begin(), flows.end(), [](const Json& left, const Json& right) {
    return std::tie(left.at("bytes_per_second"), left.at("bytes")) >
           std::tie(right.at("bytes_per_second"), right.at("bytes"));
  });

  Table table({"OWNER", ">PID", "DEVICE", ">QP", "TYPE", "PEER", ">PEER QP", "OP", ">b/s", ">MSG/s",
               ">BYTES", ">MSGS", ">SAMPLED", "STATE"});
  for (size_t row = 0; row < shown_of(flows.size(), limit); ++row) {
    const Json& flow = flows[row];
    const auto figure = [&](const char* field, double scale = 1) {
      return (flow.at("estimated") ? "~" : "") + amount(flow.at(field).get<double>(), scale);
    };
    const double coverage = flow.at("coverage");
    table.add({owner_of(flow), text_in(flow, "pid"), text_in(flow, "device"),
               text_in(flow, "queue_pair"), text_in(flow, "transport"), text_in(flow, "peer"),
               text_in(flow, "peer_queue_pair"), text_in(flow, "operation"),
               figure("bytes_per_second", 8), figure("messages_per_second"), figure("bytes"),
               figure("messages"), coverage < 1 ? fmt::format("{:.2g}%", 100 * coverage) : "",
               idleness_of(flow, latest)});
  }
  if (flows.empty()) return "No queue pair has posted.\n";
  return table.render(wants_colour()) + rest_of(flows.size(), limit);
}

Result<std::string> present(const Json& reply, const TopFlags& flags) {
  const std::string state = reply.at("sources").at(0).at("state");
  std::string problems;
  for (const Error& problem : problems_in(reply)) problems += printable(problem.message) + "\n";
  if (state == "off") {
    return failure(Cause::failed, "flows is off; set `collectors: [default, flows]`");
  }
  if (state != "up" && !flags.watch) {
    return failure(Cause::failed, "flows is {}\n{}", printable(state), problems);
  }
  if (flags.json) return printed(reply, flags.watch);
  return flow_table(reply.at("records"), flags.limit) + problems;
}

Result<void> top(const TopFlags& flags) {
  const auto daemon = TRY(find_daemon(flags.daemon, TRY(settings_of(flags.config))));
  const auto read = [&](const Json& reply) { return present(reply, flags).within(daemon.url); };
  while (true) {
    std::string text = TRY(read_records(daemon, "flows", "", "flows", read));
    if (flags.watch && !flags.json) text.insert(0, next_screen());
    TRY(sys::write_to_stdout(text));
    if (!flags.watch) return {};
    std::this_thread::sleep_for(kRefresh);
  }
}

}  // namespace

Command top_command() {
  const auto flags = std::make_shared<TopFlags>();
  const Flags own = Flags{limit_flag(flags->limit)} + watch_flags(flags->watch, flags->json);
  return {"top", "Show a daemon's RDMA flows, down to the queue pair",
          own + config_flags(flags->config) + daemon_flags(flags->daemon),
          [flags] { return top(*flags); }};
}

}  // namespace fabricscope::cli
