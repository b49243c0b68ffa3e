// libyaml reads a large fabric's links several times as fast as yaml-cpp does.
#include "formats/cabling/yaml_tree.hpp"

#include <yaml.h>

#include <algorithm>
#include <map>
#include <memory>
#include <optional>

#include "fabricscope/text.hpp"
#include "formats/cabling/lines.hpp"

namespace fabricscope::cabling {
namespace {

using Kind = Value::Kind;

constexpr size_t kMaxCopiedBytes = 64 << 20;  // aliases of aliases multiply
constexpr size_t kDeepest = 64;

size_t bytes_of(const Value& value, size_t depth) {
  if (depth > kDeepest) return kMaxCopiedBytes;
  size_t bytes = sizeof value + value.key.size() + value.text.size();
  for (const Value& item : value.items) bytes += bytes_of(item, depth + 1);
  return bytes;
}

std::string_view text_of(const yaml_char_t* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

class TreeBuilder {
 public:
  explicit TreeBuilder(const ItemTaker& take_item) : take_item_(take_item) {}

  Result<void> take(const yaml_event_t& event) {
    const auto line = static_cast<uint32_t>(event.start_mark.line + 1);
    switch (event.type) {
      case YAML_SCALAR_EVENT: {
        const std::string_view text = trim(text_of(event.data.scalar.value));
        const bool is_null = event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                             (text.empty() || text == "~" || text == "null");
        return add(
            text_of(event.data.scalar.anchor),
            is_null ? Value{Kind::nothing, line} : Value{Kind::text, line, {}, std::string(text)});
      }
      case YAML_ALIAS_EVENT: {
        const std::string name(text_of(event.data.alias.anchor));
        if (!anchored_.contains(name)) return fault(line, "there is no anchor {}", shown(name));
        return add("", TRY(copy(line, anchored_[name])));
      }
      case YAML_SEQUENCE_START_EVENT:
        return open({Kind::list, line}, text_of(event.data.sequence_start.anchor));
      case YAML_MAPPING_START_EVENT:
        return open({Kind::map, line}, text_of(event.data.mapping_start.anchor));
      case YAML_SEQUENCE_END_EVENT:
      case YAML_MAPPING_END_EVENT: return close();
      default: return {};
    }
  }

  Value finish() { return std::move(open_.front().value); }

 private:
  struct Open {
    Value value;
    std::string anchor;
    std::optional<std::string> key;  // that waits for its value
    std::vector<Value> merged;       // by "<<", which yields to the map's own keys
  };

  Result<Value> copy(size_t line, const Value& value) {
    copied_ += bytes_of(value, 0);
    if (copied_ > kMaxCopiedBytes) return fault(line, "its aliases make it too large");
    return value;
  }

  Result<void> open(Value value, std::string_view anchor) {
    if (open_.size() > kDeepest) return fault(value.line, "it is nested too deeply");
    value.items.reserve(4);  // as a link has
    open_.push_back({std::move(value), std::string(anchor)});
    return {};
  }

  Result<void> close() {
    Open done = std::move(open_.back());
    open_.pop_back();
    for (Value& item : done.merged) {
      if (!done.value[lower_case(item.key)]) done.value.items.push_back(std::move(item));
    }
    return add(done.anchor, std::move(done.value));
  }

  Result<void> add(std::string_view anchor, Value&& value) {
    if (!anchor.empty()) anchored_[std::string(anchor)] = TRY(copy(value.line, value));
    Open& parent = open_.back();
    if (parent.value.kind == Kind::map && !parent.key) {
      parent.key = std::move(value.text);
      return {};
    }
    value.key = std::exchange(parent.key, {}).value_or("");
    if (value.key == "<<") {
      std::ranges::move(value.items, std::back_inserter(parent.merged));
    } else if (!is_in_main_list() || !TRY(take_item_(value))) {
      parent.value.items.push_back(std::move(value));
    }
    return {};
  }

  bool is_in_main_list() const {
    if (!take_item_ || open_.back().value.kind != Kind::list) return false;
    return open_.size() == 2 || (open_.size() == 3 && open_[1].key == "links");
  }

  const ItemTaker& take_item_;
  std::vector<Open> open_{{{Kind::list, 1}}};
  std::map<std::string, Value> anchored_;
  size_t copied_ = 0;
};

bool has_bare_range(std::string_view line) {
  const size_t bracket = line.rfind('[');
  return bracket != line.npos && bracket > 0 &&
         std::isalnum(static_cast<uint8_t>(line[bracket - 1])) != 0 &&
         line.find(']', bracket) != line.npos && line.find_first_of("\"'") == line.npos;
}

Error explain(const yaml_parser_t& parser, std::string_view text) {
  const std::vector<Line> lines = lines_of(text);
  const size_t found_on = parser.error == YAML_READER_ERROR
                              ? lines_of(text.substr(0, parser.problem_offset + 1)).size()
                              : parser.problem_mark.line + 1;
  const size_t number = std::min(found_on, lines.size());
  std::string_view cure = number == lines.size() ? "; is the file cut off?" : "";
  if (number > 0 && lines[number - 1].text.starts_with('\t')) {
    cure = "; YAML is indented with spaces";
  } else if (number > 0 && has_bare_range(lines[number - 1].text)) {
    cure = R"(; a list such as "gpu[1-4]" needs quotes here)";
  }
  return fault(number, "{}{}", parser.problem == nullptr ? "out of memory" : parser.problem, cure);
}

}  // namespace

const Value& Value::operator[](std::string_view lower_key) const {
  static const Value kNothing;
  const auto found = std::ranges::find_if(items, [&](const Value& item) {
    return item.key.size() == lower_key.size() && starts_in_any_case(item.key, lower_key);
  });
  return found == items.end() ? kNothing : *found;
}

Result<Value> parse_yaml(const std::string& text, const ItemTaker& take) {
  yaml_parser_t parser;
  if (yaml_parser_initialize(&parser) == 0) throw std::bad_alloc();
  const std::unique_ptr<yaml_parser_t, decltype(&yaml_parser_delete)> owner(&parser,
                                                                            yaml_parser_delete);
  yaml_parser_set_input_string(&parser, reinterpret_cast<const uint8_t*>(text.data()), text.size());
  TreeBuilder builder(take);
  while (true) {
    yaml_event_t event;
    if (yaml_parser_parse(&parser, &event) == 0) return explain(parser, text);
    const std::unique_ptr<yaml_event_t, decltype(&yaml_event_delete)> held(&event,
                                                                           yaml_event_delete);
    if (event.type == YAML_STREAM_END_EVENT) return builder.finish();
    TRY(builder.take(event));
  }
}

}  // namespace fabricscope::cabling
