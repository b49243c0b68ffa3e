#include "clients/kubernetes_node.hpp"

#include <algorithm>
#include <cmath>
#include <ctime>

#include "formats/json_parse.hpp"

namespace fabricscope::kubernetes {
namespace {

using Json = nlohmann::json;

constexpr size_t kMaxNodeBytes = 4 << 20;  // etcd takes no object over 1.5 MiB
constexpr Duration kLongestRetryAfter = 10min;

struct Remedy {
  int status;
  Duration first_wait;
  bool is_passing;
  std::string_view cure;
};

// What a person must mend is tried less often than what mends itself.
constexpr Remedy kRemedies[] = {
    {0, 2s, false, ""},  // no answer, or none that could be read
    {401, 2s, false, "the token has expired or is not this cluster's; it is read anew each time"},
    {403, 20s, false,
     "the service account needs `get` and `patch` on nodes, for a condition also `patch` on "
     "nodes/status, and admission policies must allow it"},
    {404, 10s, false, "the Node has not registered yet, or --node-name is not its name"},
    {409, 200ms, true, "someone changed the Node meanwhile"},
    {422, 20s, false, "an admission policy must allow this Node and these keys"},
    {429, 2s, true, "the API server is overloaded"},
};
constexpr Remedy kServerFault{500, 2s, true, "the API server is not well"};
constexpr Remedy kOtherRefusal{400, 20s, false, ""};

const Remedy& remedy_for(const Refusal& refusal) {
  const auto* found = std::ranges::find(kRemedies, refusal.status, &Remedy::status);
  if (found != std::end(kRemedies)) return *found;
  return refusal.status / 100 == 5 ? kServerFault : kOtherRefusal;
}

Result<Node> parse_node(const std::string& reply) {
  try {
    const Json node = parse_json<Json>(reply);
    const Json& metadata = node.at("metadata");
    return Node{metadata.at("resourceVersion"), metadata.value("labels", Entries()),
                metadata.value("annotations", Entries())};
  } catch (const Json::exception&) {
    return failure(Cause::failed, "the reply is not a Node");
  }
}

// Most of a Node is its images and its managed fields, of which no tree is made.
Result<std::optional<Condition>> parse_condition(const std::string& reply, std::string_view type) {
  const auto is_needed = [](int depth, Json::parse_event_t event, const Json& key) {
    return event != Json::parse_event_t::key || depth > 2 || key == "status" || key == "conditions";
  };
  try {
    const Json node = try_parse_json<Json>(reply, is_needed);
    for (const Json& entry : node.at("status").value("conditions", Json::array())) {
      if (entry.at("type") != std::string(type)) continue;
      return std::optional(
          Condition{entry.at("status"), entry.value("reason", ""), entry.value("message", "")});
    }
    return std::optional<Condition>();
  } catch (const Json::exception&) {
    return failure(Cause::failed, "the reply is not a Node");
  }
}

std::string timestamp() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%FT%TZ", gmtime_r(&now, &parts))};
}

void put(const NodePatch::Changes& changes, const char* kind, Json& metadata) {
  for (const auto& [key, value] : changes) metadata[kind][key] = value ? Json(*value) : Json();
}

void carry_out(const NodePatch::Changes& changes, Entries& entries) {
  for (const auto& [key, value] : changes) {
    entries.erase(key);
    if (value) entries.emplace(key, *value);
  }
}

NodePatch::Changes not_in(const Entries& entries, NodePatch::Changes changes) {
  std::erase_if(changes, [&](const auto& change) {
    const auto found = entries.find(change.first);
    return found == entries.end() ? !change.second : found->second == change.second;
  });
  return changes;
}

}  // namespace

bool is_subdomain(std::string_view text) {
  const auto is_plain = [](char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'); };
  char before = '.';
  for (const char c : text) {
    if (!is_plain(c) && (c == '.' ? !is_plain(before) : c != '-' || before == '.')) return false;
    before = c;
  }
  return is_plain(before) && text.size() <= 253;
}

bool is_label_key(std::string_view text) {
  if (const size_t slash = text.find('/'); slash != text.npos) {
    if (!is_subdomain(text.substr(0, slash))) return false;
    text.remove_prefix(slash + 1);
  }
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0; };
  const auto is_allowed = [&](char c) { return is_plain(c) || c == '-' || c == '_' || c == '.'; };
  return !text.empty() && text.size() <= 63 && is_plain(text.front()) && is_plain(text.back()) &&
         std::ranges::all_of(text, is_allowed);
}

void NodePatch::add(const NodePatch& other) {
  for (const auto& [key, value] : other.labels) labels[key] = value;
  for (const auto& [key, value] : other.annotations) annotations[key] = value;
}

void NodePatch::apply_to(Node& node) const {
  carry_out(labels, node.labels);
  carry_out(annotations, node.annotations);
}

NodePatch NodePatch::missing_from(const Node& node) const {
  return {not_in(node.labels, labels), not_in(node.annotations, annotations)};
}

Result<Node> NodeClient::read(From from) {
  return send({.path = from == From::cache ? "?resourceVersion=0" : ""}, "reading");
}

Result<Node> NodeClient::patch(const Node& seen, const NodePatch& changes) {
  Json metadata = {{"resourceVersion", seen.version}};
  put(changes.labels, "labels", metadata);
  put(changes.annotations, "annotations", metadata);
  Node node = TRY(send({.path = "?fieldManager=fabricscope",
                        .method = "PATCH",
                        .content_type = "application/merge-patch+json",
                        .body = Json{{"metadata", metadata}}.dump()},
                       "patching"));
  if (changes.missing_from(node).empty()) return node;
  return failure(Cause::denied, "patching Node {}: the change was undone; look for a webhook",
                 name_);
}

Result<std::optional<Condition>> NodeClient::read_condition(std::string_view type) {
  const Result<std::string> reply =
      client_.fetch({.path = "/api/v1/nodes/" + escape(name_) + "?resourceVersion=0",
                     .max_bytes = kMaxNodeBytes});
  auto condition = reply ? parse_condition(*reply, type) : reply.error();
  if (condition) return condition;
  return explain(condition.error(), "reading the condition of");
}

Result<void> NodeClient::set_condition(std::string_view type, const Condition& condition,
                                       bool is_transition) {
  Json entry = {{"type", std::string(type)},
                {"status", condition.status},
                {"reason", condition.reason},
                {"message", condition.message},
                {"lastHeartbeatTime", timestamp()}};
  if (is_transition) entry["lastTransitionTime"] = entry["lastHeartbeatTime"];
  return patch_condition(entry.dump());
}

Result<void> NodeClient::remove_condition(std::string_view type) {
  return patch_condition(Json{{"type", std::string(type)}, {"$patch", "delete"}}.dump());
}

// A strategic merge matches conditions by their type. A plain one would replace the whole list.
Result<void> NodeClient::patch_condition(const std::string& entry) {
  TRY(send({.path = "/status?fieldManager=fabricscope",
            .method = "PATCH",
            .content_type = "application/strategic-merge-patch+json",
            .body = R"({"status":{"conditions":[)" + entry + "]}}"},
           "patching the condition of"));
  return {};
}

// Without its status, which lists every image on it, a Node is a fraction of the size.
Result<Node> NodeClient::send(Request request, std::string_view doing) {
  request.path.insert(0, "/api/v1/nodes/" + escape(name_));
  request.accept = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
  request.max_bytes = kMaxNodeBytes;
  const Result<std::string> reply = client_.fetch(request);
  Result<Node> node = reply ? parse_node(*reply) : reply.error();
  if (node) return node;
  return explain(node.error(), doing);
}

Error NodeClient::explain(const Error& error, std::string_view doing) const {
  const std::string_view cure = error.code == ECONNREFUSED
                                    ? "the API server is down, or out of this node's reach"
                                    : remedy_for(last_refusal()).cure;
  return failure(Cause::failed, "{} Node {}: {}{}{}", doing, name_, error.message,
                 cure.empty() ? "" : "; ", cure);
}

Duration retry_wait(const Refusal& refusal, int failures, Duration longest, double chance) {
  const double doubled = std::ldexp(seconds(remedy_for(refusal).first_wait), failures - 1);
  const auto spread = std::min(doubled, seconds(longest)) * (1 + chance) / 2 * 1s;
  return std::min(refusal.retry_after, kLongestRetryAfter) + std::chrono::round<Duration>(spread);
}

bool is_passing(const Refusal& refusal) {
  return remedy_for(refusal).is_passing;
}

}  // namespace fabricscope::kubernetes
