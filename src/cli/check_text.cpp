#include "cli/check_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "cli/table.hpp"
#include "diagnose/checks/table.hpp"
#include "diagnose/checks/words.hpp"
#include "fabricscope/text.hpp"

namespace fabricscope::cli {
namespace {

using diagnose::Finding;
using diagnose::Severity;
using diagnose::Verdict;

constexpr size_t kLongestLine = 200;
constexpr size_t kMostPlaces = 4;

struct Look {
  const char* word;
  const char* heading;
  Tone tone;
};

const Look& look_of(Severity severity) {
  static constexpr Look kLooks[] = {{"ok", "OK", Tone::good},
                                    {"could not tell", "COULD NOT TELL", Tone::warning},
                                    {"warning", "WARNING", Tone::warning},
                                    {"critical", "CRITICAL", Tone::bad}};
  return kLooks[static_cast<size_t>(severity)];
}

std::string far_end(const Finding& finding) {
  return std::string(trim(finding.cable.switch_name + ' ' + finding.cable.switch_port));
}

std::string cable_text(const Finding& finding) {
  std::vector<std::string> parts;
  if (const std::string end = far_end(finding); !end.empty()) parts.push_back("to " + end);
  if (!finding.cable.label.empty()) parts.push_back("labelled " + finding.cable.label);
  if (!finding.cable.module_serial.empty()) {
    parts.push_back("module serial " + finding.cable.module_serial);
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string title_of(const Finding& finding) {
  const std::string place(trim(finding.node + ' ' + name_of(finding.place)));
  return printable(place.empty() ? finding.check : finding.check + " on " + place);
}

std::string heading(Severity severity, bool colour) {
  const Look& look = look_of(severity);
  return colour ? painted(look.heading, look.tone) : look.heading;
}

// A line for each reason, however many checks and ports share it.
std::string omissions_text(const Verdict& verdict) {
  struct Sharers {
    std::vector<std::string> checks;
    std::vector<std::string> places;
  };
  const auto add = [](std::vector<std::string>& names, const std::string& name) {
    if (!name.empty() && std::ranges::count(names, name) == 0) names.push_back(name);
  };
  std::map<std::string, Sharers> by_reason;
  for (const diagnose::Omission& omission : verdict.not_checked) {
    Sharers& sharers = by_reason[omission.reason];
    // The reason for a whole group names its collector.
    if (diagnose::find_check(omission.check) != nullptr) add(sharers.checks, omission.check);
    add(sharers.places, name_of(omission.place));
  }
  std::string text = "\nNot checked:\n";
  for (auto& [reason, sharers] : by_reason) {
    auto& [checks, names] = sharers;
    if (names.size() > kMostPlaces) {
      names[kMostPlaces - 1] = fmt::format("{} more", names.size() - kMostPlaces + 1);
      names.resize(kMostPlaces);
    }
    const std::string where = names.empty() ? "" : fmt::format(" [{}]", fmt::join(names, ", "));
    text += fmt::format("  {}{}{}\n", fmt::join(checks, ", "), checks.empty() ? "" : ": ",
                        printable(reason + where));
  }
  return text;
}

std::string tally(size_t findings) {
  return findings == 0 ? "no findings" : count_of(findings, "finding");
}

// A verdict on a whole fabric has no node and no window.
std::string window_text(const Verdict& verdict) {
  return verdict.node.empty() ? "" : " over " + diagnose::duration_text(verdict.window);
}

}  // namespace

std::string finding_text(const Finding& finding, bool colour, std::string_view peer) {
  std::string text = fmt::format("{} {}\n", heading(finding.severity, colour), title_of(finding));
  text += field("peer", peer);
  text += field("what", finding.evidence);
  for (const std::string& symptom : finding.symptoms) text += field("also", symptom);
  text += field("cable", cable_text(finding));
  text += field("hurts", fmt::format("{}", fmt::join(finding.owners, ", ")));
  return text + field("next", finding.next);
}

std::string status_text(std::string_view node, Severity status, size_t findings, bool colour) {
  return fmt::format("{}: {}, {}", node.empty() ? "The fabric" : printable(node),
                     heading(status, colour), tally(findings));
}

std::string verdict_text(const Verdict& verdict, bool verbose, bool colour) {
  std::string text = status_text(verdict.node, verdict.status, verdict.findings.size(), colour) +
                     window_text(verdict) + "\n";
  for (const Finding& finding : verdict.findings) (text += '\n') += finding_text(finding, colour);
  if (verdict.not_checked.empty()) return text;
  if (verbose || verdict.node.empty()) return text + omissions_text(verdict);
  return text + "\nNot everything could be checked here; --verbose says what, and why.\n";
}

std::string verdict_line(const Verdict& verdict, const Finding* chosen) {
  if (verdict.findings.empty()) return fmt::format("ok: {}{}\n", tally(0), window_text(verdict));
  const Finding& finding = chosen != nullptr ? *chosen : verdict.findings.front();
  const std::string end = far_end(finding);
  const size_t others = verdict.findings.size() - 1;
  const std::string more = others > 0 ? fmt::format(" (+{} more)", others) : "";
  std::string line =
      printable(fmt::format("{}: {}{}: {}", look_of(finding.severity).word, title_of(finding),
                            end.empty() ? "" : " to " + end, finding.evidence));
  if (line.size() + more.size() > kLongestLine) {
    size_t kept = kLongestLine - more.size() - 3;
    while ((line[kept] & 0xC0) == 0x80) --kept;  // not within a character
    line = line.substr(0, kept) + "...";
  }
  return line + more + "\n";
}

}  // namespace fabricscope::cli
