#include "serve/api.hpp"

#include <algorithm>

#include "diagnose/json_shapes.hpp"

namespace fabricscope::serve {
namespace {

using Json = nlohmann::ordered_json;

struct ToJson {
  Json operator()(std::monostate /*nothing*/) const { return {}; }
  Json operator()(std::string_view text) const { return or_null(text); }
  Json operator()(auto number) const { return number; }
};

bool passes(const std::vector<Record::Field>& fields, const Query& query) {
  for (auto wanted = query.begin(); wanted != query.end();) {
    const auto field = std::ranges::find(fields, wanted->first, &Record::Field::name);
    if (field == fields.end()) return false;
    const Json value = std::visit(ToJson(), field->value);
    const std::string text = value.is_string() ? value.get<std::string>() : value.dump();
    const auto next = query.upper_bound(wanted->first);
    if (std::none_of(wanted, next, [&](const auto& one) { return one.second == text; })) {
      return false;
    }
    wanted = next;
  }
  return true;
}

// One at a time, since a tree of all would take ten times the memory of their text.
void append_records(const Batch& batch, const Query& query, std::string& out) {
  for (const Record* record : batch.records<Record>()) {
    const std::vector<Record::Field> fields = record->fields();
    if (fields.empty() || !passes(fields, query)) continue;
    Json object = Json::object();
    for (const auto& [name, value] : fields) {
      object[std::string(name)] = std::visit(ToJson(), value);
    }
    out.append(out.empty() ? "\n" : ",\n").append(dumped(object));
  }
}

}  // namespace

std::optional<std::string> render_records(const Snapshot& snapshot, std::string_view collector,
                                          const Query& query) {
  Json sources = Json::array();
  std::string records;
  for (const SourceState& source : snapshot.sources) {
    const bool also_has_drops = collector == "drops" && source.collector == "sflow";
    if (source.collector != collector && !also_has_drops) continue;
    sources.push_back(diagnose::json_of(diagnose::report_of(source)));
    if (source.batch) append_records(*source.batch, query, records);
  }
  if (sources.empty()) return std::nullopt;
  return fmt::format("{{\"node\":{},\"sources\":{},\"records\":[{}]}}\n", dumped(snapshot.node),
                     dumped(sources), records);
}

}  // namespace fabricscope::serve
