#include "topology/readings.hpp"

#include <algorithm>
#include <cmath>

#include "clients/owner_queries.hpp"
#include "fabricscope/text.hpp"

namespace fabricscope::topology {
namespace {

struct Question {
  std::string_view name;
  std::string_view labels;  // those that are kept, beside `node`
  std::string_view series;  // {0} stands for the matchers, {1} for users without queue pairs
};

constexpr std::string_view kStatuses = "statuses";

constexpr Question kQuestions[] = {
    {kStatuses, "status", "fabric_check_status{{{0}}} == 1"},
    {"findings", "check, severity, scope, device, port, netdev, gpu",
     "fabric_check_finding{{{0}}}"},
    // A command in brackets is a part of the kernel, and nobody's job.
    {"owners", "device, namespace, pod, container, workload, slurm_job, unit, command",
     R"(fabric_owner_queue_pairs{{command!~"\\[.*\\]",{0}}} > 0 or fabric_rdma_owner_info{{{0}}} )"
     "or {1}"},
    // A node may have a thousand virtual functions, and few of them matter.
    {"functions", "device, parent",
     R"(fabric_rdma_device_info{{parent!="",{0}}} and on (node, device) )"
     R"((fabric_owner_queue_pairs{{command!~"\\[.*\\]",{0}}} or fabric_rdma_owner_info{{{0}}} )"
     R"(or fabric_owner_contexts{{{0}}} or fabric_check_finding{{{0}}}))"},
    {"ports", "device, port, netdev",
     R"(fabric_rdma_port_info{{{0}}} unless on (node, device) )"
     R"(fabric_rdma_device_info{{parent!="",{0}}})"},
    {"speeds", "device, port",
     R"(fabric_rdma_port_speed_bytes_per_second{{{0}}} unless on (node, device) )"
     R"(fabric_rdma_device_info{{parent!="",{0}}})"},
    {"neighbors", "device, port, netdev, switch, switch_port",
     R"(fabric_neighbor_info{{network=~"scale-out|storage",{0}}})"},
    {"modules", "device, port, netdev, vendor, part_number, serial", "fabric_optics_info{{{0}}}"},
    {"margins", "device, port, netdev", "fabric_optics_receive_margin_decibels{{{0}}}"},
};

Result<Answer> ask(const prometheus_client::Server& server, const Question& question,
                   std::string_view matchers, WallTime at) {
  Answer answer{question.name, split(question.labels, ',')};
  const std::string others = prometheus_client::users_without_queue_pairs(
      fmt::format("fabric_owner_contexts{{{}}}", matchers),
      fmt::format("fabric_owner_queue_pairs{{{}}}", matchers));
  // `min by` makes one series of those from a pair of Prometheus servers.
  const std::string query =
      fmt::format("min by (node, {}) ({})", question.labels,
                  fmt::format(fmt::runtime(question.series), matchers, others));
  TRY(prometheus_client::for_each_sample(server, query, at, [&](const auto& sample) {
    Answer::Row row{std::string(sample.label("node")), sample.value};
    if (row.node.empty() || !std::isfinite(row.value)) return;
    for (const std::string_view label : answer.labels) row.labels.emplace_back(sample.label(label));
    answer.rows.push_back(std::move(row));
  }));
  // The server's order changes from one query to the next.
  std::ranges::sort(answer.rows, {},
                    [](const auto& row) { return std::tie(row.node, row.labels); });
  return answer;
}

}  // namespace

bool Readings::has_verdicts() const {
  return std::ranges::any_of(
      answers, [](const Answer& it) { return it.name == kStatuses && !it.rows.empty(); });
}

Result<Readings> take_readings(const prometheus_client::Server& server, std::string_view matchers,
                               WallTime at) {
  Readings readings{at};
  for (const Question& question : kQuestions) {
    readings.answers.push_back(TRY(ask(server, question, matchers, at)));
  }
  return readings;
}

}  // namespace fabricscope::topology
