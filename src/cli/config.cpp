#include "cli/config.hpp"

#include <fmt/format.h>
#include <unistd.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "collectors/catalog.hpp"
#include "core/history.hpp"
#include "diagnose/checks/expectations.hpp"
#include "diagnose/checks/watch.hpp"
#include "diagnose/peaks.hpp"
#include "fabricscope/text.hpp"
#include "formats/cabling/lines.hpp"
#include "inventory/inventory.hpp"
#include "inventory/state_dir.hpp"
#include "serve/options.hpp"
#include "sys/directory.hpp"
#include "sys/process.hpp"

namespace fabricscope::cli {
namespace {

constexpr size_t kMaxFileBytes = 1 << 20;
constexpr size_t kMostMistakes = 20;

std::string_view section_of(std::string_view key) {
  const size_t dot = key.find('.');
  return dot == key.npos ? "" : key.substr(0, dot);
}

std::string_view section_of_option(const Option* option) {
  return section_of(option->key);
}

std::string_view leaf_of(std::string_view key) {
  return key.substr(key.rfind('.') + 1);
}

// At a comma outside all brackets, yaml-cpp makes one empty document after another until memory
// runs out. This throws where a document starts in the same place as the one before.
class Progress final : public YAML::EventHandler {
 public:
  static void check(const std::string& text) {
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    Progress progress;
    while (parser.HandleNextDocument(progress)) {
    }
  }

 private:
  using Mark = YAML::Mark;
  using Style = YAML::EmitterStyle::value;

  void OnDocumentStart(const Mark& mark) override {
    if (std::exchange(last_, mark.pos) != mark.pos) return;
    throw YAML::ParserException(mark, "a comma or other sign is out of place");
  }
  void OnDocumentEnd() override {}
  void OnNull(const Mark&, YAML::anchor_t) override {}
  void OnAlias(const Mark&, YAML::anchor_t) override {}
  void OnScalar(const Mark&, const std::string&, YAML::anchor_t, const std::string&) override {}
  void OnSequenceStart(const Mark&, const std::string&, YAML::anchor_t, Style) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(const Mark&, const std::string&, YAML::anchor_t, Style) override {}
  void OnMapEnd() override {}

  std::optional<int> last_;
};

class Keys {
 public:
  Result<const Option*> find(std::string_view key) const {
    const auto found = std::ranges::find(options_, key, &Option::key);
    if (found != options_.end()) return *found;
    if (is_section(key)) {
      const Option* first = *std::ranges::find(options_, key, section_of_option);
      return failure(Cause::malformed, R"("{}" is a section, with keys such as "{}")", key,
                     first->key);
    }
    if (const auto meant = suggest(key)) {
      return failure(Cause::malformed, R"(unknown key "{}"; did you mean "{}"?)", key, *meant);
    }
    return failure(Cause::malformed, R"(unknown key "{}"; config/fabricscope.yaml lists them all)",
                   key);
  }

  bool is_section(std::string_view name) const {
    return !name.empty() && std::ranges::count(options_, name, section_of_option) > 0;
  }

 private:
  // The right word at the wrong depth, or else a slip of the fingers. One collector's setting is
  // never offered for another's.
  std::optional<std::string_view> suggest(std::string_view key) const {
    const std::string_view section = is_section(section_of(key)) ? section_of(key) : "";
    std::vector<std::string_view> names;
    for (const Option* option : options_) {
      const std::string_view theirs = section_of_option(option);
      if (section.empty() || theirs.empty() || theirs == section) names.push_back(option->key);
      if (section.empty() && !theirs.empty()) names.push_back(theirs);
    }
    const auto misplaced = std::ranges::find(names, leaf_of(key), leaf_of);
    return misplaced != names.end() ? *misplaced : nearest(key, names);
  }

  std::vector<const Option*> options_ = all_options();
};

class Loader {
 public:
  void read_file(const std::string& path) {
    path_ = path;
    Result<std::string> content = sys::read_file(path, kMaxFileBytes);
    if (!content) return mistakes_.push_back(content.error().message);
    // yaml-cpp would take a non-breaking space for a letter, and a bare CR for no line's end.
    const std::string text = cabling::plain_text(*content);
    try {
      Progress::check(text);
      for (const YAML::Node& document : YAML::LoadAll(text)) read_section(document, "");
    } catch (const YAML::Exception& error) {
      complain(error.mark, fmt::format("not YAML: {}{}", error.msg, hint_for(text, error.mark)));
    }
  }

  void apply(const Override& given) {
    if (const auto done = set(given); !done)
      mistakes_.push_back(done.error().within(given.flag).message);
  }

  Result<Settings> finish() {
    if (mistakes_.empty()) return settings_;
    if (const size_t all = mistakes_.size(); all > kMostMistakes) {
      mistakes_.resize(kMostMistakes);
      mistakes_.back() += fmt::format(" (and {} more after this one)", all - kMostMistakes);
    }
    for (std::string& mistake : mistakes_) mistake = printable(mistake);
    return failure(Cause::malformed, "{}", fmt::join(mistakes_, "\n"));
  }

 private:
  // A flag replaces the file's value. Given again, it adds to a list and replaces anything else.
  Result<void> set(const Override& given) {
    const Option& option = *TRY(keys_.find(given.key));
    if (!std::holds_alternative<TextList>(settings_.value_of(option))) {
      return settings_.set(option, given.value);
    }
    std::string& list = flagged_lists_[given.key];
    list += "," + given.value;
    return settings_.set(option, list);
  }

  // The two things that people type and YAML does not allow.
  static std::string_view hint_for(std::string_view text, const YAML::Mark& mark) {
    for (int line = 0; line < mark.line; ++line) text.remove_prefix(text.find('\n') + 1);
    text = text.substr(0, text.find('\n'));
    if (text.find('\t') != text.npos) return "; indent with spaces, not tabs";
    if (text.find_first_of("*[") != text.npos) return "; quote a value that starts with * or [";
    return "";
  }

  void read_section(const YAML::Node& section, const std::string& name) {
    if (section.IsNull()) return;
    if (!section.IsMap()) {
      complain(section.Mark(), name.empty() ? R"(expected lines such as "interval: 5s")"
                                            : fmt::format("{}: expected keys below it", name));
      return;
    }
    for (const auto& entry : section) {
      const std::string key = name + (name.empty() ? "" : ".") + entry.first.Scalar();
      if (keys_.is_section(key)) {
        read_section(entry.second, key);
      } else if (const auto done = read_entry(key, entry.first.Mark(), entry.second); !done) {
        complain(entry.first.Mark(), done.error().message);
      }
    }
  }

  Result<void> read_entry(const std::string& key, const YAML::Mark& mark, const YAML::Node& value) {
    const Option& option = *TRY(keys_.find(key));
    if (const auto [first, is_new] = lines_.emplace(key, mark.line + 1); !is_new) {
      return failure(Cause::malformed, "{}: is already set on line {}", key, first->second);
    }
    return read_value(option, value).within(key);
  }

  Result<void> read_value(const Option& option, const YAML::Node& value) {
    if (value.IsNull()) return {};
    if (value.IsScalar()) return settings_.set(option, value.Scalar());
    if (value.IsMap()) return failure(Cause::malformed, "takes a value, not keys");
    TextList items;
    for (const YAML::Node& item : value) {
      if (!item.IsScalar()) return failure(Cause::malformed, "takes a list of plain words");
      for (const std::string_view word : split(item.Scalar(), ',')) items.emplace_back(word);
    }
    return settings_.set_value(option, items);
  }

  void complain(const YAML::Mark& mark, std::string_view what) {
    mistakes_.push_back(fmt::format("{}:{}: {}", path_, std::max(mark.line, 0) + 1, what));
  }

  Keys keys_;
  Settings settings_;
  std::string path_;
  std::map<std::string, int> lines_;
  std::map<std::string, std::string> flagged_lists_;
  std::vector<std::string> mistakes_;
};

}  // namespace

std::vector<const Option*> all_options() {
  std::vector<const Option*> options{&kInterval,      &kNodeName,        &kCollectors,
                                     &kSysfs,         &kIncludeDevices,  &kExcludeDevices,
                                     &kFollowDevices, &kNamedNamespaces, &kStateDir};
  const auto add = [&](std::span<const Option* const> more) {
    for (const Option* option : more) {
      if (std::ranges::count(options, option) == 0) options.push_back(option);
    }
  };
  add(serve::kOptions);
  add(std::array<const Option*, 3>{&kRetention, &kRecorderBytes, &diagnose::kPeakWindow});
  add(diagnose::check_options());
  add(diagnose::kChecksType.options);
  for (const CollectorType* type : catalog()) add(type->options);
  return options;
}

// Only a file that is known not to be there is passed over: it may be what demands a token.
std::string config_path(const std::string& named, const char* usual) {
  if (!named.empty() || (access(usual, F_OK) != 0 && errno == ENOENT)) return named;
  return usual;
}

Result<Settings> load_settings(const ConfigSources& sources) {
  Loader loader;
  if (!sources.path.empty()) loader.read_file(sources.path);
  for (const Override& given : sources.overrides) loader.apply(given);
  return loader.finish();
}

Result<Settings> settings_of(const ConfigSources& given) {
  return load_settings({config_path(given.path), given.overrides});
}

std::string node_name_of(const Settings& settings) {
  const std::string node = settings.get(kNodeName);
  return node.empty() ? sys::host_name() : node;
}

}  // namespace fabricscope::cli
