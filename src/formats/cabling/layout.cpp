#include "formats/cabling/layout.hpp"

#include <algorithm>
#include <span>

#include "fabricscope/text.hpp"
#include "formats/cabling/lines.hpp"

namespace fabricscope::cabling {
namespace {

using Heading = std::pair<Field, std::string_view>;

constexpr Heading kHeadings[] = {
    {kHost, " host hosts hostname node nodes nodename server servername "},
    {kHostPort, " hostport nodeport serverport hostinterface netdev nic hca device rail "},
    {kSwitch, " switch switches switchname leaf leaves leafswitch tor "},
    {kSwitchId, " switchid chassisid switchguid "},
    {kSwitchPort, " switchport switchinterface leafport torport "},
    {kUpper, " peerswitch uplink uplinks uplinkswitch spine spines spineswitch "},
    {kUpperId, " peerswitchid "},
    {kUpperPort, " peerswitchport peerport uplinkport spineport "},
    {kTop, " core coreswitch "},
    {kNetwork, " network "},
};

// Either end may be the switch.
constexpr Heading kBareEnds[] = {
    {kHost, " source src from a local device devicea sourcedevice srcdevice localdevice "},
    {kHostPort, " sourceport srcport fromport aport porta localport localinterface terminationa "},
    {kSwitch,
     " target destination dest dst to b remote peer neighbor deviceb targetdevice "
     "destinationdevice dstdevice remotedevice peerdevice "},
    {kSwitchPort,
     " targetport destinationport destport dstport toport bport portb remoteport remoteinterface "
     "peerport peerinterface neighborport terminationb "},
    {kNetwork, " network "},
};

std::optional<Field> field_named(const std::string& word, std::span<const Heading> known) {
  for (const auto& [field, words] : known) {
    if (words.find(fmt::format(" {} ", word)) != words.npos) return field;
  }
  return std::nullopt;
}

Layout layout_by(const std::vector<std::string_view>& headings, std::span<const Heading> known) {
  Layout layout;
  auto& fields = layout.fields;
  std::vector<size_t> bare_ports;
  for (const std::string_view heading : headings) {
    const std::string word = letters_of(heading);
    if (word == "port" || word == "interface") bare_ports.push_back(fields.size());
    fields.push_back(field_named(word, known));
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
  Layout named = layout_by(headings, kHeadings);
  if (named.has(kSwitch)) return named;
  Layout bare = layout_by(headings, kBareEnds);
  bare.has_bare_ends = true;
  return bare.has_both_ends() ? bare : named;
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

std::string letters_of(std::string_view text) {
  std::string letters = lower_case(text);
  std::erase_if(letters, [](uint8_t letter) { return std::isalnum(letter) == 0; });
  return letters;
}

}  // namespace fabricscope::cabling
