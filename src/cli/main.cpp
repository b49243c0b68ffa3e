// The command line. This is the one file that includes CLI11, which is slow to compile.
#include <CLI/CLI.hpp>

#include <cstdio>
#include <functional>

#include "cli/commands.hpp"
#include "core/version.hpp"
#include "fabricscope/text.hpp"
#include "sys/log.hpp"

namespace fabricscope::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kBadInput = 2;  // the flags, the configuration or a file to decode

struct SettingFlag {
  const char* flag;
  const char* key;
  const char* value;
  const char* help;
};

constexpr SettingFlag kSettingFlags[] = {
    {"--listen", "listen", "ADDR", "Where `run` serves (default :19400)"},
    {"--interval", "interval", "DURATION", "Time between passes (default 5s; 1s for `status`)"},
    {"--collectors", "collectors", "A,B", "Collectors to run; also \"default\" and \"-name\""},
    {"--sysfs", "sysfs", "DIR", "The folder that stands for /sys"},
    {"--node-name", "node_name", "NAME", "This node's name (default: the host's)"},
    {"--compat", "compat", "node_exporter", "Also give the node_infiniband_* series"},
    {"--include-devices", "devices.include", "GLOB,...", "Only these RDMA devices"},
    {"--exclude-devices", "devices.exclude", "GLOB,...", "Never these RDMA devices"},
};

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", fmt::format("fabricscope {}", kVersion));
    app_.require_subcommand(0, 1);
    add_run();
    add_metrics();
    add_status();
    add_top();
    add_decode();
  }

  int execute(int count, char** words) {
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
    config_.path = config_path(config_.path);
    const Result<void> outcome = check_only_ ? check_config(config_) : chosen_();
    return outcome ? 0 : complain(outcome.error());
  }

 private:
  void add_run() {
    add_settings(add(app_, "run", "Serve this node's metrics", [this] { return run(config_); }));
  }

  void add_metrics() {
    CLI::App& command = add(app_, "metrics", "Make one pass and print its metrics", [this] {
      return reference_ ? metric_reference() : metrics(config_, metrics_);
    });
    add_settings(command);
    command.add_flag("--openmetrics", metrics_.open_metrics, "Print OpenMetrics");
    command.add_flag("--reference", reference_, "Describe every metric instead, in Markdown");
  }

  void add_status() {
    CLI::App& command = add(app_, "status", "Show ports with their rates, and collectors",
                            [this] { return status(config_, status_); });
    add_settings(command);
    command.add_flag("--watch", status_.watch, "Go on until interrupted");
    command.add_flag("--json", status_.json, "Print JSON; with --watch, one object a line");
  }

  void add_top() {
    CLI::App& command = add(app_, "top", "Show a daemon's RDMA flows, down to the queue pair",
                            [this] { return top(top_); });
    add_daemon(command, top_.daemon);
    command.add_option("--limit", top_.limit, "Rows to show (default 30); 0 for all")
        ->type_name("N");
    command.add_flag("--watch", top_.watch, "Go on until interrupted");
    command.add_flag("--json", top_.json, "Print all as JSON; with --watch, one object a line");
  }

  static void add_daemon(CLI::App& command, daemon_client::Address& daemon) {
    command.add_option("--url", daemon.url, fmt::format("The daemon (default {})", daemon.url))
        ->type_name("URL");
    const auto add_file = [&](const char* flag, std::string& path, const char* help) {
      return command.add_option(flag, path, help)->type_name("FILE");
    };
    http::Credentials& files = daemon.credentials;
    add_file("--token-file", files.token_file, "Its bearer token");
    add_file("--ca-file", files.authority_file,
             "Who signed its certificate (default: the system's)");
    add_file("--cert-file", files.certificate_file, "A client certificate, if it demands one")
        ->needs(add_file("--key-file", files.key_file, "That certificate's key"));
  }

  void add_decode() {
    CLI::App& decode = *app_.add_subcommand("decode", "Explain a dump")->require_subcommand(1);
    CLI::App& command = add(decode, "optics", "Explain the memory of a transceiver or a cable",
                            [this] { return decode_optics(decode_); });
    command
        .add_option("FILE", decode_.file,
                    "From `ethtool -m DEV hex on` or `raw on`, or optoe; - for standard input")
        ->required();
    command.add_flag("--json", decode_.json, "Print JSON");
  }

  CLI::App& add(CLI::App& parent, const char* name, const char* help,
                const std::function<Result<void>()>& command) {
    return *parent.add_subcommand(name, help)->callback([this, command] { chosen_ = command; });
  }

  void add_settings(CLI::App& command) {
    command
        .add_option("--config", config_.path,
                    fmt::format("Settings (default {}, if it exists)", kUsualConfigPath))
        ->type_name("FILE");
    command.add_flag("--check-config", check_only_, "Check the settings and exit");
    for (const SettingFlag& setting : kSettingFlags) {
      add_repeatable(command, setting.flag, setting.value, setting.help,
                     [&setting](const std::string& value) {
                       return Override{setting.flag, setting.key, value};
                     });
    }
    add_repeatable(command, "--set", "KEY=VALUE", "Any key of the configuration file",
                   [](const std::string& pair) {
                     const size_t equals = pair.find('=');
                     if (equals == pair.npos)
                       throw CLI::ValidationError("--set", "expected KEY=VALUE");
                     return Override{"--set " + pair.substr(0, equals), pair.substr(0, equals),
                                     pair.substr(equals + 1)};
                   });
  }

  void add_repeatable(CLI::App& command, const char* flag, const char* value, const char* help,
                      const std::function<Override(const std::string&)>& read) {
    command.add_option(flag)
        ->description(help)
        ->type_name(value)
        ->expected(1)
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
        ->each([this, read](const std::string& text) { config_.overrides.push_back(read(text)); });
  }

  // CLI11 lists the words that it did not expect. The first one and its likely meaning help more.
  std::string explain(const CLI::ParseError& error) {
    const std::vector<std::string> unexpected = app_.remaining(true);
    if (unexpected.empty()) return fmt::format("{}; see --help", error.what());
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

  static int complain(const Error& error) {
    for (const auto line : split(error.message, '\n')) sys::log(sys::Severity::error, line);
    return error.cause == Cause::malformed || error.cause == Cause::missing ? kBadInput : kFailed;
  }

  CLI::App app_{"Which link, why, and whose job it hurts: RDMA fabric metrics for GPU nodes.",
                "fabricscope"};
  std::function<Result<void>()> chosen_;
  ConfigSources config_;
  bool check_only_ = false;
  bool reference_ = false;
  MetricsFlags metrics_;
  StatusFlags status_;
  TopFlags top_;
  DecodeFlags decode_;
};

}  // namespace
}  // namespace fabricscope::cli

int main(int count, char** words) {
  using namespace fabricscope;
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
