#include <fmt/format.h>

#include <algorithm>

#include "cli/completion.hpp"

namespace fabricscope::cli::completion {
namespace {

using enum Value::Kind;

// It needs nothing of the package bash-completion. Readline quotes the names of files.
constexpr std::string_view kBashScript = R"(# Made by `fabricscope completion bash`.
_fabricscope() {{
  local word=$2 before=${{COMP_WORDS[COMP_CWORD - 1]}} words='' flags='' head='' files=''
  [[ $before != = ]] || before=${{COMP_WORDS[COMP_CWORD - 2]}}
  case "${{COMP_WORDS[*]:1:COMP_CWORD-1}} " in
{}  esac
  [[ $word != -* || ! $flags ]] || words=$flags files=''
  [[ ! $files ]] || compopt -o "$files"
  mapfile -t COMPREPLY < <(compgen -P "$head" -W "$words" -- "${{word#"$head"}}")
}}
complete -F _fabricscope fabricscope
)";

constexpr std::string_view kZshScript = R"(#compdef fabricscope
# Made by `fabricscope completion zsh`.
_fabricscope() {{
  local -a commands
  case "${{words[2,CURRENT-1]}} " in
{}  esac
}}
if [[ $funcstack[1] == _fabricscope ]]; then
  _fabricscope "$@"
else
  compdef _fabricscope fabricscope
fi
)";

constexpr std::string_view kFishScript = R"(# Made by `fabricscope completion fish`.
function __fabricscope_after
    set -l typed (commandline -opc)
    set -e typed[1]
    string match -q -- $argv[1] "$typed "
end
complete -c fabricscope -f
{})";

// One word to any of the three shells.
std::string shell_word(std::string_view plain) {
  std::string quoted = "'";
  for (const char letter : plain) {
    const bool special = letter == '\'' || letter == '\\';
    quoted += special ? fmt::format(R"('\{}')", letter) : std::string(1, letter);
  }
  return quoted + "'";
}

std::string names_of(const std::vector<Offer>& offers) {
  std::string names;
  for (const Offer& offer : offers) names += (names.empty() ? "" : " ") + offer.name;
  return names;
}

// To match the words before the cursor, with a space after them.
std::string case_pattern(const Place& place) {
  return shell_word(place.after + " ") + (place.commands.empty() ? "*" : "");
}

std::string bash_action(const Value& value) {
  switch (value.kind) {
    case file: return "files=default";
    case folder: return "files=dirnames";
    case word: return "words=" + shell_word(value.words);
    case word_list: return R"(head=${word%"${word##*,}"} words=)" + shell_word(value.words);
    default: return ":";
  }
}

std::string zsh_escaped(std::string_view plain) {
  std::string escaped;
  for (const char letter : plain) {
    if (std::string_view(R"([]:\)").find(letter) != std::string_view::npos) escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

std::string zsh_action(const Value& value) {
  const std::string message = ":" + zsh_escaped(value.name) + ":";
  switch (value.kind) {
    case none: return "";
    case file: return message + "_files";
    case folder: return message + "_files -/";
    case word: return message + "(" + value.words + ")";
    case word_list: return message + "_sequence compadd - " + value.words;
    default: return message + " ";
  }
}

std::string fish_action(const Value& value) {
  switch (value.kind) {
    case file: return " -F";
    case folder: return " -f -a '(__fish_complete_directories)'";
    case word: return " -f -a " + shell_word(value.words);
    case word_list:
      return " -f -a " + shell_word(fmt::format(
                             R"((__fish_complete_list , "string split ' ' '{}'"))", value.words));
    default: return " -f";
  }
}

}  // namespace

std::string for_bash(const std::vector<Place>& places) {
  std::string cases;
  for (const Place& place : places) {
    cases += fmt::format("  {})\n    case $before in\n", case_pattern(place));
    for (const Offer& flag : place.flags) {
      if (flag.value.kind == none) continue;
      cases += fmt::format("    {}) {} ;;\n", flag.name, bash_action(flag.value));
    }
    const std::string flags = names_of(place.flags);
    const Value next =
        place.operands.empty()
            ? Value{word, "", place.commands.empty() ? flags : names_of(place.commands)}
            : place.operands.front().value;
    cases +=
        fmt::format("    *) flags={}; {} ;;\n    esac ;;\n", shell_word(flags), bash_action(next));
  }
  return fmt::format(kBashScript, cases);
}

std::string for_zsh(const std::vector<Place>& places) {
  std::string cases;
  for (const Place& place : places) {
    cases += fmt::format("  {})\n", case_pattern(place));
    // _arguments takes the first word for the program.
    const auto depth = std::ranges::count(place.after, ' ') + (place.after.empty() ? 0 : 1);
    if (depth > 0) cases += fmt::format("    shift {0} words; (( CURRENT -= {0} ))\n", depth);
    for (const Offer& command : place.commands) {
      cases += fmt::format("    commands+=({})\n", shell_word(command.name + ":" + command.help));
    }
    std::vector<std::string> specifications;
    specifications.reserve(place.flags.size() + place.operands.size() + 1);
    for (const Offer& flag : place.flags) {
      specifications.push_back(fmt::format("{}{}{}[{}]{}", flag.repeats ? "*" : "", flag.name,
                                           flag.value.kind == none ? "" : "=",
                                           zsh_escaped(flag.help), zsh_action(flag.value)));
    }
    for (const Offer& operand : place.operands) {
      specifications.push_back((operand.repeats ? "*" : "") + zsh_action(operand.value));
    }
    if (!place.commands.empty()) specifications.emplace_back(": :{_describe command commands}");
    cases += "    _arguments";
    for (const std::string& one : specifications) cases += " \\\n      " + shell_word(one);
    cases += " ;;\n";
  }
  return fmt::format(kZshScript, cases);
}

std::string for_fish(const std::vector<Place>& places) {
  std::string lines;
  for (const Place& place : places) {
    const std::string start =
        fmt::format(R"(complete -c fabricscope -n "__fabricscope_after '{} {}'")", place.after,
                    place.commands.empty() ? "*" : "");
    for (const Offer& command : place.commands) {
      lines += fmt::format("{} -a {} -d {}\n", start, command.name, shell_word(command.help));
    }
    for (const Offer& flag : place.flags) {
      lines += fmt::format("{} -l {}{} -d {}\n", start, flag.name.substr(2),
                           flag.value.kind == none ? "" : " -r" + fish_action(flag.value),
                           shell_word(flag.help));
    }
    if (!place.operands.empty()) lines += start + fish_action(place.operands.front().value) + "\n";
  }
  return fmt::format(kFishScript, lines);
}

}  // namespace fabricscope::cli::completion
