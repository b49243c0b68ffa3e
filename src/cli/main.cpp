// The command line. This is the one file that includes CLI11, which is slow to compile.
#include <CLI/CLI.hpp>

#include <csignal>
#include <cstdio>

#include "cli/commands.hpp"
#include "core/version.hpp"
#include "fabricscope/text.hpp"
#include "sys/log.hpp"

namespace fabricscope::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kBadInput = 2;  // the flags, the configuration or a file to decode

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", fmt::format("fabricscope {}", kVersion));
    app_.require_subcommand(0, 1);
    for (const auto make : kCommands) commands_.push_back(make());
    for (const Command& command : commands_) add(command);
  }

  int execute(int count, char** words) {
    words_.assign(words, words + count);
    try {
      app_.parse(count, words);
    } catch (const CLI::Success& help) {
      return app_.exit(help);
    } catch (const CLI::ParseError& error) {
      return complain({Cause::malformed, explain(error)});
    }
    if (!chosen_) {
      std::fputs(app_.help().c_str(), stderr);
      return kBadInput;
    }
    try {
      const Result<int> code = chosen_->run().code;
      return code ? *code : complain(code.error());
    } catch (const std::exception& exception) {
      return complain({Cause::failed, exception.what()});
    }
  }

 private:
  void add(const Command& command) {
    const auto words = split(command.name, ' ');
    CLI::App& parent = words.size() > 1 ? group(words.front()) : app_;
    CLI::App& added = *parent.add_subcommand(std::string(words.back()), command.help);
    added.preparse_callback([this, &command](size_t /*words*/) { chosen_ = &command; });
    for (const Flag& flag : command.flags) add(added, flag);
  }

  CLI::App& group(std::string_view name) {
    const auto made = app_.get_subcommands([&](CLI::App* app) { return app->get_name() == name; });
    if (!made.empty()) return *made.front();
    const Group* listed = std::ranges::find(kGroups, name, &Group::name);
    if (listed == std::end(kGroups)) throw std::logic_error("a command's group is not listed");
    return *app_.add_subcommand(listed->name, listed->help)->require_subcommand(1);
  }

  static void add(CLI::App& command, const Flag& flag) {
    CLI::Option* option = nullptr;
    if (bool* const* on = std::get_if<bool*>(&flag.target)) {
      option = command.add_flag(flag.name, **on, flag.help);
    } else {
      option = command.add_option(flag.name)->description(flag.help)->type_name(flag.value);
      option->expected(1)->each([&flag](const std::string& text) {
        const Result<void> assigned = assign(flag, text);
        if (!assigned) throw CLI::ParseError(assigned.error().message, kBadInput);
      });
    }
    if (std::holds_alternative<TextList*>(flag.target) ||
        std::holds_alternative<Flag::Each>(flag.target)) {
      option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    }
    if (std::holds_alternative<TextList*>(flag.target) && option->get_positional()) {
      option->expected(1, -1)->allow_extra_args();
    }
    if (!flag.needs.empty()) option->needs(flag.needs);
    if (flag.hidden) option->group("");
    option->required(flag.required);
  }

  // CLI11 lists the words that it did not expect. The first one and its likely meaning help more.
  std::string explain(const CLI::ParseError& error) {
    const std::vector<std::string> unexpected = app_.remaining(true);
    if (unexpected.empty()) {
      std::string said = error.what();
      if (dynamic_cast<const CLI::RequiresError*>(&error) != nullptr) {
        said = CLI::detail::find_and_replace(said, " requires ", " needs ");  // as the help says
      }
      return said + "; see --help";
    }
    CLI::App* command = &app_;
    while (!command->get_subcommands().empty()) command = command->get_subcommands().front();

    std::vector<std::string> known;
    for (const CLI::Option* option : command->get_options()) known.push_back(option->get_name());
    for (const CLI::App* below : command->get_subcommands({})) known.push_back(below->get_name());
    const std::string word = unexpected[0].substr(0, unexpected[0].find('='));
    if (std::ranges::count(known, word) > 0) return fmt::format("{} goes after the command", word);
    const auto meant = nearest(word, std::vector<std::string_view>(known.begin(), known.end()));
    return fmt::format(R"(unexpected "{}"; {})", printable(word),
                       meant ? fmt::format(R"(did you mean "{}"?)", *meant) : "see --help");
  }

  int complain(const Error& error) const {
    if (error.code == EPIPE) {  // as in `| head`: end in silence, as other programs do
      std::signal(SIGPIPE, SIG_DFL);
      std::raise(SIGPIPE);
    }
    for (const auto line : split(error.message, '\n')) sys::log(sys::Severity::error, line);
    if (chosen_ && chosen_->exit_code_of_error) return chosen_->exit_code_of_error(words_);
    return error.cause == Cause::malformed || error.cause == Cause::missing ? kBadInput : kFailed;
  }

  CLI::App app_{"Which link, why, and whose job it hurts: RDMA fabric metrics for GPU nodes.",
                "fabricscope"};
  std::vector<Command> commands_;
  std::vector<std::string_view> words_;
  const Command* chosen_ = nullptr;
};

}  // namespace
}  // namespace fabricscope::cli

int main(int count, char** words) {
  using namespace fabricscope;
  std::signal(SIGPIPE, SIG_IGN);  // a server or a client that hangs up is an error like any other
  int code = cli::kFailed;
  try {
    code = cli::CommandLine().execute(count, words);
  } catch (const std::exception& exception) {
    sys::log(sys::Severity::error, exception.what());
  }
  // No static destructors: a stuck worker may wake at any moment, and would find them gone.
  std::fflush(nullptr);
  std::_Exit(code);
}
