// The format is in rdma-core's infiniband-diags/man/common/sec_topology-file.rst:
//
//   Switch 24 "S-GUID"             # "DESCRIPTION" base port 0 lid 6 lmc 0
//   [22] "H-GUID"[1](PORTGUID)     # "PEER" lid 4 4xSDR
#include <algorithm>

#include "fabricscope/text.hpp"
#include "formats/cabling/builder.hpp"
#include "formats/cabling/identity.hpp"
#include "formats/cabling/readers.hpp"

namespace fabricscope::cabling {
namespace {

constexpr std::string_view kGaps = " \t";
constexpr size_t kNoNode = SIZE_MAX;

enum class NodeKind { a_switch, adapter, router };

struct Port {
  size_t line;
  uint64_t number;
  std::string_view peer_id;
  uint64_t peer_number;
  size_t peer = kNoNode;
};

struct Node {
  size_t line;
  NodeKind kind;
  std::string_view id;
  std::string_view description;
  std::vector<Port> ports;
};

std::optional<std::string_view> take_between(std::string_view& text, char open, char close) {
  const size_t start = text.find(open);
  const size_t end = start == text.npos ? start : text.find(close, start + 1);
  if (end == text.npos) return std::nullopt;
  const std::string_view inside = text.substr(start + 1, end - start - 1);
  text.remove_prefix(end + 1);
  return inside;
}

std::optional<NodeKind> kind_of_record(std::string_view line) {
  const size_t gap = std::min(line.find_first_of(kGaps), line.size());
  const std::string_view rest = trim(line.substr(gap));
  if (!parse_count(rest.substr(0, rest.find_first_of(kGaps)))) return std::nullopt;
  const std::string word = lower_case(line.substr(0, gap));
  if (word == "switch") return NodeKind::a_switch;
  if (word == "ca" || word == "hca") return NodeKind::adapter;
  return word == "rt" ? std::optional(NodeKind::router) : std::nullopt;
}

Result<Node> read_node(const Line& line, NodeKind kind) {
  std::string_view rest = line.text;
  const auto id = take_between(rest, '"', '"');
  if (!id) return fault(line.number, "the node has no id in quotes; is the file cut off?");
  // A description may itself have quotes. ibsim's files have none, and names for ids.
  const size_t open = rest.find('"');
  if (open == rest.npos) return Node{line.number, kind, *id, *id};
  const size_t close = rest.rfind('"');
  if (close == open) return fault(line.number, "a quote is not closed; is the file cut off?");
  return Node{line.number, kind, *id, rest.substr(open + 1, close - open - 1)};
}

Result<Port> read_port(const Line& line) {
  std::string_view rest = line.text;
  const auto number = parse_count(take_between(rest, '[', ']').value_or(""));
  const auto peer = take_between(rest, '"', '"');
  const auto peer_number = parse_count(take_between(rest, '[', ']').value_or(""));
  if (number && peer && peer_number) return Port{line.number, *number, *peer, *peer_number};
  return fault(line.number, R"(expected a link such as [1] "S-GUID"[2]; is the file cut off?)");
}

// Other lines are the tool's warnings, a prompt, or facts that do not matter here. Since each link
// must be listed at both its ends, no damage hides among them.
Result<std::vector<Node>> read_nodes(Lines lines) {
  std::vector<Node> nodes;
  for (const Line& line : lines) {
    const std::string_view text = trim(line.text);
    if (text.starts_with('[') && (text.size() == 1 || std::isdigit(uint8_t(text[1])) != 0)) {
      if (nodes.empty()) return fault(line.number, "this link has no Switch or Ca above it");
      nodes.back().ports.push_back(TRY(read_port(line)));
    } else if (const auto kind = kind_of_record(text)) {
      nodes.push_back(TRY(read_node(line, *kind)));
    }
  }
  return nodes;
}

Result<void> find_peers(std::vector<Node>& nodes) {
  ByText<size_t> by_id;
  by_id.reserve(nodes.size());
  for (size_t index = 0; Node & node : nodes) {
    const auto [first, is_new] = by_id.emplace(lower_case(node.id), index++);
    if (!is_new) {
      return fault(node.line, "{} is already on line {}", shown(node.id),
                   nodes[first->second].line);
    }
    std::ranges::sort(node.ports, {},
                      [](const Port& port) { return std::pair(port.number, port.line); });
    const auto twice = std::ranges::adjacent_find(node.ports, {}, &Port::number);
    if (twice != node.ports.end()) {
      return fault(twice[1].line, "port {} is already on line {}", twice->number, twice->line);
    }
  }
  for (Node& node : nodes) {
    for (Port& port : node.ports) {
      const auto peer = by_id.find(lower_case(port.peer_id));
      if (peer == by_id.end()) {
        return fault(port.line, "{} has no record; is the file cut off?", shown(port.peer_id));
      }
      port.peer = peer->second;
    }
  }
  return {};
}

Result<void> check_both_ends(const std::vector<Node>& nodes) {
  for (const Node& node : nodes) {
    for (const Port& port : node.ports) {
      const Node& peer = nodes[port.peer];
      const auto back = std::ranges::lower_bound(peer.ports, port.peer_number, {}, &Port::number);
      if (back == peer.ports.end() || back->number != port.peer_number) {
        return fault(port.line, "the record on line {} lacks port {}; is the file cut off?",
                     peer.line, port.peer_number);
      }
      if (&nodes[back->peer] != &node || back->peer_number != port.number) {
        return fault(port.line, "line {} gives port {} of {} another peer", back->line,
                     port.peer_number, shown(peer.id));
      }
    }
  }
  return {};
}

// rdma-ndd writes "HOST DEVICE". Until it has run, an adapter describes itself as its maker did.
bool names_a_host(std::string_view description) {
  const std::string text = lower_case(description);
  for (const char* const maker : {"mellanox technologies", " connectx", " bluefield", "qlogic "}) {
    if (text.find(maker) != text.npos) return false;
  }
  const bool is_guid =
      text.size() == 18 && text.starts_with("h-") && parse_count(text.substr(2), 16);
  const std::string host = short_name(text.substr(0, text.find(' ')));
  return !is_guid && !host.empty() && host != "localhost" && host != "(none)";
}

std::string guid_of(const Node& node) {
  const bool has_one = node.id.size() == 18 && parse_count(node.id.substr(2), 16);
  return has_one ? "0x" + lower_case(node.id.substr(2)) : std::string(node.id);
}

class Fabric {
 public:
  explicit Fabric(const std::vector<Node>& nodes) : nodes_(nodes), switch_of_(nodes.size()) {
    for (size_t index = 0; index < nodes.size(); ++index) {
      const Node& node = nodes[index];
      if (node.kind == NodeKind::adapter) ++namesakes_[lower_case(node.description)];
      if (node.kind != NodeKind::a_switch) continue;
      switch_of_[index] = built_.a_switch(switch_name_in(node.description), guid_of(node));
      built_.cabling.switches[switch_of_[index]].is_surveyed = true;
    }
  }

  Cabling build() && {
    for (size_t index = 0; index < nodes_.size(); ++index) {
      for (const Port& port : nodes_[index].ports) {
        if (nodes_[port.peer].kind != NodeKind::a_switch) continue;
        if (nodes_[index].kind == NodeKind::adapter) add_adapter(nodes_[index], port);
        if (nodes_[index].kind != NodeKind::a_switch || index >= port.peer) continue;
        built_.cabling.switch_links.push_back({switch_of_[index], switch_of_[port.peer],
                                               std::to_string(port.number),
                                               std::to_string(port.peer_number)});
      }
    }
    return std::move(built_.cabling);
  }

 private:
  void add_adapter(const Node& node, const Port& port) {
    const std::string lower = lower_case(node.description);
    // SHARP's, inside each switch.
    if (lower.find("aggregation node") != lower.npos) return;
    const size_t gap = std::min(node.description.find(' '), node.description.size());
    std::string device(trim(node.description.substr(gap)));
    const uint32_t at = switch_of_[port.peer];

    const bool is_named = names_a_host(node.description);
    if (!is_named || (!device.empty() && namesakes_[lower] > 1)) {
      built_.cabling.oddities.push_back(
          {is_named ? "same-name" : "unnamed", guid_of(node), std::to_string(port.number),
           built_.cabling.switches[at].name, std::to_string(port.peer_number),
           fmt::format(fmt::runtime(is_named ? "another adapter is also {}" : "{} names no host"),
                       shown(node.description))});
      return;
    }
    if (port.number != 1) device += fmt::format("/{}", port.number);
    built_.cabling.host_links.push_back({at, built_.host(node.description.substr(0, gap)),
                                         std::to_string(port.peer_number), std::move(device)});
  }

  const std::vector<Node>& nodes_;
  std::vector<uint32_t> switch_of_;
  ByText<size_t> namesakes_;
  Builder built_;
};

}  // namespace

bool is_ibnetdiscover(Lines lines) {
  return std::ranges::any_of(lines, [](const Line& line) {
    const std::string_view text = trim(line.text);
    return starts_in_any_case(text, "sysimgguid=") ||
           (kind_of_record(text) && text.find('"') != text.npos);
  });
}

Result<Cabling> read_ibnetdiscover(Lines lines) {
  std::vector<Node> nodes = TRY(read_nodes(lines));
  if (std::ranges::all_of(nodes, [](const Node& node) { return node.ports.empty(); })) {
    return fault(lines.back().number, "the file ends before any link; is it cut off?");
  }
  TRY(find_peers(nodes));
  TRY(check_both_ends(nodes));
  return Fabric(nodes).build();
}

}  // namespace fabricscope::cabling
