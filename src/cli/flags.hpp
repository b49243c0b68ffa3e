// A command and its flags, as data. Each command declares its own, and main.cpp reads the command
// line by walking them.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "fabricscope/settings.hpp"

namespace fabricscope::cli {

struct Flag {
  // Called with the value each time that the flag is given.
  using Each = std::function<Result<void>(const std::string&)>;

  std::string name;  // "--limit", or "FILE" for an argument
  // A bool takes no value. A list takes commas, and may be given again.
  std::variant<bool*, std::string*, uint64_t*, Duration*, TextList*, Each> target;
  std::string value;  // what the help calls it: "N"
  std::string help;
  bool required = false;
  std::vector<std::string_view> choices;  // where only these will do
  std::string needs;                      // an earlier flag that must come with it
  bool hidden = false;                    // taken, but not offered: it means nothing here
};

using Flags = std::vector<Flag>;

// How a command ended: with an error, or with an exit code, which is 0 if it gave none.
struct Outcome {
  Outcome(const Result<void>& done) : code(done ? Result<int>(0) : done.error()) {}
  Outcome(Result<int> chosen) : code(std::move(chosen)) {}

  Result<int> code;
};

struct Command {
  std::string name;  // "top", or "decode optics" in a group that commands.hpp lists
  std::string help;
  Flags flags;
  // It keeps alive what the flags point to. An error that is `malformed` or `missing` is bad input,
  // and exits with 2; any other exits with 1.
  std::function<Outcome()> run;
  // Replaces those two codes, for mistakes in the flags too. It is given the command line.
  std::function<int(std::span<const std::string_view> words)> exit_code_of_error{};
};

// Checks one value of a flag and stores it.
Result<void> assign(const Flag& flag, const std::string& text);

Flags operator+(Flags first, const Flags& second);

// --json, with what is special about it in this command.
Flag json_flag(bool& json, std::string_view remark = "");

// --watch, and --json with it.
Flags watch_flags(bool& watch, bool& json);

// --limit, of a list for a person.
Flag limit_flag(uint64_t& limit);

// The command as the help, the manual and the shells offer it.
Command offered(Command command);

}  // namespace fabricscope::cli
