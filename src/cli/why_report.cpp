#include "cli/why_report.hpp"

#include <fmt/format.h>

#include "cli/json.hpp"
#include "cli/table.hpp"
#include "fabricscope/text.hpp"

namespace fabricscope::cli {
namespace {

using namespace diagnose::why;

constexpr size_t kIndent = 13;

std::string line(std::string_view name, std::string_view text) {
  return field(name, text, kIndent);
}

// A query stays on one line, to be pasted.
std::string step_text(const Step& step, bool colour) {
  const std::string query = printable(step.query);
  if (query.empty()) return line(step.step, step.text);
  return fmt::format("{}{:{}}{}\n", line(step.step, step.text), "", kIndent + 2,
                     colour ? painted(query, Tone::faint) : query);
}

Json json_of(const std::vector<Owner>& owners) {
  Json list = Json::array();
  for (const Owner& owner : owners) {
    Json& object = list.emplace_back();
    for (const std::string_view name : split(kOwnerLabels, ','))
      object[std::string(name)] = or_null(label_of(owner.labels, name));
  }
  return list;
}

Json json_of(const Explanation& cause) {
  Json evidence = Json::array();
  for (const Step& step : cause.evidence) evidence.push_back(step.text);
  const Site& site = cause.site;
  return {{"cause", name_of(cause.fault)},
          {"summary", cause.summary},
          {"node", or_null(site.node)},
          {"device", or_null(site.device)},
          {"port", or_null(site.port)},
          {"netdev", or_null(site.netdev)},
          {"switch", or_null(site.switch_name)},
          {"switch_port", or_null(site.switch_port)},
          {"module_serial", or_null(site.module_serial)},
          {"gpu", or_null(site.gpu)},
          {"check", or_null(cause.check)},
          {"culprits", json_of(cause.culprits)},
          {"other_jobs", json_of(cause.other_jobs)},
          {"evidence", evidence},
          {"next", cause.next}};
}

}  // namespace

std::string why_text(const diagnose::why::Report& report, bool colour) {
  std::string verdict(report.cause());
  for (char& letter : verdict) letter = letter == '_' ? ' ' : static_cast<char>(letter - 'a' + 'A');
  const Tone tone = !report.causes.empty() ? Tone::bad
                    : report.is_clean      ? Tone::good
                                           : Tone::warning;
  std::string text = fmt::format("{}: {}, in the {} up to {}\n\n", printable(report.subject),
                                 colour ? painted(verdict, tone) : verdict,
                                 span_text(report.period.length()), time_text(report.period.end));
  for (const Step& step : report.chain) {
    text += (&step == &report.chain.back() ? "\n" : "") + step_text(step, colour);
  }
  for (const Explanation& cause : report.causes) {
    if (&cause != report.causes.data()) {
      text += "\n" + line("also", cause.summary);
      for (const Step& step : cause.evidence) text += step_text(step, colour);
    }
    Names culprits;
    for (const Owner& owner : cause.culprits) culprits.insert(owner.name());
    text += line("culprit", some_of(culprits)) + line("next", cause.next);
  }
  std::string notes;
  for (const std::string& noticed : report.noticed) notes += line("noticed", noticed);
  notes += line("no data", fmt::format("{}", fmt::join(report.no_data, ", ")));
  for (const std::string& warning : report.warnings) notes += line("warning", warning);
  return notes.empty() ? text : text + "\n" + notes;
}

std::string why_json(const diagnose::why::Report& report) {
  Json causes = Json::array();
  for (const Explanation& cause : report.causes) causes.push_back(json_of(cause));
  Json chain = Json::array();
  for (const Step& step : report.chain) {
    chain.push_back({{"step", step.step}, {"text", step.text}, {"query", or_null(step.query)}});
  }
  const Json all{{"subject", report.subject},
                 {"from_timestamp_seconds", report.period.start},
                 {"until_timestamp_seconds", report.period.end},
                 {"cause", report.cause()},
                 {"summary", report.summary},
                 {"causes", causes},
                 {"chain", chain},
                 {"noticed", report.noticed},
                 {"no_data", report.no_data},
                 {"warnings", report.warnings},
                 {"queries", report.queries}};
  return printed(all);
}

}  // namespace fabricscope::cli
