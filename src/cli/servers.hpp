// How every command is told of a daemon, and of Prometheus.
#pragma once

#include "cli/flags.hpp"
#include "clients/daemon.hpp"
#include "clients/prometheus.hpp"

namespace fabricscope::cli {

// --url, --token-file, --ca-file, --cert-file and --key-file.
Flags daemon_flags(daemon_client::Address& given);

// The one that --url names, or else this node's, where its settings say that it listens.
Result<daemon_client::Address> find_daemon(const daemon_client::Address& given,
                                           const Settings& settings);

// --prometheus, which comes first, and --prometheus-token-file and so on.
Flags prometheus_flags(prometheus_client::Server& server, std::string help);

// Each use adds one of PromQL's matchers, and a comma.
Flag match_flag(std::string& matchers);

}  // namespace fabricscope::cli
