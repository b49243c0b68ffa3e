// `fabricscope manual`: the manual page, from the commands' own definitions.
#include <algorithm>

#include "cli/commands.hpp"
#include "collectors/catalog.hpp"
#include "core/version.hpp"
#include "sys/process.hpp"

namespace fabricscope::cli {
namespace {

constexpr std::string_view kManualOpening = R"(.TH FABRICSCOPE 1 "" "fabricscope {}" "User Commands"
.nh
.ad l
.SH NAME
fabricscope \- RDMA fabric metrics and diagnosis for GPU nodes
.SH SYNOPSIS
.B fabricscope
.I COMMAND
.RI [ FLAG ...]
.br
.B fabricscope
.RI [ COMMAND ]
.B \-\-help
.br
.B fabricscope \-\-version
.SH DESCRIPTION
fabricscope tells Prometheus which link of a GPU cluster is sick or congested, why, and whose job is
on it. It needs no configuration, and never changes a device's settings or resets a counter.
.PP
A
.I DURATION
is written 500ms, 5s, 1m30s, 1h or 7d.
A flag that takes a list may be repeated.
)";

constexpr std::string_view kManualClosing = R"(.SH EXIT STATUS
.TP
.B 0
It worked, even if some sources did not: the output says which.
.TP
.B 1
It could not work, as when the port is taken, or a server is away or refuses.
.TP
.B 2
A flag, the configuration, or a file that they name is wrong, missing or unreadable.
.PP
.BR check ", " probe " and " why
give their verdict as the status instead, and 3, "could not tell", for every error.
.SH SIGNALS
.B run
reloads its configuration on SIGHUP, and ends on SIGTERM or SIGINT.
.SH FILES
.TP
.I /etc/fabricscope/fabricscope.yaml
The settings, if it exists.
.TP
.I /var/lib/fabricscope
What outlives the daemon, such as the snapshots that it takes by itself.
.TP
.IR PREFIX /share/fabricscope
The whole manual in docs/; every setting, Prometheus rules, dashboards and hooks in config/; and the
drop-ins for collectors that need more rights in systemd/.
.I PREFIX
is /usr or /usr/local.
.SH SEE ALSO
.BR rdma (8),
.BR ethtool (8),
.BR devlink (8),
.BR systemctl (1)
)";

// Text for a line of its own. What is `quoted` is set in bold.
std::string roff(std::string_view text) {
  std::string escaped = text.starts_with('.') ? R"(\&)" : "";
  bool bold = false;
  for (const char letter : text) {
    switch (letter) {
      case '\\': escaped += R"(\e)"; break;
      case '-': escaped += R"(\-)"; break;
      case '\'': escaped += R"(\(aq)"; break;
      case '`':
        bold = !bold;
        escaped += bold ? R"(\fB)" : R"(\fR)";
        break;
      default: escaped += letter;
    }
  }
  return escaped;
}

std::string flag_in_roff(const Flag& flag) {
  if (!flag.name.starts_with('-')) {
    const bool several = std::holds_alternative<TextList*>(flag.target);
    return fmt::format(R"(\fI{}\fR{})", roff(flag.name), several ? "..." : "");
  }
  const std::string name = fmt::format(R"(\fB{}\fR)", roff(flag.name));
  return flag.value.empty() ? name : fmt::format(R"({} \fI{}\fR)", name, roff(flag.value));
}

std::string command_in_roff(const Command& command) {
  std::string required;
  std::string operands;
  std::string list;
  for (const Flag& flag : command.flags) {
    const std::string shown = flag_in_roff(flag);
    std::string help = roff(flag.help);
    if (!flag.name.starts_with('-')) {
      operands += flag.required ? " " + shown : fmt::format(" [{}]", shown);
      if (!flag.value.empty()) help += fmt::format(R"(; written \fI{}\fR)", roff(flag.value));
    } else if (flag.required) {
      required += " " + shown;
    }
    if (!flag.needs.empty()) help += fmt::format(R"(; it needs \fB{}\fR)", roff(flag.needs));
    list += fmt::format(".TP\n{}\n{}.\n", shown, help);
  }
  const bool has_options = std::ranges::any_of(
      command.flags, [](const Flag& flag) { return flag.name.starts_with('-') && !flag.required; });
  return fmt::format(".SS {0}\n\\fBfabricscope {0}\\fR{1}{2}{3}\n.PP\n{4}.\n{5}", command.name,
                     required, has_options ? R"( [\fIFLAG\fR...])" : "", operands,
                     roff(command.help), list);
}

std::string manual_page() {
  std::string page = fmt::format(kManualOpening, kVersion) + ".SH COMMANDS\n";
  for (const auto make : kCommands) page += command_in_roff(offered(make()));
  page += ".SH COLLECTORS\n";
  for (const CollectorType* type : catalog()) {
    page += fmt::format(".TP\n\\fB{}\\fR{}\n{}\n", type->name,
                        type->on_by_default ? "" : " (off by default)", roff(type->summary));
  }
  return page.append(kManualClosing);
}

}  // namespace

Command manual_command() {
  return {"manual", "Print the manual page, for `man -l -`", {}, [] {
            return sys::write_to_stdout(manual_page());
          }};
}

}  // namespace fabricscope::cli
