#include "diagnose/sheet/fabric.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "diagnose/list_text.hpp"
#include "diagnose/natural_order.hpp"
#include "diagnose/sheet/machines.hpp"
#include "diagnose/sheet/strays.hpp"
#include "diagnose/sheet/values.hpp"
#include "formats/cabling/lines.hpp"

namespace fabricscope::diagnose::sheet {
namespace {

using cabling::Cabling;

constexpr size_t kMostFindings = 1000;
constexpr size_t kMostExamples = 5;
constexpr uint32_t kNone = Machines::kNone;

// Why a map cannot tell. However many rows a doubt has, it is one finding.
enum class Doubt { absent, unheard, other_name, no_ports, unsurveyed, unlisted };

struct Wording {
  std::string_view what;
  std::string_view next;
};

constexpr Wording kDoubts[] = {
    {"Machines of the sheet that have no cable in the map",
     "See that they are up, run fabricscope and are scraped under these names; then discover "
     "again."},
    {"Ports of the sheet that hear no switch in the map",
     "Run `fabricscope check --expect` on those nodes, which tells a link that is down from a "
     "silent one."},
    {"Ports that the map has under another name",
     "A map knows a port by one name: its netdev, or on InfiniBand its device. Use that in the "
     "sheet."},
    {"Cables whose ports the map lacks",
     "Make the map with `topology discover`, or from ibnetdiscover."},
    {"Cables between switches that the map does not have",
     "Run fabricscope on one end's switch, or import ibnetdiscover's output."},
    {"Hosts of the map that have no row in the sheet", "Add their rows."},
};

class Survey {
 public:
  Survey(Sheet& sheet, const Cabling& found) : sheet_(sheet), machines_(found) {
    for (const cabling::Oddity& oddity : found.oddities) {
      if (oddity.kind == "silent") silent_.emplace(oddity.node, &oddity);
    }
  }

  Result<Verdict> judge() {
    for (Row& row : sheet_.rows) TRY(turn(row));
    TRY(settle(sheet_.rows));
    std::vector<std::vector<const Row*>> rows_of(machines_.size());
    for (const Row& row : sheet_.rows) {
      const uint32_t at = machines_.find(row.near);
      if (at != kNone) {
        rows_of[at].push_back(&row);
      } else if (!is_management(row)) {
        doubt(Doubt::absent, std::string(row.near.machine));
      }
    }
    for (uint32_t at = 0; at < machines_.size(); ++at) compare(at, rows_of[at]);
    std::ranges::sort(strays_, {}, &Stray::row);  // as the sheet has them
    for (Finding& finding : explain_strays(strays_, sheet_.rows))
      findings_.push_back(std::move(finding));
    return verdict();
  }

 private:
  static bool is_management(const Row& row) {
    return row.is_management || sounds_like_management(row.port());
  }

  // The near end is the host, or the switch that is nearer to the hosts.
  Result<void> turn(Row& row) {
    if (!row.near.is_named()) {
      return cabling::fault(row.line, "has no host; a sheet for a whole fabric needs that column");
    }
    if (!row.far.is_named()) return {};
    const uint32_t near = machines_.find(row.near);
    const uint32_t far = machines_.find(row.far);
    // An end that the map lacks stays where it is written, unless the other is a host.
    const bool is_backward =
        near == kNone || far == kNone
            ? machines_.is_host(far)
            : std::pair(machines_.tier(far), far) < std::pair(machines_.tier(near), near);
    if (is_backward) std::swap(row.near, row.far);
    return {};
  }

  void doubt(Doubt why, std::string name) {
    std::vector<std::string>& names = doubts_[why];
    if (names.empty() || names.back() != name) names.push_back(std::move(name));
  }

  void compare(uint32_t at, std::span<const Row* const> rows) {
    const std::string& name = machines_.name(at);
    if (rows.empty()) {
      if (machines_.is_host(at) && machines_.has_cables(at)) doubt(Doubt::unlisted, name);
      return;
    }
    const std::vector<Socket> sockets = machines_.sockets(at);
    for (const Binding& binding : bind_rows(rows, sockets)) {
      const Row& row = *binding.row;
      if (binding.outcome == Binding::Outcome::absent) {
        if (!is_management(row)) report_absent(row, at, sockets);
      } else if (binding.outcome != Binding::Outcome::found) {
        findings_.emplace_back(ambiguity_of(binding)).node = name;
      } else if (row.far.is_named() && !binding.socket->hears(row.far)) {
        const Heard& heard = binding.socket->heard[0];
        if (heard.port.empty() && is_that_machine(row.far, heard)) {
          doubt(Doubt::no_ports, title_of({name, row.port()}));
        } else {
          strays_.push_back({&row, name, binding.socket->place, heard});
        }
      }
    }
  }

  void report_absent(const Row& row, uint32_t at, std::span<const Socket> sockets) {
    const std::string& name = machines_.name(at);
    const std::string title =
        title_of({name, row.port()}) + (row.port().empty() ? " to " + title_of(row.far) : "");
    const std::string_view silence = silence_at(name, row);
    const auto any = [sockets](auto test) { return std::ranges::any_of(sockets, test); };
    if (silence.ends_with("no_carrier") || silence.ends_with("disabled") ||
        (machines_.is_surveyed(at) && machines_.is_surveyed(machines_.find(row.far)) &&
         !row.port().empty() &&
         !any([](const Socket& socket) { return socket.names[0].empty(); }))) {
      Finding finding{
          "link_down",
          Severity::critical,
          {{}, {}, std::string(row.port())},
          fmt::format("{} should lead to {} ({}), and {}", title, title_of(row.far), source_of(row),
                      silence.empty() ? "neither switch hears the other there" : silence),
          "See that the cable is seated at both ends, and that both ports are enabled.",
          {std::string(row.far.machine), std::string(row.far.port), {}, std::string(row.label)}};
      finding.node = name;
      findings_.push_back(std::move(finding));
    } else if (sockets.empty()) {
      doubt(Doubt::absent, name);
    } else if (any([](const Socket& socket) { return socket.names[0].empty(); })) {
      doubt(Doubt::no_ports, title);
    } else if (!machines_.is_host(at)) {
      doubt(Doubt::unsurveyed, title);
    } else {
      const bool is_renamed =
          row.far.is_named() && any([&](const Socket& socket) { return socket.hears(row.far); });
      doubt(is_renamed ? Doubt::other_name : Doubt::unheard, title);
    }
  }

  std::string_view silence_at(const std::string& node, const Row& row) const {
    const auto [first, last] = silent_.equal_range(node);
    for (auto at = first; at != last; ++at) {
      const std::string key = host_port_key(at->second->port);
      for (const std::string_view name : {row.near.port, row.device}) {
        if (key == host_port_key(name) || key == host_port_key(name) + "/1")
          return at->second->detail;
      }
    }
    return {};
  }

  void add_doubts() {
    for (auto& [why, names] : doubts_) {
      std::ranges::sort(names, NaturalOrder());
      names.erase(std::unique(names.begin(), names.end()), names.end());
      const auto& [what, next] = kDoubts[static_cast<size_t>(why)];
      findings_.push_back({"sheet_unverified",
                           Severity::unknown,
                           {},
                           fmt::format("{}: {}", what, list_text(names, kMostExamples)),
                           std::string(next)});
    }
  }

  Verdict verdict() {
    Verdict verdict;
    size_t left_out = 0;
    const auto take = [&](Severity severity, size_t most) {
      for (Finding& finding : findings_) {
        if (finding.severity != severity) continue;
        verdict.status = std::max(verdict.status, severity);
        if (verdict.findings.size() < most) {
          verdict.findings.push_back(finding);
        } else {
          ++left_out;
        }
      }
    };
    for (const Severity severity : {Severity::critical, Severity::warning, Severity::unknown})
      take(severity, kMostFindings);
    findings_.clear();
    add_doubts();
    take(Severity::unknown, SIZE_MAX);
    verdict.not_checked.push_back({"sheet",
                                   {},
                                   "a map has only the neighbours of scale-out and storage ports, "
                                   "as they were when it was made; "
                                   "speeds, modules and firmware are checked on each node"});
    if (left_out > 0) {
      verdict.not_checked.push_back(
          {"sheet", {}, fmt::format("{} more findings are not listed", left_out)});
    }
    if (!sheet_.ignored.empty()) {
      verdict.not_checked.push_back(
          {"sheet",
           {},
           fmt::format("not read from the sheet: {}", fmt::join(sheet_.ignored, ", "))});
    }
    return verdict;
  }

  Sheet& sheet_;
  Machines machines_;
  std::multimap<std::string, const cabling::Oddity*> silent_;  // by node
  std::vector<Stray> strays_;
  std::vector<Finding> findings_;
  std::map<Doubt, std::vector<std::string>> doubts_;
};

}  // namespace

Result<Verdict> judge_fabric(Sheet sheet, const Cabling& found) {
  return Survey(sheet, found).judge();
}

}  // namespace fabricscope::diagnose::sheet
