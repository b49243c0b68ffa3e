// YAML and JSON: a list of links, Slurm's topology.yaml, and what Topograph's engines write.
#include <algorithm>
#include <memory_resource>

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

std::vector<std::string_view> texts_of(const Value& list, std::string Value::* part) {
  std::vector<std::string_view> texts;
  texts.reserve(list.items.size());
  for (const Value& item : list.items) texts.emplace_back(item.*part);
  return texts;
}

bool has_nesting(const Value& value) {
  return std::ranges::any_of(value.items, [](const Value& item) { return !item.items.empty(); });
}

// Rows that outlive the values that they are made from.
class Links {
 public:
  // A link as a map, or as a pair of names.
  Result<void> add(const Value& link) {
    if (link.kind == Kind::list && link.items.size() == 2) {
      return add_pair(link.line, link.items[0].text, link.items[1].text);
    }
    if (link.kind != Kind::map) {
      return fault(link.line, "expected a link such as {{host: gpu1, switch: leaf1}}");
    }
    if (!std::ranges::equal(keys_, link.items, {}, {}, &Value::key)) {
      const auto keys = texts_of(link, &Value::key);
      keys_.assign(keys.begin(), keys.end());
      layout_ = layout_of(keys);
    }
    if (!layout_.has(kSwitch) || (layout_.has_bare_ends && !layout_.has(kHost))) {
      return fault(link.line, "a link needs the key `switch`, and `host` or `peer_switch`");
    }
    Row& row = rows_.emplace_back(Row{link.line});
    for (size_t index = 0; index < keys_.size(); ++index) {
      const Value& item = link.items[index];
      const std::optional<Field> field = layout_.fields[index];
      if (!field) continue;
      const bool is_machine =
          field == kHost || field == kSwitch || field == kUpper || field == kTop;
      if (item.kind == Kind::map || has_nesting(item) || (!item.items.empty() && !is_machine)) {
        return fault(item.line, "{} takes text{}", shown(item.key),
                     is_machine ? ", or a list of names" : "");
      }
      if (!row.fields[*field].empty()) {
        return fault(item.line, "{} says again what another key has", shown(item.key));
      }
      row.fields[*field] = item.items.empty() ? keep(item.text) : keep(list_text(item));
    }
    return layout_.has_bare_ends ? tell_ends_apart(row) : Result<void>();
  }

  // Such as "leaf1: [gpu1, gpu2]".
  Result<void> add_peers(const Value& machine) {
    if (machine.items.empty()) return add_pair(machine.line, machine.key, machine.text);
    for (const Value& peer : machine.items) TRY(add_pair(peer.line, machine.key, peer.text));
    return {};
  }

  const std::vector<Row>& rows() const { return rows_; }

 private:
  Result<void> add_pair(size_t line, std::string_view one, std::string_view other) {
    Row& row = rows_.emplace_back(Row{line});
    row.fields[kHost] = keep(one);
    row.fields[kSwitch] = keep(other);
    return tell_ends_apart(row);
  }

  std::string_view keep(std::string_view text) {
    auto* const kept = static_cast<char*>(texts_.allocate(text.size() + 1, 1));
    return {kept, text.copy(kept, text.size())};
  }

  std::pmr::monotonic_buffer_resource texts_;
  std::vector<Row> rows_;
  std::vector<std::string> keys_;  // of the last link, as the next mostly has them
  Layout layout_;
};

bool lists_peers(const Value& map) {
  if (map.kind != Kind::map || map.items.empty()) return false;
  const Value& first = map.items[0];
  return !layout_of(texts_of(map, &Value::key)).has(kSwitch) && first.kind != Kind::map &&
         layout_without_headings({first.key, list_text(first)});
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

Result<Cabling> read_documents(const std::string& text, bool may_be_config_map);

// Slinky's, with one of Slurm's files inside.
Result<Cabling> read_config_map(const Value& map) {
  if (const Value& file = map["data"]["topology.yaml"]) {
    return read_documents(file.text, false).within(file.key);
  }
  const Value& file = map["data"]["topology.conf"];
  if (!file) return fault(map.line, "the ConfigMap has no topology.conf or topology.yaml");
  const std::string text = file.text + '\n';
  return read_slurm(lines_of(text)).within(file.key);
}

Result<Cabling> read_documents(const std::string& text, bool may_be_config_map) {
  Links links;
  const ItemTaker take_link = [&links](const Value& item) -> Result<bool> {
    if (links.rows().empty() && (item["topology"] || item["metadata"])) return false;
    TRY(links.add(item));
    return true;
  };
  const Value documents = TRY(parse_yaml(text, take_link));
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
  if (links.rows().empty()) {
    if (items.empty()) return fault(1, "there is no list of links, topologies, instances or Nodes");
    const Value& first = *items[0];
    if (first["topology"]) return read_slurm_yaml(items);
    if (first["kind"].text == "ConfigMap" && may_be_config_map) return read_config_map(first);
    if (first["metadata"]) return read_nodes(items);
    if (items.size() == 1 && lists_peers(first)) {
      for (const Value& machine : first.items) TRY(links.add_peers(machine));
      return cabling_of(links.rows());
    }
    if (items.size() == 1 && has_nesting(first) && !first["switch"]) {
      return fault(first.line, "expected `links`, `instances`, or a list of topologies or Nodes");
    }
  }
  for (const Value* link : items) TRY(links.add(*link));
  return cabling_of(links.rows());
}

}  // namespace

bool is_document(Lines lines) {
  const auto first = std::ranges::find_if_not(lines, &Line::is_blank_or_comment);
  if (first == lines.end()) return false;
  const std::string_view text = trim(first->text);
  return text.find_first_of("{[-%") == 0 || text.ends_with(':') || text.find(": ") != text.npos;
}

Result<Cabling> read_document(const std::string& text) {
  return read_documents(text, true);
}

}  // namespace fabricscope::cabling
