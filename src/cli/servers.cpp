#include "cli/servers.hpp"

#include <unistd.h>

#include <algorithm>

#include "serve/options.hpp"

namespace fabricscope::cli {
namespace {

Flags credential_flags(http::Credentials& files, std::string_view prefix) {
  const auto named = [&](std::string_view kind) {
    return fmt::format("--{}{}-file", prefix, kind);
  };
  return {
      {named("token"), &files.token_file, "FILE", "Its bearer token"},
      {named("ca"), &files.authority_file, "FILE",
       "Who signed its certificate (default: the system's)"},
      {named("key"), &files.key_file, "FILE", "The key of a client certificate"},
      {.name = named("cert"),
       .target = &files.certificate_file,
       .value = "FILE",
       .help = "That certificate, if it demands one",
       .needs = named("key")},
  };
}

Result<void> add_matcher(std::string_view pair, std::string& matchers) {
  const size_t equals = pair.find('=');
  const std::string_view name = pair.substr(0, equals);
  const auto is_plain = [](uint8_t letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  if (equals == 0 || equals == pair.npos || !std::ranges::all_of(name, is_plain)) {
    return failure(Cause::malformed, R"("{}" is not LABEL=VALUE)", pair);
  }
  std::string_view value = pair.substr(equals + 1);
  // As PromQL has them.
  const bool is_pattern = value.starts_with('~');
  if (is_pattern) value.remove_prefix(1);
  if (value.size() > 1 && value.starts_with('"') && value.ends_with('"')) {
    value = value.substr(1, value.size() - 2);
  }
  matchers +=
      fmt::format("{}{}{},", name, is_pattern ? "=~" : "=", prometheus_client::quote(value));
  return {};
}

}  // namespace

Flags daemon_flags(daemon_client::Address& given) {
  const auto set_url = [&given](const std::string& text) -> Result<void> {
    TRY(http::parse_url(text));
    given.url = text;
    return {};
  };
  return Flags{{"--url", set_url, "URL", "The daemon (default: this node's, by its settings)"}} +
         credential_flags(given.credentials, "");
}

Result<daemon_client::Address> find_daemon(const daemon_client::Address& given,
                                           const Settings& settings) {
  if (!given.url.empty()) return given;
  auto [host, port] = TRY(sys::parse_endpoint(settings.get(serve::kListen)));
  if (host.empty() || host == "0.0.0.0") host = "127.0.0.1";
  if (host == "::") host = "::1";
  if (host.find(':') != host.npos) host = fmt::format("[{}]", host);
  const bool is_tls = !settings.get(serve::kCertificateFile).empty();
  daemon_client::Address daemon{fmt::format("{}://{}:{}", is_tls ? "https" : "http", host, port),
                                given.credentials};
  // A user who may not read the daemon's token can still do without a daemon.
  const std::string token_file = settings.get(serve::kTokenFile);
  if (daemon.credentials.token_file.empty() && access(token_file.c_str(), R_OK) == 0) {
    daemon.credentials.token_file = token_file;
  }
  return daemon;
}

Flags prometheus_flags(prometheus_client::Server& server, std::string help) {
  Flags files = credential_flags(server.credentials, "prometheus-");
  for (Flag& flag : files) {
    if (flag.needs.empty()) flag.needs = "--prometheus";
  }
  return Flags{{"--prometheus", &server.url, "URL", std::move(help)}} + files;
}

Flag match_flag(std::string& matchers) {
  return {.name = "--match",
          .target = [&matchers](const std::string& pair) { return add_matcher(pair, matchers); },
          .value = "LABEL=VALUE",
          .help = "Only these series, where it has several clusters",
          .needs = "--prometheus"};
}

}  // namespace fabricscope::cli
