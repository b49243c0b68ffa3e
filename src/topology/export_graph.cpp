// The whole map, with its switches and cables.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "fabricscope/text.hpp"
#include "formats/json_text.hpp"
#include "topology/export.hpp"

namespace fabricscope::topology {
namespace {

using cabling::Link;
using json_text::quote;
using json_text::quote_or_null;

constexpr int kJsonVersion = 1;

// One item to a line, for grep and diff.
class Section {
 public:
  Section(std::string& text, std::string_view name, std::string_view brackets)
      : text_(text), close_(brackets[1]) {
    text_ += fmt::format(",\n  \"{}\": {}", name, brackets[0]);
  }

  template <class... Args>
  void add(fmt::format_string<Args...> format, Args&&... args) {
    text_ += std::exchange(is_empty_, false) ? "\n    " : ",\n    ";
    text_ += fmt::format(format, std::forward<Args>(args)...);
  }

  void close() { (text_ += is_empty_ ? "" : "\n  ") += close_; }

 private:
  std::string& text_;
  char close_;
  bool is_empty_ = true;
};

void add_hosts(const Map& map, std::string& text) {
  Section hosts(text, "hosts", "{}");
  for (size_t host = 0; host < map.seats.size(); ++host) {
    const auto& [at, absent_since] = map.seats[host];
    hosts.add(R"({}: {{"leaf": {}, "spine": {}, "core": {}, "storage_leaf": {}, )"
              R"("nvlink_domain": {}, "absent_since_timestamp_seconds": {}}})",
              quote(map.cabling.hosts[host]), quote_or_null(at.leaf), quote_or_null(at.spine),
              quote_or_null(at.core), quote_or_null(at.storage_leaf),
              quote_or_null(at.nvlink_domain),
              absent_since == 0 ? "null" : fmt::to_string(absent_since));
  }
  hosts.close();
}

// With the keys that `topology import` reads.
void add_links(const cabling::Cabling& cabling, std::string& text) {
  std::vector<std::pair<std::string, std::string>> switches;
  switches.reserve(cabling.switches.size());
  for (const auto& [name, id, is_surveyed] : cabling.switches) {
    switches.emplace_back(quote(name), quote_or_null(id));
  }
  Section links(text, "links", "[]");
  for (const auto& [at, host, port, host_port, network] : cabling.host_links) {
    links.add(
        R"({{"host": {}, "host_port": {}, "switch": {}, "switch_id": {}, "switch_port": {}, "network": "{}"}})",
        quote(cabling.hosts[host]), quote_or_null(host_port), switches[at].first,
        switches[at].second, quote_or_null(port),
        network == cabling::Network::storage ? "storage" : "scale-out");
  }
  for (const Link& link : cabling.switch_links) {
    links.add(R"({{"switch": {}, "switch_id": {}, "switch_port": {}, "peer_switch": {}, )"
              R"("peer_switch_id": {}, "peer_switch_port": {}}})",
              switches[link.at].first, switches[link.at].second, quote_or_null(link.port),
              switches[link.peer].first, switches[link.peer].second, quote_or_null(link.peer_port));
  }
  links.close();
}

// Graphviz reads backslashes and HTML's entities in a label.
std::string dot_label(std::string_view text) {
  std::string label = "\"";
  for (const char letter : printable(text)) {
    if (letter == '"' || letter == '\\') label += '\\';
    label += letter;
    if (letter == '&') label += "amp;";
  }
  return label += '"';
}

void add_dot_hosts(const Map& map, std::string& text) {
  std::map<std::string_view, std::string> by_leaf;
  for (size_t host = 0; host < map.seats.size(); ++host) {
    by_leaf[map.seats[host].placement.leaf] +=
        fmt::format("    h{} [label={}{}];\n", host, dot_label(map.cabling.hosts[host]),
                    map.seats[host].absent_since == 0 ? "" : ", style=dotted");
  }
  for (size_t number = 0; const auto& [leaf, hosts] : by_leaf) {
    text += leaf.empty() ? hosts
                         : fmt::format("  subgraph cluster_{} {{\n    label={};\n{}  }}\n",
                                       number++, dot_label(leaf), hosts);
  }
}

// Hops from the nearest host.
std::vector<size_t> heights_of(const cabling::Cabling& cabling) {
  constexpr size_t kHighest = 8;
  std::vector<size_t> heights(cabling.switches.size(), kHighest);
  for (const Link& link : cabling.host_links) heights[link.at] = 1;
  for (size_t round = 1; round < kHighest; ++round) {
    for (const Link& link : cabling.switch_links) {
      heights[link.at] = std::min(heights[link.at], heights[link.peer] + 1);
      heights[link.peer] = std::min(heights[link.peer], heights[link.at] + 1);
    }
  }
  return heights;
}

// Parallel cables are one edge, which starts at the upper end.
void add_dot_edges(const cabling::Cabling& cabling, std::string& text) {
  std::set<std::array<std::string_view, 3>> odd;
  for (const cabling::Oddity& each : cabling.oddities) {
    odd.insert({each.node, each.port, each.peer});
  }
  struct Edge {
    size_t cables = 0;
    bool is_odd = false;
    bool is_storage = false;
  };
  std::map<std::tuple<uint32_t, char, uint32_t>, Edge> edges;
  for (const Link& link : cabling.host_links) {
    Edge& edge = edges[{link.at, 'h', link.peer}];
    ++edge.cables;
    edge.is_odd |=
        odd.contains({cabling.hosts[link.peer], link.peer_port, cabling.switches[link.at].name});
    edge.is_storage = link.network == cabling::Network::storage;
  }
  const std::vector<size_t> heights = heights_of(cabling);
  for (const auto& [at, peer, port, peer_port, network] : cabling.switch_links) {
    Edge& edge = heights[at] >= heights[peer] ? edges[{at, 's', peer}] : edges[{peer, 's', at}];
    ++edge.cables;
    const std::string& name = cabling.switches[at].name;
    const std::string& peer_name = cabling.switches[peer].name;
    edge.is_odd |=
        odd.contains({name, port, peer_name}) || odd.contains({peer_name, peer_port, name});
  }
  for (const auto& [ends, edge] : edges) {
    std::vector<std::string> looks;
    if (edge.cables > 1) looks.push_back(fmt::format("label={}", edge.cables));
    if (edge.is_odd) looks.emplace_back("color=red, penwidth=3");
    if (edge.is_storage) looks.emplace_back("style=dashed");
    const auto& [upper, kind, lower] = ends;
    text += fmt::format("  s{} -- {}{}{};\n", upper, kind, lower,
                        looks.empty() ? "" : fmt::format(" [{}]", fmt::join(looks, ", ")));
  }
}

}  // namespace

std::string to_json(const Map& map) {
  std::string text = fmt::format("{{\n  \"version\": {}", kJsonVersion);
  add_hosts(map, text);
  Section domains(text, "domains", "{}");
  for (const auto& [level, name, switches] : map.domains) {
    domains.add(R"({}: {{"level": {}, "switches": {}}})", quote(name), quote(level),
                json_text::array(
                    switches, [&](uint32_t at) { return quote(map.cabling.switches[at].name); }));
  }
  domains.close();
  Section oddities(text, "oddities", "[]");
  for (const auto& [kind, node, port, peer, peer_port, detail] : map.cabling.oddities) {
    oddities.add(
        R"({{"kind": {}, "node": {}, "port": {}, "switch": {}, "switch_port": {}, "detail": {}}})",
        quote(kind), quote_or_null(node), quote_or_null(port), quote_or_null(peer),
        quote_or_null(peer_port), quote(detail));
  }
  oddities.close();
  add_links(map.cabling, text);
  text += "\n}\n";
  return text;
}

std::string to_dot(const Map& map) {
  std::string text = "graph fabric {\n  ranksep=2;\n";
  for (size_t at = 0; at < map.cabling.switches.size(); ++at) {
    text +=
        fmt::format("  s{} [label={}, shape=box];\n", at, dot_label(map.cabling.switches[at].name));
  }
  add_dot_hosts(map, text);
  add_dot_edges(map.cabling, text);
  return text + "}\n";
}

}  // namespace fabricscope::topology
