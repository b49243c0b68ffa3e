#include "diagnose/snapshot/diff.hpp"

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/input.hpp"
#include "cli/json.hpp"
#include "cli/table.hpp"
#include "diagnose/checks/words.hpp"
#include "fabricscope/text.hpp"
#include "sys/process.hpp"

namespace fabricscope::cli {
namespace {

using namespace diagnose;

constexpr size_t kRowsPerKind = 8;

struct DiffFlags {
  Input first;
  Input second;
  bool all = false;
  bool json = false;
};

std::string elapsed_text(Duration span) {
  if (span < 2min) return duration_text(span);
  if (span < 2h) return fmt::format("{:.0f} min", seconds(span) / 60);
  return span < 48h ? fmt::format("{:.1f} h", seconds(span) / 3600)
                    : fmt::format("{:.1f} days", seconds(span) / 86400);
}

Tone tone_of(ChangeKind kind) {
  if (kind == ChangeKind::resolved) return Tone::good;
  if (kind <= ChangeKind::errors) return Tone::warning;
  return kind >= ChangeKind::traffic ? Tone::faint : Tone::plain;
}

std::string heading(const Difference& difference) {
  std::string text;
  for (const SavedSnapshot* side : {difference.before, difference.after}) {
    const SnapshotHead& head = side->head;
    text += printable(fmt::format("{}  {}  {}  run {:.8}  {}{}", text.empty() ? "from" : "to  ",
                                  head.node, utc_text(head.taken), head.run_id,
                                  name_of(side->verdict.status),
                                  head.note.empty() ? "" : fmt::format(R"(  "{}")", head.note)));
    text += '\n';
  }
  if (difference.elapsed) text += fmt::format("over  {}\n", elapsed_text(*difference.elapsed));
  for (const Caveat& caveat : difference.caveats) text += "note  " + printable(caveat.text) + "\n";
  return text;
}

std::string as_text(const Difference& difference, bool all) {
  Table table({"KIND", "WHERE", "CHANGE"});
  for (auto first = difference.changes.begin(); first != difference.changes.end();) {
    const ChangeKind kind = first->kind;
    const auto end = std::find_if(first, difference.changes.end(),
                                  [&](const Change& change) { return change.kind != kind; });
    const Cell name(std::string(name_of(kind)), tone_of(kind));
    const size_t most = all ? SIZE_MAX : kind == ChangeKind::counter ? 0 : kRowsPerKind;
    for (size_t shown = 0; first != end && shown < most; ++first, ++shown) {
      table.add({name, name_of(first->place), first->text});
    }
    if (first == end) continue;
    table.add({name, "", {fmt::format("{} more; --all shows them", end - first), Tone::faint}});
    first = end;
  }
  return heading(difference) + "\n" +
         (difference.changes.empty() ? "no change\n" : table.render(wants_colour()));
}

Json describe(const Value& value) {
  return std::visit([](auto number) { return Json(number); }, value.number);
}

Json describe(const Change::Side& side) {
  if (const auto* value = std::get_if<Value>(&side)) return describe(*value);
  return std::holds_alternative<std::string>(side) ? Json(std::get<std::string>(side)) : Json();
}

Json describe(const SavedSnapshot& it) {
  return {{"run_id", it.head.run_id},      {"sha256", it.sha256},
          {"node", it.head.node},          {"timestamp_seconds", it.head.timestamp_seconds()},
          {"note", or_null(it.head.note)}, {"status", name_of(it.verdict.status)}};
}

Json describe(const Change& change) {
  Json labels = Json::object();
  for (const auto& [name, value] : change.labels) labels[name] = value;
  return {{"kind", name_of(change.kind)},
          {"device", or_null(change.place.device)},
          {"port", or_null(change.place.port)},
          {"netdev", or_null(change.place.netdev)},
          {"subject", change.subject},
          {"labels", std::move(labels)},
          {"before", describe(change.before)},
          {"after", describe(change.after)},
          {"rise", change.rise ? describe(*change.rise) : Json()},
          {"per_second", or_null(change.per_second)},
          {"text", change.text}};
}

std::string as_json(const Difference& difference) {
  Json json{{"before", describe(*difference.before)},
            {"after", describe(*difference.after)},
            {"elapsed_seconds", difference.elapsed ? Json(seconds(*difference.elapsed)) : Json()},
            {"caveats", Json::array()},
            {"changes", Json::array()}};
  for (const auto& [kind, text] : difference.caveats) {
    json["caveats"].push_back({{"kind", kind}, {"text", text}});
  }
  for (const Change& change : difference.changes) json["changes"].push_back(describe(change));
  return printed(json);
}

Result<void> diff(const DiffFlags& flags) {
  const SavedSnapshot first = TRY(read_snapshot(flags.first.path()));
  const SavedSnapshot second = TRY(read_snapshot(flags.second.path()));
  const Difference difference = difference_of(first, second);
  return sys::write_to_stdout(flags.json ? as_json(difference) : as_text(difference, flags.all));
}

}  // namespace

Command diff_command() {
  const auto flags = std::make_shared<DiffFlags>();
  return {"diff",
          "Say what changed between two snapshots, and how fast",
          {
              flags->first.operand("A", "The earlier snapshot"),
              flags->second.operand("B", "The later one"),
              {"--all", &flags->all, "", "Show every change, not just the first of each kind"},
              json_flag(flags->json, "every change"),
          },
          [flags] { return diff(*flags); }};
}

}  // namespace fabricscope::cli
