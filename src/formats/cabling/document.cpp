// YAML and JSON: a list of links, Slurm's topology.yaml, and what Topograph's engines write.
#include <algorithm>

#include "fabricscope/text.hpp"
#include "formats/cabling/readers.hpp"
#include "formats/cabling/rows.hpp"
#include "formats/cabling/slurm.hpp"
#include "formats/cabling/yaml_tree.hpp"

namespace fabricscope::cabling {
namespace {

using Kind = Value::Kind;
using Items = std::vector<const Value*>;

// From the leaf up. Topograph has had both.
constexpr std::array<std::string_view, 3> kNodeLabels[] = {
    {"fabric.topograph.run/tier-0", "fabric.topograph.run/tier-1", "fabric.topograph.run/tier-2"},
    {"network.topology.nvidia.com/leaf", "network.topology.nvidia.com/spine",
     "network.topology.nvidia.com/core"},
};

// A host list, or a YAML list of them.
std::string list_text(const Value& value) {
  std::string text = value.text;
  for (const Value& item : value.items) text += (text.empty() ? "" : ",") + item.text;
  return text;
}

Result<Cabling> read_links(const Items& links) {
  std::vector<Row> rows;
  std::vector<std::string_view> keys;
  std::vector<std::optional<Field>> fields;
  for (const Value* link : links) {
    if (link->kind != Kind::map) {
      return fault(link->line, "expected a link such as {{host: gpu1, switch: leaf1}}");
    }
    if (!std::ranges::equal(keys, link->items, {}, {}, &Value::key)) {
      keys.clear();
      for (const Value& item : link->items) keys.push_back(item.key);
      fields = fields_of(keys);
      if (std::ranges::count(fields, kSwitch) == 0) {
        return fault(link->line, "a link needs the key `switch`, and `host` or `peer_switch`");
      }
    }
    Row& row = rows.emplace_back(Row{link->line});
    for (size_t index = 0; index < keys.size(); ++index) {
      const Value& item = link->items[index];
      const std::optional<Field> field = fields[index];
      if (!field) continue;
      if (!item.items.empty()) {
        return fault(item.line, "{} takes text, such as gpu[1-4]", shown(item.key));
      }
      if (!row.fields[*field].empty()) {
        return fault(item.line, "{} says again what another key has", shown(item.key));
      }
      row.fields[*field] = item.text;
    }
  }
  return cabling_of(rows);
}

// Hosts, each with the switches above it.
class Chains {
 public:
  Result<void> add(size_t line, std::string_view host, const std::vector<std::string_view>& above) {
    if (host.empty()) return fault(line, "the host has no name; is the file cut off?");
    if (above.empty()) return {};
    Cabling& cabling = built_.cabling;
    uint32_t below = switch_at(0, above[0]);
    const size_t known = cabling.hosts.size();
    if (built_.host(host) < known) return fault(line, "{} comes twice", shown(host));
    cabling.host_links.push_back({below, static_cast<uint32_t>(known)});
    for (size_t tier = 1; tier < above.size(); ++tier) {
      const uint32_t upper = switch_at(tier, above[tier]);
      cabling.switch_links.push_back({below, upper});
      cabling.switches[std::exchange(below, upper)].is_surveyed = true;
      cabling.switches[upper].is_surveyed = true;
    }
    return {};
  }

  Cabling finish() && { return std::move(built_.cabling); }

 private:
  // Two tiers may use one name.
  uint32_t switch_at(size_t tier, std::string_view name) {
    const bool is_another_tiers = tiers_.try_emplace(lower_case(name), tier).first->second != tier;
    return built_.a_switch(name, is_another_tiers ? fmt::format("{}@{}", name, tier) : "");
  }

  Builder built_;
  ByText<size_t> tiers_;
};

Result<Cabling> read_instances(const Value& instances) {
  Chains chains;
  for (const Value& instance : instances.items) {
    std::vector<std::string_view> above;
    for (const Value& layer : instance["network_layers"].items) {
      if (layer.text.empty()) return fault(layer.line, "a network layer has no name");
      above.push_back(layer.text);
    }
    TRY(chains.add(instance.line, instance["id"].text, above));
  }
  return std::move(chains).finish();
}

Result<Cabling> read_nodes(const Items& nodes) {
  Chains chains;
  for (const Value* node : nodes) {
    const Value& metadata = (*node)["metadata"];
    std::vector<std::string_view> above;
    for (const auto& keys : kNodeLabels) {
      if (!above.empty()) break;
      for (const std::string_view key : keys) {
        const std::string& name = metadata["labels"][key].text;
        if (!name.empty()) above.push_back(name);
      }
    }
    TRY(chains.add(node->line, metadata["name"].text, above));
  }
  Cabling cabling = std::move(chains).finish();
  if (!cabling.hosts.empty()) return cabling;
  return fault(nodes[0]->line, "no Node has the label {} or {}", kNodeLabels[0][0],
               kNodeLabels[1][0]);
}

// Partitions may each have a topology. Trees say more than blocks; within a kind, the cluster's
// default comes first, and the others add the nodes that it lacks.
Result<Cabling> read_slurm_yaml(Items topologies) {
  const bool has_tree =
      std::ranges::any_of(topologies, [](const Value* each) { return bool((*each)["tree"]); });
  const auto is_default = [](const Value* each) {
    return lower_case((*each)["cluster_default"].text) == "true";
  };
  const auto usual = std::ranges::find_if(topologies, is_default);
  if (usual != topologies.end()) std::rotate(topologies.begin(), usual, usual + 1);

  Builder all;
  for (const Value* each : topologies) {
    const Value& body = (*each)[has_tree ? "tree" : "block"];
    if (!body) continue;
    SlurmTopology topology{.block_sizes = list_text(body["block_sizes"]),
                           .block_sizes_line = body["block_sizes"].line};
    for (const Value& item : body[has_tree ? "switches" : "blocks"].items) {
      (has_tree ? topology.switches : topology.blocks)
          .push_back({item.line, item[has_tree ? "switch" : "block"].text, list_text(item["nodes"]),
                      list_text(item["children"])});
    }
    const Cabling one = TRY(cabling_of(topology));
    // Switches of one name are one switch, but every topology has its "block1".
    const auto place = [&](uint32_t at) {
      const auto& [name, id, is_surveyed] = one.switches[at];
      const uint32_t index =
          all.a_switch(name, has_tree ? "" : fmt::format("{}/{}", (*each)["topology"].text, name));
      all.cabling.switches[index].is_surveyed = is_surveyed;
      return index;
    };
    const size_t known = all.cabling.hosts.size();
    for (const Link& link : one.host_links) {
      const uint32_t host = all.host(one.hosts[link.peer]);
      if (host >= known) all.cabling.host_links.push_back({place(link.at), host});
    }
    for (const Link& link : one.switch_links) {
      all.cabling.switch_links.push_back({place(link.at), place(link.peer)});
    }
  }
  if (!all.cabling.hosts.empty()) return std::move(all.cabling);
  return fault(topologies[0]->line, "no topology has a tree or blocks with nodes");
}

Result<Cabling> read_documents(const Value& documents, bool may_be_config_map);

// Slinky's, with one of Slurm's files inside.
Result<Cabling> read_config_map(const Value& map) {
  if (const Value& file = map["data"]["topology.yaml"]) {
    const auto documents = parse_yaml(file.text);
    return (documents ? read_documents(*documents, false) : documents.error()).within(file.key);
  }
  const Value& file = map["data"]["topology.conf"];
  if (!file) return fault(map.line, "the ConfigMap has no topology.conf or topology.yaml");
  const std::string text = file.text + '\n';
  return read_slurm(lines_of(text)).within(file.key);
}

Result<Cabling> read_documents(const Value& documents, bool may_be_config_map) {
  Items items;
  for (const Value& document : documents.items) {
    if (document["instances"]) return read_instances(document["instances"]);
    const Value* list = &document;
    for (const std::string_view key : {"links", "items"}) {
      if (document[key]) list = &document[key];
    }
    if (list->kind == Kind::map) items.push_back(list);
    if (list->kind != Kind::list) continue;
    for (const Value& item : list->items) items.push_back(&item);
  }
  if (items.empty()) return fault(1, "there is no list of links, topologies, instances or Nodes");
  const Value& first = *items[0];
  if (first["topology"]) return read_slurm_yaml(items);
  if (first["kind"].text == "ConfigMap" && may_be_config_map) return read_config_map(first);
  if (first["metadata"]) return read_nodes(items);
  if (items.size() > 1 ||
      std::ranges::none_of(first.items, [](const Value& item) { return !item.items.empty(); })) {
    return read_links(items);
  }
  return fault(first.line, "expected `links`, `instances`, or a list of topologies or Nodes");
}

}  // namespace

bool is_document(Lines lines) {
  const auto first = std::ranges::find_if_not(lines, &Line::is_blank_or_comment);
  if (first == lines.end()) return false;
  const std::string_view text = trim(first->text);
  return text.find_first_of("{[-%") == 0 || text.ends_with(':') || text.find(": ") != text.npos;
}

Result<Cabling> read_document(const std::string& text) {
  return read_documents(TRY(parse_yaml(text)), true);
}

}  // namespace fabricscope::cabling
