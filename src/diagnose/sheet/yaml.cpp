// A sheet as YAML or JSON: a list of cables, or ports under their nodes. What a map says holds for
// all that is below it.
#include <algorithm>
#include <map>

#include "diagnose/sheet/records.hpp"
#include "fabricscope/text.hpp"
#include "formats/cabling/layout.hpp"
#include "formats/cabling/yaml_tree.hpp"

namespace fabricscope::diagnose::sheet {
namespace {

using cabling::fault;
using cabling::shown;
using cabling::Value;
using Kind = Value::Kind;

constexpr size_t kMostIgnored = 20;
constexpr size_t kMostLayouts = 1000;

// What the keys below such a key are the names of.
enum class Names { unknown, nodes, ports };

constexpr std::pair<Names, std::string_view> kGroups[] = {
    {Names::nodes, " hosts nodes servers machines "},
    {Names::ports, " ports interfaces rails nics netdevs adapters "},
    {Names::unknown, " links cables connections cabling rows items "},
};

std::optional<Names> group_of(const Value& value) {
  if (value.items.empty()) return std::nullopt;
  const std::string word = fmt::format(" {} ", cabling::letters_of(value.key));
  for (const auto& [names, words] : kGroups) {
    if (words.find(word) != words.npos) return names;
  }
  return std::nullopt;
}

bool has_nesting(const Value& value) {
  return std::ranges::any_of(value.items, [](const Value& item) { return !item.items.empty(); });
}

bool has_port(const Record& record) {
  const auto& cells = record.cells;
  return !cells[kPort].empty() || !cells[kDevice].empty() || !cells[kPciAddress].empty();
}

class Walker {
 public:
  explicit Walker(const RecordTaker& take) : take_(take) {}

  Result<void> walk(const Value& value, Record record, Names names) {
    record.line = value.line;
    if (value.kind == Kind::map) return walk_map(value, record, names);
    if (value.kind == Kind::text && names == Names::ports) {
      record.cells[kPort] = value.text;
      return take_(record);
    }
    if (value.kind == Kind::text) {
      return fault(value.line, "expected a cable such as {{port: rail0, switch: leaf1}}");
    }
    for (const Value& item : value.items) {
      if (item.kind != Kind::list || item.items.size() != 2 || has_nesting(item)) {
        TRY(walk(item, record, names));
        continue;
      }
      Record pair = record;
      pair.line = item.line;
      pair.cells[kNode] = item.items[0].text;
      pair.cells[kSwitch] = item.items[1].text;
      TRY(take_(pair));
    }
    return {};
  }

  Ignored ignored;

 private:
  struct Entries {
    std::vector<std::string> keys;
    std::vector<const Value*> values;
  };

  // "switch: {name: leaf1, port: swp1}" has the keys "switch name" and "switch port".
  Entries entries_of(const Value& map, Names names) {
    Entries entries;
    const auto add = [&entries](std::string key, const Value& value) {
      entries.keys.push_back(std::move(key));
      entries.values.push_back(&value);
    };
    for (const Value& item : map.items) {
      if (item.kind == Kind::map && !group_of(item) && !has_nesting(item)) {
        const bool is_default = cabling::starts_in_any_case(item.key, "default");
        if (is_default || is_heading(item.key)) {
          for (const Value& part : item.items)
            add(is_default ? part.key : item.key + ' ' + part.key, part);
          continue;
        }
      }
      const bool is_name = names != Names::unknown && lower_case(item.key) == "name";
      add(!is_name ? item.key : names == Names::nodes ? "host" : "port", item);
    }
    return entries;
  }

  // A node may well be called "node1", which beside "node2" would be a heading.
  bool is_heading(const std::string& key) {
    return key.find_first_of("0123456789") == key.npos && columns_for({key})[0].has_value();
  }

  const Columns& columns_for(const std::vector<std::string>& keys) {
    if (layouts_.size() > kMostLayouts) layouts_.clear();
    const auto [entry, is_new] = layouts_.try_emplace(keys);
    if (!is_new) return entry->second;
    cabling::Cells headings;
    for (const std::string& key : keys) {
      const bool is_numbered = key.find_first_of("0123456789") != key.npos;
      headings.push_back(is_numbered ? std::string_view() : key);
    }
    return entry->second = columns_of(headings);
  }

  Result<void> walk_map(const Value& map, Record record, Names names) {
    Entries entries = entries_of(map, names);
    // Below its port, "port" can only be the switch's.
    for (std::string& key : entries.keys) {
      if (!record.cells[kPort].empty() && lower_case(key) == "port") key = "switch port";
    }
    const Columns columns = columns_for(entries.keys);
    std::vector<const Value*> rest;
    for (size_t at = 0; at < columns.size(); ++at) {
      const Value& value = *entries.values[at];
      if (!columns[at] || group_of(value)) {
        rest.push_back(&value);
      } else if (!value.items.empty()) {
        return fault(value.line, "{} takes text", shown(value.key));
      } else if (std::ranges::count(std::span(columns).first(at), columns[at]) > 0) {
        return fault(value.line, "{} says again what another key has", shown(value.key));
      } else {
        record.cells[*columns[at]] =
            cabling::is_empty_cell(value.text) ? std::string_view() : value.text;
      }
    }
    const bool is_row = has_port(record) || (!record.cells[kSwitch].empty() && !has_nesting(map)) ||
                        (!record.cells[kSwitch].empty() && rest.empty());
    const bool has_groups =
        std::ranges::any_of(rest, [](const Value* value) { return group_of(*value).has_value(); });
    if (is_row && !has_groups) {
      for (const Value* value : rest) ignore(value->key);
      return take_(record);
    }
    for (const Value* value : rest) {
      if (const auto group = group_of(*value)) {
        TRY(walk(*value, record, *group));
      } else if (has_groups || (value->items.empty() && !may_be_port(*value, record, names))) {
        ignore(value->key);
      } else {
        TRY(walk_named(*value, record, names));
      }
    }
    return {};
  }

  static bool may_be_port(const Value& value, const Record& record, Names names) {
    const bool is_numbered = value.key.find_first_of("0123456789") != std::string::npos;
    return names == Names::ports || (is_numbered && !record.cells[kNode].empty());
  }

  // Its key is the name of a node or of a port.
  Result<void> walk_named(const Value& value, Record record, Names names) {
    record.line = value.line;
    if (names == Names::unknown) {
      const bool is_cable =
          value.kind == Kind::map && !has_nesting(value) &&
          std::ranges::any_of(value.items, [this](const Value& item) {
            return is_heading(item.key) && columns_for({item.key})[0] != kFirmware;
          });
      names = is_cable || !record.cells[kNode].empty() ? Names::ports : Names::nodes;
    }
    if (names == Names::nodes) {
      record.cells[kNode] = value.key;
      return walk(value, record, value.kind == Kind::list ? Names::ports : Names::unknown);
    }
    record.cells[kPort] = value.key;
    if (!value.items.empty()) return walk(value, record, Names::unknown);
    record.cells[kSwitch] = value.text;
    return take_(record);
  }

  void ignore(const std::string& key) {
    if (ignored.size() < kMostIgnored && std::ranges::count(ignored, key) == 0)
      ignored.push_back(key);
  }

  const RecordTaker& take_;
  std::map<std::vector<std::string>, Columns> layouts_;
};

}  // namespace

Result<Ignored> read_yaml(const std::string& text, const RecordTaker& take) {
  Walker walker(take);
  // A fleet's cables are taken as they are read, unless other keys may say something for them all.
  const bool is_plain_list = std::ranges::all_of(cabling::lines_of(text), [](cabling::Line line) {
    return line.is_blank_or_comment() || line.text.find_first_of(" -") == 0 ||
           line.text.starts_with("links:");
  });
  const cabling::ItemTaker take_item = [&](const Value& item) -> Result<bool> {
    if (!is_plain_list || item.kind != Kind::map) return false;
    TRY(walker.walk(item, {}, Names::unknown));
    return true;
  };
  const Value documents = TRY(cabling::parse_yaml(text, take_item));
  for (const Value& document : documents.items) TRY(walker.walk(document, {}, Names::unknown));
  return std::move(walker.ignored);
}

}  // namespace fabricscope::diagnose::sheet
