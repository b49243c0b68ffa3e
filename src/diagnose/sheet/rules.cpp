// The ports that a sheet has and the node has too: their links, neighbours and speeds.
#include <fmt/format.h>

#include <algorithm>

#include "diagnose/sheet/comparison.hpp"
#include "diagnose/sheet/values.hpp"

namespace fabricscope::diagnose::sheet {
namespace {

constexpr std::pair<std::string_view, std::string_view> kCuresForSilence[] = {
    {"", "It takes the neighbors collector; `fabricscope status` says why that is not up."},
    {"waiting",
     "A switch speaks about every 30 s: ask a running daemon, run lldpd, or use --window 65s."},
    {"not_listening",
     "Run as root or ask a running daemon; `fabricscope status` says what is in the way."},
    {"queries_off", "Set neighbors.infiniband: true."},
    {"not_sent", "Turn LLDP on at the switch's port."},
};

}  // namespace

void Comparison::run() {
  if (sockets_.empty() && node_.has_no_device() && report_all_missing()) return;
  std::vector<const Row*> rows;
  rows.reserve(sheet_.rows.size());
  for (const Row& row : sheet_.rows) rows.push_back(&row);
  bindings_ = bind_rows(rows, sockets_);
  for (const Binding& binding : bindings_) {
    switch (binding.outcome) {
      case Binding::Outcome::found: compare(*binding.row, *binding.socket); break;
      case Binding::Outcome::absent: report_absent(*binding.row); break;
      default: report_.add(ambiguity_of(binding));
    }
  }
  for (Finding& finding : explain_strays(strays_, sheet_.rows, sheet_.others)) {
    report_.add(std::move(finding));
  }
  for (const Socket& socket : sockets_) {
    if (is_listed(socket) || node_.port_at(socket.place)->is_virtual()) continue;
    report_.omit({"sheet", socket.place, "the sheet has no row for it"});
  }
}

bool Comparison::is_listed(const Socket& socket) const {
  return std::ranges::count(bindings_, &socket, &Binding::socket) > 0;
}

// Where the sheet says what is right, neither siblings nor a general setting do.
void Comparison::overrule(std::string_view check, const Place& place) {
  std::erase_if(report_.findings, [&](const Finding& finding) {
    const LinkView* link = node_.link_at(finding.place);
    return finding.check == check && finding.place.device == place.device &&
           (finding.place.port.empty() || (link != nullptr && link->place == place));
  });
}

void Comparison::cannot_tell(const Row& row, const Place& place, std::string_view noun,
                             std::string_view expected, std::string_view cause,
                             std::string_view next) {
  report_.add(
      {"sheet_unverified", Severity::unknown, place,
       fmt::format("The {} should be {} (line {}), but {}", noun, expected, row.line, cause),
       std::string(next)});
}

void Comparison::compare(const Row& row, const Socket& socket) {
  const LinkView& link = *node_.link_at(socket.place);
  report_.cables.emplace_back(socket.place, planned_cable(row));
  compare_firmware(row, socket.place);
  // A state that could not be read is reported as that.
  if (node_.port_at(socket.place)->find("fabric_rdma_port_state") == nullptr &&
      link.find("fabric_link_up") == nullptr) {
    return cannot_tell(row, socket.place, "link", "up", "its state was not read",
                       "See `fabricscope status`.");
  }
  if (!link.is_up) return report_down(row, link);
  compare_neighbor(row, socket, link);
  compare_speed(row, socket.place);
  compare_module(row, link);
}

void Comparison::report_down(const Row& row, const LinkView& link) {
  const PortView& port = *node_.port_at(link.place);
  std::erase(report_.spare_ports, port.place);
  std::erase_if(report_.not_checked, [&](const Omission& one) {
    return one.check == "link_down" && one.place == link.place;
  });
  std::erase_if(report_.findings, [](const Finding& one) { return one.check == "no_devices"; });
  const bool is_known = std::ranges::any_of(report_.findings, [&](const Finding& finding) {
    return finding.check == "link_down" &&
           (finding.place == link.place || finding.place == port.place);
  });
  if (is_known) return;
  const std::string_view reason = link.label("fabric_link_down_reason_info", "reason");
  report_.add({"link_down", row.is_management ? Severity::warning : Severity::critical, link.place,
               fmt::format("The link is down{}{}, and line {} of the sheet has a cable here",
                           reason.empty() ? "" : ": ", reason, row.line),
               "See that the cable is seated at both ends, and that both ports are enabled."});
}

void Comparison::compare_neighbor(const Row& row, const Socket& socket, const LinkView& link) {
  if (!row.far.is_named() || socket.hears(row.far)) return;
  if (!socket.heard.empty()) return strays_.push_back({&row, {}, socket.place, socket.heard[0]});
  const std::string_view cause = link.label("fabric_neighbor_silent", "cause");
  const auto* const cure =
      std::ranges::find(kCuresForSilence, cause, [](auto pair) { return pair.first; });
  cannot_tell(row, socket.place, "neighbour", title_of(row.far),
              cause.empty() ? "nothing listens for it" : fmt::format("none is heard ({})", cause),
              cure != std::end(kCuresForSilence)
                  ? cure->second
                  : "`fabricscope status` says why the port hears nothing.");
}

void Comparison::compare_speed(const Row& row, const Place& place) {
  const std::optional<double> expected = gigabits_of(row.speed);
  if (!expected) return;
  const std::optional<double> found = gigabits_at(place, node_);
  if (!found) {
    return cannot_tell(row, place, "speed", row.speed, "the driver gives none",
                       "Ask ethtool, or empty that cell.");
  }
  overrule("link_speed", place);
  overrule("odd_speed", place);
  if (is_same_speed(*found, *expected)) return overrule("link_width", place);
  const bool is_slow = *found < *expected;
  report_.add({"link_speed", is_slow ? Severity::critical : Severity::warning, place,
               fmt::format("The link runs at {:g} Gb/s, and line {} of the sheet has {:g} Gb/s",
                           *found, row.line, *expected),
               is_slow ? "Compare the speed that both ends are set to with what the module "
                         "supports; then reseat the cable."
                       : "Correct the sheet, or the speed that both ends are set to."});
}

}  // namespace fabricscope::diagnose::sheet

namespace fabricscope::diagnose {

void sheet_rules(const NodeView& node, const Expectations& expected, Report& report) {
  if (!expected.sheet_problem.empty()) {
    report.add({"sheet_unclear",
                Severity::unknown,
                {},
                "The cabling sheet cannot be used: " + expected.sheet_problem,
                "Correct the file. Until then no cable is compared with it."});
  }
  if (!expected.sheet) return;
  const sheet::Sheet& sheet = *expected.sheet;
  if (!sheet.ignored.empty()) {
    report.omit(
        {"sheet", {}, fmt::format("not read from the sheet: {}", fmt::join(sheet.ignored, ", "))});
  }
  if (!sheet.rows.empty()) return sheet::Comparison(expected, node, report).run();
  report.add({"sheet_unclear",
              Severity::unknown,
              {},
              fmt::format("The sheet has no row for {}{}{}", node.evidence.node,
                          sheet.like_node.empty() ? "" : ", but has ", sheet.like_node),
              "Add this node's rows, or give its name in the sheet with --node-name."});
}

}  // namespace fabricscope::diagnose
