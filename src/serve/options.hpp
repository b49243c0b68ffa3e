// The HTTP server's settings.
#pragma once

#include "fabricscope/settings.hpp"
#include "sys/socket.hpp"

namespace fabricscope::serve {

inline constexpr Setting<std::string> kListen{
    "listen", ":19400", {.check = sys::check_endpoint, .needs_restart = true}};
inline constexpr Setting<uint64_t> kWorkers{
    "http.workers", "2", {.least = "1", .most = "16", .needs_restart = true}};
inline constexpr Setting<uint64_t> kMaxConnections{
    "http.max_connections", "256", {.least = "4", .most = "4096", .needs_restart = true}};
inline constexpr Setting<Duration> kTimeout{
    "http.timeout", "10s", {.least = "100ms", .most = "5m", .needs_restart = true}};
inline constexpr Setting<std::string> kCertificateFile{"http.tls_certificate_file", ""};
inline constexpr Setting<std::string> kKeyFile{"http.tls_key_file", ""};
inline constexpr Setting<std::string> kClientCaFile{"http.client_ca_file", ""};
inline constexpr Setting<std::string> kTokenFile{"http.bearer_token_file", ""};

inline constexpr const Option* kOptions[] = {&kListen,       &kWorkers,         &kMaxConnections,
                                             &kTimeout,      &kCertificateFile, &kKeyFile,
                                             &kClientCaFile, &kTokenFile};

}  // namespace fabricscope::serve
