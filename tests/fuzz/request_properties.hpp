// A client's bytes, through a pair of sockets to a connection and the daemon's routes.
#pragma once

#include <sys/socket.h>

#include "core/registry.hpp"
#include "core/telemetry.hpp"
#include "diagnose/peaks.hpp"
#include "properties.hpp"
#include "serve/options.hpp"
#include "serve/routes.hpp"

namespace fabricscope::fuzz {

inline constexpr std::string_view kToken = "0123456789abcdef0123456789abcdef";
inline constexpr std::string_view kNode = "a-name-for-those-with-the-token";

struct Daemon {
  Daemon() {
    const MemoryFile token(kToken);
    Settings settings;
    *settings.set(serve::kTokenFile, token.path());
    credentials = std::make_shared<serve::Credentials>(*serve::Credentials::load(settings));
    registry.name_node(std::string(kNode));
    registry.expect({{{"rdma", "mlx5_0"}, "mlx5_0"}}, 1min);
    registry.publish();
  }

  Clock clock{[] { return Instant(1h); }, [] { return WallTime(1h); }};
  Registry registry{clock, [](bool, const std::string&) {}};
  diagnose::Peaks peaks;
  Telemetry telemetry;
  serve::Answer answer = serve::routes(registry, peaks, telemetry, clock);
  std::shared_ptr<const serve::Credentials> credentials;
};

// The request arrives in two pieces.
inline std::string response_to(std::string_view request) {
  static Daemon daemon;
  std::array<int, 2> ends{};
  demand(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()) == 0,
         "there are sockets");
  const sys::Fd client = *sys::Fd::adopt(ends[0]);
  serve::Connection connection(*sys::Fd::adopt(ends[1]), daemon.credentials);
  std::string response;
  std::array<char, 16384> buffer;
  for (const auto piece :
       {request.substr(0, request.size() / 2), request.substr(request.size() / 2)}) {
    send(client.get(), piece.data(), piece.size(), MSG_NOSIGNAL);
    auto next = serve::Connection::Next::write;
    while (next == serve::Connection::Next::write) {
      next = connection.advance(daemon.answer);
      for (ssize_t size = 0; (size = recv(client.get(), buffer.data(), buffer.size(), 0)) > 0;) {
        response.append(buffer.data(), static_cast<size_t>(size));
      }
    }
    if (next != serve::Connection::Next::read) break;
  }
  return response;
}

inline bool check_request(std::string_view request) {
  const std::string response = response_to(request);
  if (response.empty()) {
    demand(request.find("\r\n\r\n") == request.npos, "a whole request is answered");
    return false;
  }
  // The library says "100 Continue" first to a client that asks for it.
  const size_t start = response.starts_with("HTTP/1.1 100 ") ? response.find("\r\n\r\n") + 4 : 0;
  const size_t end = response.find("\r\n\r\n", start);
  demand(end != response.npos, "a response has a head");
  const std::string head = response.substr(start, end + 2 - start);
  const size_t body_bytes = response.size() - end - 4;
  demand(head.starts_with("HTTP/1.1 ") && !head.starts_with("HTTP/1.1 500"), "nothing throws");
  demand(
      body_bytes == 0 || head.find(fmt::format("Content-Length: {}\r\n", body_bytes)) != head.npos,
      "a response is as long as it says");
  demand(response.find(kNode) == response.npos || request.find(kToken) != request.npos ||
             request.find('%') != request.npos,
         "nothing of the node is told without the token");
  return head.starts_with("HTTP/1.1 200");
}

}  // namespace fabricscope::fuzz
