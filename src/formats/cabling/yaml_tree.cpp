#include "formats/cabling/yaml_tree.hpp"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <optional>
#include <sstream>

#include "fabricscope/text.hpp"
#include "formats/cabling/lines.hpp"

namespace fabricscope::cabling {
namespace {

using Kind = Value::Kind;
using YAML::anchor_t;
using YAML::Mark;

// Aliases of aliases multiply.
constexpr size_t kMaxCopiedBytes = 256 << 20;
constexpr size_t kDeepest = 64;
constexpr size_t kMostDocuments = 100'000;

size_t bytes_of(const Value& value, size_t depth) {
  size_t bytes = sizeof value + value.key.size() + value.text.size();
  if (depth > kDeepest) return kMaxCopiedBytes;
  for (const Value& item : value.items) bytes += bytes_of(item, depth + 1);
  return bytes;
}

class TreeBuilder : public YAML::EventHandler {
 public:
  Value finish() { return std::move(open_.front().value); }

  void OnDocumentStart(const Mark& mark) override {
    // At some faults the library gives empty documents for ever.
    if (open_.front().value.items.size() > kMostDocuments)
      throw YAML::ParserException(mark, "unexpected text");
  }
  void OnDocumentEnd() override {}
  void OnNull(const Mark& mark, anchor_t anchor) override {
    add(mark, anchor, made(Kind::nothing, mark));
  }
  void OnAlias(const Mark& mark, anchor_t anchor) override {
    add(mark, 0, copy(mark, anchored_[anchor]));
  }
  void OnScalar(const Mark& mark, const std::string&, anchor_t anchor,
                const std::string& text) override {
    Value value = made(Kind::text, mark);
    value.text = trim(text);
    add(mark, anchor, std::move(value));
  }
  void OnSequenceStart(const Mark& mark, const std::string&, anchor_t anchor,
                       YAML::EmitterStyle::value) override {
    open_.push_back({made(Kind::list, mark), mark, anchor});
  }
  void OnMapStart(const Mark& mark, const std::string&, anchor_t anchor,
                  YAML::EmitterStyle::value) override {
    open_.push_back({made(Kind::map, mark), mark, anchor});
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Open {
    Value value;
    Mark mark;
    anchor_t anchor = 0;
    std::optional<std::string> key;  // that waits for its value
    std::vector<Value> merged;       // by "<<", which yields to the map's own keys
  };

  static Value made(Kind kind, const Mark& mark) {
    return {kind, static_cast<uint32_t>(mark.line + 1)};
  }

  Value copy(const Mark& mark, const Value& value) {
    copied_ += bytes_of(value, 0);
    if (copied_ > kMaxCopiedBytes)
      throw YAML::ParserException(mark, "its aliases make it too large");
    return value;
  }

  void close() {
    Open done = std::move(open_.back());
    open_.pop_back();
    for (Value& item : done.merged) {
      if (!done.value[lower_case(item.key)]) done.value.items.push_back(std::move(item));
    }
    done.value.items.shrink_to_fit();
    add(done.mark, done.anchor, std::move(done.value));
  }

  void add(const Mark& mark, anchor_t anchor, Value value) {
    if (anchor != 0) anchored_[anchor] = copy(mark, value);
    Open& parent = open_.back();
    if (parent.value.kind == Kind::map && !parent.key) {
      parent.key = std::move(value.text);
      return;
    }
    value.key = std::exchange(parent.key, {}).value_or("");
    if (value.key == "<<") {
      std::ranges::move(value.items, std::back_inserter(parent.merged));
    } else {
      parent.value.items.push_back(std::move(value));
    }
  }

  std::vector<Open> open_{{{Kind::list, 1}}};
  std::map<anchor_t, Value> anchored_;
  size_t copied_ = 0;
};

}  // namespace

const Value& Value::operator[](std::string_view lower_key) const {
  static const Value kNothing;
  const auto found = std::ranges::find_if(items, [&](const Value& item) {
    return item.key.size() == lower_key.size() && starts_in_any_case(item.key, lower_key);
  });
  return found == items.end() ? kNothing : *found;
}

Result<Value> parse_yaml(const std::string& text) {
  std::istringstream stream(text);
  TreeBuilder builder;
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    const size_t last_line = lines_of(text).size();
    const size_t line = std::clamp<size_t>(error.mark.line + 1, 1, last_line);
    return fault(line, "{}{}", printable(error.msg),
                 line == last_line ? "; is the file cut off?" : "");
  }
  return builder.finish();
}

}  // namespace fabricscope::cabling
