#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/table.hpp"
#include "clients/daemon.hpp"
#include "fabricscope/text.hpp"
#include "formats/json_parse.hpp"
#include "owners/owner.hpp"
#include "sys/process.hpp"

namespace fabricscope::cli {
namespace {

struct TopFlags {
  daemon_client::Address daemon;
  uint64_t limit = 30;
  bool watch = false;
  bool json = false;
};

constexpr Duration kRefresh = 2s;

std::string cell_of(const Json& record, const char* field) {
  const Json& value = record.at(field);
  return value.is_string() ? value.get<std::string>() : value.is_null() ? "" : value.dump();
}

std::string owner_of(const Json& flow) {
  return owners::Owner{.namespace_ = cell_of(flow, "namespace"),
                       .pod = cell_of(flow, "pod"),
                       .slurm_job = cell_of(flow, "slurm_job"),
                       .unit = cell_of(flow, "unit"),
                       .command = cell_of(flow, "command")}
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
  const size_t shown = limit == 0 ? flows.size() : std::min(limit, flows.size());

  Table table({"OWNER", ">PID", "DEVICE", ">QP", "TYPE", "PEER", ">PEER QP", "OP", ">b/s", ">MSG/s",
               ">BYTES", ">MSGS", ">SAMPLED", "STATE"});
  for (size_t row = 0; row < shown; ++row) {
    const Json& flow = flows[row];
    const auto figure = [&](const char* field, double scale = 1) {
      return (flow.at("estimated") ? "~" : "") + amount(flow.at(field).get<double>(), scale);
    };
    const double coverage = flow.at("coverage");
    table.add({owner_of(flow), cell_of(flow, "pid"), cell_of(flow, "device"),
               cell_of(flow, "queue_pair"), cell_of(flow, "transport"), cell_of(flow, "peer"),
               cell_of(flow, "peer_queue_pair"), cell_of(flow, "operation"),
               figure("bytes_per_second", 8), figure("messages_per_second"), figure("bytes"),
               figure("messages"), coverage < 1 ? fmt::format("{:.2g}%", 100 * coverage) : "",
               idleness_of(flow, latest)});
  }
  if (flows.empty()) return "No queue pair has posted.\n";
  const size_t rest = flows.size() - shown;
  return table.render(wants_colour()) +
         (rest > 0 ? fmt::format("and {} more; --limit 0 shows all\n", rest) : "");
}

Result<std::string> present(const Json& reply, const TopFlags& flags) {
  const Json& source = reply.at("sources").at(0);
  const std::string state = source.at("state");
  std::string problems;
  for (const Json& problem : source.at("problems")) {
    problems += fmt::format("flows: {}\n", printable(problem.get<std::string>()));
  }
  if (state == "off") {
    return failure(Cause::failed, "flows is off; set `collectors: [default, flows]`");
  }
  if (state != "up" && !flags.watch) {
    return failure(Cause::failed, "flows is {}\n{}", printable(state), problems);
  }
  if (flags.json) return printed(reply, flags.watch);
  return flow_table(reply.at("records"), flags.limit) + problems;
}

Result<std::string> look(const TopFlags& flags) {
  const std::string reply = TRY(daemon_client::fetch_records(flags.daemon, "flows"));
  try {
    return present(parse_json<Json>(reply), flags).within(flags.daemon.url);
  } catch (const Json::exception&) {
    return failure(Cause::failed, "{}: the reply is not a list of flows", flags.daemon.url);
  }
}

Result<void> top(const TopFlags& flags) {
  std::signal(SIGPIPE, SIG_IGN);
  const bool redraws = flags.watch && !flags.json && isatty(STDOUT_FILENO) == 1;
  while (true) {
    std::string text = TRY(look(flags));
    if (flags.watch && !flags.json) text.insert(0, redraws ? "\x1B[H\x1B[2J" : "\n");
    TRY(sys::write_to_stdout(text));
    if (!flags.watch) return {};
    std::this_thread::sleep_for(kRefresh);
  }
}

}  // namespace

Command top_command() {
  const auto flags = std::make_shared<TopFlags>();
  const Flags own{
      {"--limit", &flags->limit, "N", "Rows to show (default 30); 0 for all"},
      {"--watch", &flags->watch, "", "Go on until interrupted"},
      {"--json", &flags->json, "", "Print all as JSON; with --watch, one object a line"},
  };
  return {"top", "Show a daemon's RDMA flows, down to the queue pair",
          daemon_flags(flags->daemon) + own, [flags] { return top(*flags); }};
}

}  // namespace fabricscope::cli
