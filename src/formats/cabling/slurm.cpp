#include "formats/cabling/slurm.hpp"

#include <algorithm>
#include <bit>

#include "fabricscope/text.hpp"
#include "formats/cabling/builder.hpp"
#include "formats/cabling/hostlist.hpp"
#include "formats/cabling/readers.hpp"

namespace fabricscope::cabling {
namespace {

using Entry = SlurmTopology::Entry;

// Those from `level` on are in the output of `scontrol show topology`.
constexpr std::string_view kKeys[] = {"switchname", "blockname",      "nodes", "switches",
                                      "blocksizes", "linkspeed",      "level", "blockindex",
                                      "blocksize",  "aggregatedblock"};
constexpr std::string_view kSlurmGaps = " \t;";

// The entry's index is its switch's.
Result<void> declare(const std::vector<Entry>& entries, Builder& built) {
  for (uint32_t index = 0; index < entries.size(); ++index) {
    const Entry& entry = entries[index];
    if (entry.name.empty()) return fault(entry.line, "the name is missing");
    if (const uint32_t first = built.a_switch(entry.name); first != index) {
      return fault(entry.line, "{} is already on line {}", shown(entry.name), entries[first].line);
    }
  }
  return {};
}

Result<std::vector<std::string>> expand(const Entry& entry, const std::string& list,
                                        const Cabling& so_far) {
  if (so_far.host_links.size() + so_far.switch_links.size() > kMostLinks) {
    return fault(entry.line, "there are over {} links", kMostLinks);
  }
  return expand_hostlist(list).within(fmt::format("line {}", entry.line));
}

// Takes away the switches that are nobody's child until none is left, or a loop.
Result<void> check_no_loop(const std::vector<Entry>& entries, const std::vector<Link>& links) {
  std::vector<size_t> parent_counts(entries.size());
  std::vector<uint32_t> a_parent(entries.size());
  for (const Link& link : links) ++parent_counts[link.peer];
  std::vector<uint32_t> tops;
  for (uint32_t at = 0; at < entries.size(); ++at) {
    if (parent_counts[at] == 0) tops.push_back(at);
  }
  for (size_t next = 0; next < tops.size(); ++next) {
    for (const Link& link : std::ranges::equal_range(links, tops[next], {}, &Link::at)) {
      if (--parent_counts[link.peer] == 0) tops.push_back(link.peer);
    }
  }
  if (tops.size() == entries.size()) return {};

  uint32_t at = 0;
  for (const Link& link : links) {
    if (parent_counts[link.at] > 0) a_parent[link.peer] = at = link.at;
  }
  for (size_t step = 0; step < entries.size(); ++step) at = a_parent[at];
  return fault(entries[at].line, "{} is below itself", shown(entries[at].name));
}

Result<Cabling> tree_of(const std::vector<Entry>& entries) {
  Builder built;
  TRY(declare(entries, built));
  for (uint32_t at = 0; at < entries.size(); ++at) {
    const Entry& entry = entries[at];
    built.cabling.switches[at].is_surveyed = true;
    for (const std::string& name : TRY(expand(entry, entry.children, built.cabling))) {
      const auto child = built.find_switch(name);
      if (!child) {
        return fault(entry.line, "switch {} is not defined; is the file cut off?", shown(name));
      }
      built.cabling.switch_links.push_back({at, *child});
    }
    for (const std::string& name : TRY(expand(entry, entry.nodes, built.cabling))) {
      built.cabling.host_links.push_back({at, built.host(name)});
    }
  }
  TRY(check_no_loop(entries, built.cabling.switch_links));
  return std::move(built.cabling);
}

// How many blocks each size spans.
Result<std::vector<uint64_t>> spans_of(const SlurmTopology& topology) {
  std::vector<uint64_t> spans;
  uint64_t base = 0;
  for (const std::string_view text : split(topology.block_sizes, ',')) {
    const uint64_t size = parse_count(text).value_or(0);
    if (base == 0) base = size;
    if (size == 0 || size % base != 0 || !std::has_single_bit(size / base) ||
        (!spans.empty() && size / base <= spans.back())) {
      return fault(topology.block_sizes_line,
                   "block size {} is not the one before it times a power of two", shown(text));
    }
    spans.push_back(size / base);
  }
  return spans;
}

Result<Cabling> blocks_of(const SlurmTopology& topology) {
  const std::vector<Entry>& blocks = topology.blocks;
  Builder built;
  Cabling& cabling = built.cabling;
  TRY(declare(blocks, built));
  for (uint32_t at = 0; at < blocks.size(); ++at) {
    for (const std::string& name : TRY(expand(blocks[at], blocks[at].nodes, cabling))) {
      const uint32_t host = built.host(name);
      if (host == cabling.host_links.size()) cabling.host_links.push_back({at, host});
      if (const uint32_t first = cabling.host_links[host].at; first != at) {
        return fault(blocks[at].line, "{} is already in the block on line {}", shown(name),
                     blocks[first].line);
      }
    }
  }

  // A job may span any blocks, so one switch tops them all.
  std::vector<uint64_t> spans = TRY(spans_of(topology));
  if (spans.size() > 1 && spans.back() < blocks.size()) {
    spans.push_back(std::bit_ceil(blocks.size()));
  }
  for (size_t level = 1, first_below = 0; level < spans.size(); ++level) {
    const size_t first = cabling.switches.size();
    for (size_t block = 0; block < blocks.size(); block += spans[level - 1]) {
      if (block % spans[level] == 0) {
        cabling.switches.push_back({fmt::format("{}+{}", blocks[block].name, spans[level] - 1)});
      }
      cabling.switch_links.push_back({static_cast<uint32_t>(cabling.switches.size() - 1),
                                      static_cast<uint32_t>(first_below++)});
    }
    first_below = first;
  }
  return std::move(cabling);
}

Result<void> check_key(size_t line, const std::string& key) {
  if (std::ranges::count(kKeys, key) > 0) return {};
  const auto meant = nearest(key.substr(0, kMaxNameBytes), kKeys);
  return fault(line, "{} is no key of a tree or of blocks{}", shown(key),
               meant ? fmt::format(R"(; did you mean "{}"?)", *meant) : "");
}

// KEY=VALUE pairs. A value runs up to the next key, so that a list may have spaces.
Result<void> add_statement(size_t line, std::string_view text, bool is_unended,
                           SlurmTopology& topology) {
  ByText<std::string> values;
  while (!text.empty()) {
    const size_t equals = text.find('=');
    const std::string key = lower_case(trim(text.substr(0, equals)));
    if (key.starts_with("include")) {
      return fault(line, "put the included file's lines in its place");
    }
    if (equals == text.npos) return fault(line, "{} is not KEY=VALUE", shown(text));
    TRY(check_key(line, key));
    text.remove_prefix(equals + 1);
    size_t end = text.find('=');
    if (end != text.npos) {
      end = text.find_last_of(" \t;,", text.substr(0, end).find_last_not_of(kSlurmGaps)) + 1;
    }
    std::string value(text.substr(0, end));
    text.remove_prefix(value.size());
    std::erase(value, '"');
    value.erase(value.find_last_not_of(text.empty() ? kSlurmGaps : " \t;,") + 1);
    if (value.ends_with(',') || (value.empty() && is_unended)) {
      return fault(line, "the value of {} is not finished; is the file cut off?", shown(key));
    }
    if (value == "(null)") value.clear();  // scontrol's word for an empty list
    if (!values.emplace(key, trim(value)).second) return fault(line, "{} comes twice", shown(key));
  }

  if (values.contains("blocksizes")) {
    topology.block_sizes = values["blocksizes"];
    topology.block_sizes_line = line;
    if (values.size() == 1) return {};
  }
  if (values.contains("aggregatedblock")) return {};
  const bool is_block = values.contains("blockname");
  if (is_block == values.contains("switchname")) {
    return fault(line, "expected one SwitchName or BlockName");
  }
  const Entry entry{line, values[is_block ? "blockname" : "switchname"], values["nodes"],
                    values["switches"]};
  if (entry.name.find_first_of(kSlurmGaps) != entry.name.npos) {
    return fault(line, "{} is not one name; is the file cut off?", shown(entry.name));
  }
  if (is_unended && entry.nodes.empty() && entry.children.empty()) {
    return fault(line, "{} has no nodes or switches; is the file cut off?", shown(entry.name));
  }
  auto& entries = is_block ? topology.blocks : topology.switches;
  entries.push_back(entry);
  // scontrol lists all the nodes below an upper switch.
  if (values.contains("level") && !entry.children.empty()) entries.back().nodes.clear();
  return {};
}

}  // namespace

Result<Cabling> cabling_of(const SlurmTopology& topology) {
  if (topology.blocks.empty()) return tree_of(topology.switches);
  if (topology.switches.empty()) return blocks_of(topology);
  const auto [first, second] = std::minmax(topology.blocks[0].line, topology.switches[0].line);
  return fault(second, "a topology has switches or blocks, and line {} has the other", first);
}

bool is_slurm(Lines lines) {
  for (const Line& line : lines) {
    const std::string_view text = trim(line.text);
    // In a ConfigMap.
    if (text.ends_with(": |") || text.ends_with(": |-")) return false;
    for (const std::string_view key : {"switchname", "blockname", "ringname"}) {
      if (starts_in_any_case(text, key) && trim(text.substr(key.size())).starts_with('=')) {
        return true;
      }
    }
  }
  return false;
}

Result<Cabling> read_slurm(Lines lines) {
  SlurmTopology topology;
  for (size_t next = 0; next < lines.size();) {
    const size_t number = lines[next].number;
    std::string statement;
    for (bool goes_on = true; goes_on; ++next) {
      if (next == lines.size()) return fault(number, "the line goes on, but the file is cut off");
      statement += trim(lines[next].text.substr(0, lines[next].text.find('#')));
      goes_on = statement.ends_with('\\');
      if (goes_on) statement.pop_back();
    }
    if (!statement.empty()) {
      TRY(add_statement(number, statement, !lines[next - 1].is_ended, topology));
    }
  }
  return cabling_of(topology);
}

}  // namespace fabricscope::cabling
