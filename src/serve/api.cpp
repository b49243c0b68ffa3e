#include "serve/api.hpp"

#include <nlohmann/json.hpp>

namespace fabricscope::serve {
namespace {

using Json = nlohmann::ordered_json;

struct ToJson {
  Json operator()(std::monostate /*nothing*/) const { return {}; }
  Json operator()(std::string_view text) const { return text.empty() ? Json() : Json(text); }
  Json operator()(auto number) const { return number; }
};

std::string dump(const Json& json) {
  return json.dump(-1, ' ', true, Json::error_handler_t::replace);
}

Json describe(const SourceState& source) {
  Json problems = Json::array();
  if (source.reason) problems.push_back(source.reason->message);
  if (source.batch) {
    for (const Error& problem : source.batch->problems()) problems.push_back(problem.message);
  }
  return {{"source", ToJson()(std::string_view(source.source))},
          {"state", name_of(source.state)},
          {"problems", problems}};
}

// One at a time, since a tree of all would take ten times the memory of their text.
void append_records(const Batch& batch, std::string& out) {
  for (const Record* record : batch.records<Record>()) {
    Json object = Json::object();
    for (const auto& [name, value] : record->fields()) {
      object[std::string(name)] = std::visit(ToJson(), value);
    }
    out.append(out.empty() ? "\n" : ",\n").append(dump(object));
  }
}

}  // namespace

std::optional<std::string> render_records(const Snapshot& snapshot, std::string_view collector) {
  Json sources = Json::array();
  std::string records;
  for (const SourceState& source : snapshot.sources) {
    if (source.collector != collector) continue;
    sources.push_back(describe(source));
    if (source.batch) append_records(*source.batch, records);
  }
  if (sources.empty()) return std::nullopt;
  return fmt::format("{{\"node\":{},\"sources\":{},\"records\":[{}]}}\n", dump(snapshot.node),
                     dump(sources), records);
}

}  // namespace fabricscope::serve
