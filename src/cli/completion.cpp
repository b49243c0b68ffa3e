// `fabricscope completion`: a shell's script, from the commands' own definitions.
#include "cli/completion.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "collectors/catalog.hpp"
#include "fabricscope/text.hpp"
#include "sys/process.hpp"

namespace fabricscope::cli {
namespace completion {
namespace {

struct Shell {
  std::string_view name;
  std::string (*script)(const std::vector<Place>&);
};

constexpr Shell kShells[] = {{"bash", for_bash}, {"zsh", for_zsh}, {"fish", for_fish}};

// By what the help calls it. An operand that it calls nothing is a file.
Value value_of(const Flag& flag) {
  using enum Value::Kind;
  const std::string& name = flag.value.empty() ? flag.name : flag.value;
  if (std::holds_alternative<bool*>(flag.target)) return {};
  if (!flag.choices.empty()) return {word, name, fmt::to_string(fmt::join(flag.choices, " "))};
  if (flag.name == "--collectors") {
    std::string names = "default";
    for (const CollectorType* type : catalog()) names += fmt::format(" {}", type->name);
    return {word_list, name, names};
  }
  if (flag.value.empty() || name == "FILE" || name == "PATH") return {file, name};
  if (name == "DIR") return {folder, name};
  if (name == lower_case(name)) return {word, name, name};
  return {text, name};
}

Place& place_after(std::string_view words, std::vector<Place>& places) {
  const auto known = std::ranges::find(places, words, &Place::after);
  if (known != places.end()) return *known;
  return places.emplace_back(
      Place{.after = std::string(words), .flags = {{"--help", "Show help"}}});
}

std::vector<Place> all_places() {
  std::vector<Place> places;
  place_after("", places).flags.push_back({"--version", "Show the version"});
  for (const Group& group : kGroups) {
    place_after("", places).commands.push_back({group.name, group.help});
  }
  for (const auto make : kCommands) {
    const Command command = offered(make());
    const auto words = split(command.name, ' ');
    place_after(words.size() > 1 ? words.front() : "", places)
        .commands.push_back({std::string(words.back()), command.help});
    Place& own = place_after(command.name, places);
    for (const Flag& flag : command.flags) {
      const bool repeats = std::holds_alternative<TextList*>(flag.target) ||
                           std::holds_alternative<Flag::Each>(flag.target);
      (flag.name.starts_with('-') ? own.flags : own.operands)
          .push_back({flag.name, flag.help, value_of(flag), repeats});
    }
  }
  return places;
}

}  // namespace
}  // namespace completion

Command completion_command() {
  using completion::kShells;
  using completion::Shell;
  const auto chosen = std::make_shared<std::string>();
  Flag shell{
      .name = "SHELL", .target = chosen.get(), .help = "bash, zsh or fish", .required = true};
  for (const Shell& known : kShells) shell.choices.push_back(known.name);
  return {
      "completion", "Print a shell's script that completes commands and flags", {shell}, [chosen] {
        const Shell* found = std::ranges::find(kShells, *chosen, &Shell::name);
        return sys::write_to_stdout(found->script(completion::all_places()));
      }};
}

}  // namespace fabricscope::cli
