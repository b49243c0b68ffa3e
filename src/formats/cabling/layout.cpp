#include "formats/cabling/layout.hpp"

#include <algorithm>
#include <span>

#include "fabricscope/text.hpp"
#include "formats/cabling/lines.hpp"

namespace fabricscope::cabling {
namespace {

using Heading = std::pair<Field, std::string_view>;

// As heading_word() spells them.
constexpr Heading kHeadings[] = {
    {kHost, " host hosts node nodes server machine computenode gpunode "},
    {kHostPort,
     " hostport nodeport serverport hostinterface nodeinterface serverinterface hostnic netdev nic "
     "nicport hca hcaport adapter adapterport device rail "},
    {kSwitch, " switch switches switchhost leaf leaves leafswitch tor torswitch "},
    {kSwitchId, " switchid chassisid switchguid "},
    {kSwitchPort, " switchport switchinterface leafport leafinterface torport swport "},
    {kUpper, " peerswitch uplink uplinks uplinkswitch spine spines spineswitch "},
    {kUpperId, " peerswitchid "},
    {kUpperPort, " peerswitchport peerport uplinkport spineport "},
    {kTop, " core coreswitch "},
    {kNetwork, " network "},
};

// Where either end may be the switch, a heading is a side and a thing, in either order: "Source
// device", "Port B", "Z end".
constexpr Heading kSides[] = {
    {kHost, " source src from a local 1 "},
    {kSwitch, " target destination dest dst to connectedto b z remote peer neighbor far 2 "},
};
constexpr std::string_view kMachines[] = {"", "device", "host", "node", "switch", "system"};
constexpr std::string_view kPorts[] = {"port", "interface", "termination"};

std::optional<Field> field_named(const std::string& word, std::span<const Heading> known) {
  for (const auto& [field, words] : known) {
    if (words.find(fmt::format(" {} ", word)) != words.npos) return field;
  }
  return std::nullopt;
}

std::optional<Field> side_named(const std::string& word) {
  const auto side_of = [&word](std::string_view thing) -> std::optional<Field> {
    if (word.starts_with(thing)) return field_named(word.substr(thing.size()), kSides);
    if (!word.ends_with(thing)) return std::nullopt;
    return field_named(word.substr(0, word.size() - thing.size()), kSides);
  };
  for (const std::string_view machine : kMachines) {
    if (const auto side = side_of(machine)) return side;
  }
  for (const std::string_view port : kPorts) {
    if (const auto side = side_of(port)) return side == kHost ? kHostPort : kSwitchPort;
  }
  return std::nullopt;
}

Layout layout_by(const std::vector<std::string_view>& headings, bool has_bare_ends) {
  Layout layout{.has_bare_ends = has_bare_ends};
  auto& fields = layout.fields;
  std::vector<std::string> words;
  std::vector<size_t> bare_ports;
  for (const std::string_view heading : headings) {
    const std::string& word = words.emplace_back(heading_word(heading));
    if (word == "port" || word == "interface") bare_ports.push_back(fields.size());
    fields.push_back(has_bare_ends ? side_named(word) : field_named(word, kHeadings));
  }
  // The two ways of naming may be mixed, as in "host, local port, switch, remote port".
  for (size_t column = 0; column < fields.size(); ++column) {
    const std::string& word = words[column];
    if (fields[column] == kUpperPort && !layout.has(kUpper)) fields[column].reset();
    auto other = has_bare_ends ? field_named(word, kHeadings) : side_named(word);
    if (has_bare_ends && word == "device" && !layout.has(kHost)) other = kHost;
    if (!fields[column] && other && !layout.has(*other) && (has_bare_ends || other != kSwitch)) {
      fields[column] = other;
    }
  }
  // A bare "port" is that of the machine named before it, or else the one that has none yet.
  for (const size_t column : bare_ports) {
    const auto before = column > 0 ? fields[column - 1] : std::nullopt;
    const Field likely = before == kUpper    ? kUpperPort
                         : before == kSwitch ? kSwitchPort
                                             : kHostPort;
    for (const Field field : {likely, kHostPort, kSwitchPort}) {
      if (!fields[column] && !layout.has(field)) fields[column] = field;
    }
  }
  return layout;
}

// By a word of the name, and not of its domain: "r1-tor2" and "ibleaf3", but not "stor1".
bool sounds_like_switch(std::string_view name) {
  std::string letters = lower_case(name.substr(0, name.find('.')));
  std::ranges::replace_if(letters, [](uint8_t letter) { return std::isalpha(letter) == 0; }, ' ');
  return std::ranges::any_of(split(letters, ' '), [](std::string_view word) {
    return word == "tor" || word == "core" || word == "agg" || word.ends_with("sw") ||
           word.ends_with("switch") || word.ends_with("leaf") || word.ends_with("spine");
  });
}

}  // namespace

bool Layout::has(Field field) const {
  return std::ranges::count(fields, field) > 0;
}

Layout layout_of(const std::vector<std::string_view>& headings) {
  Layout named = layout_by(headings, false);
  if (named.has(kSwitch)) return named;
  Layout bare = layout_by(headings, true);
  return bare.has(kSwitch) ? bare : named;
}

std::optional<Layout> layout_without_headings(const std::vector<std::string_view>& cells) {
  // An unknown heading such as "leaf label" has no number.
  const auto is_switch = [&](size_t column) {
    return sounds_like_switch(cells[column]) &&
           cells[column].find_first_of("0123456789") != std::string_view::npos;
  };
  if (cells.size() == 2 && (is_switch(0) || is_switch(1))) return Layout{{kHost, kSwitch}, true};
  if (cells.size() == 4 && (is_switch(0) || is_switch(2)) && !is_switch(1) && !is_switch(3)) {
    return Layout{{kHost, kHostPort, kSwitch, kSwitchPort}, true};
  }
  return std::nullopt;
}

Result<void> tell_ends_apart(Row& row) {
  auto& fields = row.fields;
  for (const auto& [name, port] : {std::pair(kHost, kHostPort), std::pair(kSwitch, kSwitchPort)}) {
    if (fields[name].empty()) {
      return fault(row.line, "the link has only one end; is the file cut off?");
    }
    if (fields[port].empty() && std::ranges::count(fields[name], ':') == 1) {
      const size_t colon = fields[name].find(':');
      fields[port] = fields[name].substr(colon + 1);
      fields[name] = fields[name].substr(0, colon);
    }
  }
  const bool is_first_a_switch = sounds_like_switch(fields[kHost]);
  const bool is_second_a_switch = sounds_like_switch(fields[kSwitch]);
  if (!is_first_a_switch && !is_second_a_switch) {
    return fault(row.line, "which of {} and {} is the switch? Say so with `host` and `switch`",
                 shown(fields[kHost]), shown(fields[kSwitch]));
  }
  if (is_first_a_switch) {
    std::swap(fields[kHost], fields[is_second_a_switch ? kUpper : kSwitch]);
    std::swap(fields[kHostPort], fields[is_second_a_switch ? kUpperPort : kSwitchPort]);
  }
  return {};
}

std::string heading_word(std::string_view heading) {
  std::string word = letters_of(heading.substr(0, heading.find_first_of("([", 1)));
  for (const std::string_view filler : {"expected", "planned", "side", "end", "name", "number"}) {
    const size_t at = word.find(filler);
    if (at != word.npos && word != filler) word.erase(at, filler.size());
  }
  if (const size_t at = word.find("neighbour"); at != word.npos) word.erase(at + 7, 1);
  if (word.ends_with("portno") || word.ends_with("portid")) word.resize(word.size() - 2);
  return word == "iface" || word == "if" || word == "intf" ? "interface" : word;
}

std::string letters_of(std::string_view text) {
  std::string letters = lower_case(text);
  std::erase_if(letters, [](uint8_t letter) { return std::isalnum(letter) == 0; });
  return letters;
}

}  // namespace fabricscope::cabling
