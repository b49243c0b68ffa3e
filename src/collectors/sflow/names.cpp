#include "collectors/sflow/names.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <map>

#include "collectors/sflow/sflow.hpp"
#include "fabricscope/text.hpp"

namespace fabricscope::sflow {
namespace {

// Made printable, three times as many bytes are still within the limit of a label.
constexpr size_t kMostNameBytes = 80;

std::optional<Alias> parse_alias(std::string_view switches, std::string_view text) {
  const size_t equals = text.find('=');
  if (equals == text.npos) return std::nullopt;
  Alias alias{std::string(trim(switches)), std::string(trim(text.substr(0, equals))),
              std::string(trim(text.substr(equals + 1)))};
  const auto stars = [](const std::string& side) { return std::ranges::count(side, '*'); };
  if (alias.switches.empty() || alias.from.empty() || alias.to.empty() || stars(alias.from) > 1 ||
      stars(alias.to) > stars(alias.from)) {
    return std::nullopt;
  }
  return alias;
}

// The first alias that fits the given name or the id decides.
void relabel(Name& name, const std::vector<Alias>& aliases, const auto& applies_here) {
  name.label = name.given.empty() ? name.id : name.given;
  for (const Alias& alias : aliases) {
    auto renamed = alias.apply(name.label);
    if (!renamed) renamed = alias.apply(name.id);
    if (renamed && !renamed->empty() && applies_here(alias)) {
      name.label = *renamed;
      return;
    }
  }
}

}  // namespace

bool Name::learn(std::string_view sent) {
  sent = trim(sent.substr(0, kMostNameBytes));
  if (sent.empty() || sent == given) return false;
  const std::string before = std::exchange(given, printable(sent));
  return given != before;
}

Result<Alias> Alias::of_switch(std::string_view text) {
  if (auto alias = parse_alias("*", text)) return *alias;
  return failure(Cause::malformed,
                 R"("{}" is not an alias such as 10.0.0.3=leaf3 or *.example.net=*)", text);
}

Result<Alias> Alias::of_port(std::string_view text) {
  // A port's name may have slashes of its own.
  if (const size_t slash = text.find('/'); slash != text.npos) {
    if (auto alias = parse_alias(text.substr(0, slash), text.substr(slash + 1))) return *alias;
  }
  return failure(Cause::malformed,
                 R"("{}" is not an alias such as leaf3/17=swp17 or leaf*/Et*=Ethernet*)", text);
}

std::optional<std::string> Alias::apply(std::string_view name) const {
  const size_t star = from.find('*');
  if (star == from.npos) return name == from ? std::optional(to) : std::nullopt;
  const std::string_view head = std::string_view(from).substr(0, star);
  const std::string_view tail = std::string_view(from).substr(star + 1);
  if (!name.starts_with(head) || !name.substr(star).ends_with(tail)) return std::nullopt;
  std::string renamed = to;
  if (const size_t place = to.find('*'); place != to.npos) {
    renamed.replace(place, 1, name.substr(star, name.size() - star - tail.size()));
  }
  return renamed;
}

Aliases::Aliases(const TextList& checked_switches, const TextList& checked_ports) {
  for (const std::string& text : checked_switches) switches_.push_back(*Alias::of_switch(text));
  for (const std::string& text : checked_ports) ports_.push_back(*Alias::of_port(text));
}

void Aliases::label_switch(Name& name) const {
  relabel(name, switches_, [](const Alias& /*alias*/) { return true; });
}

void Aliases::label_port(const Name& its_switch, Name& name) const {
  relabel(name, ports_, [&](const Alias& alias) {
    return std::ranges::any_of(
        std::array{&its_switch.label, &its_switch.given, &its_switch.id},
        [&](const auto* text) { return fnmatch(alias.switches.c_str(), text->c_str(), 0) == 0; });
  });
}

std::vector<std::string> make_labels_distinct(std::span<Name* const> names) {
  std::multimap<std::string, Name*> holders{{std::string(kOther), nullptr}};
  std::vector<std::string> shared;
  const auto hold = [&](Name* name) {
    if (holders.count(name->label) == 1) shared.push_back(name->label);
    holders.emplace(name->label, name);
  };
  std::ranges::for_each(names, hold);
  // The id that one falls back on may be another's label, which then joins the list.
  for (size_t next = 0; next < shared.size(); ++next) {  // NOLINT(modernize-loop-convert)
    std::vector<Name*> losers;
    for (auto [at, end] = holders.equal_range(shared[next]); at != end;) {
      const bool loses = at->second != nullptr && at->second->id != at->first;
      if (loses) losers.push_back(at->second);
      at = loses ? holders.erase(at) : std::next(at);
    }
    for (Name* name : losers) {
      name->label = name->id;
      hold(name);
    }
  }
  return shared;
}

Result<void> check_switch_alias(std::string_view text) {
  TRY(Alias::of_switch(text));
  return {};
}

Result<void> check_port_alias(std::string_view text) {
  TRY(Alias::of_port(text));
  return {};
}

}  // namespace fabricscope::sflow
