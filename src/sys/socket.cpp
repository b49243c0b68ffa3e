#include "sys/socket.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <memory>
#include <vector>

#include "fabricscope/text.hpp"

namespace fabricscope::sys {
namespace {

Result<Fd> bind_to(const addrinfo& address) {
  Fd bound = TRY(
      Fd::adopt(socket(address.ai_family, address.ai_socktype | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)));
  const int on = 1;
  const int off = 0;
  const bool is_stream = address.ai_socktype == SOCK_STREAM;
  // On TCP this only lets a successor past the old connections. On UDP it would share the port.
  if (is_stream) setsockopt(bound.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (address.ai_family == AF_INET6) {
    setsockopt(bound.get(), IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
  }
  if (bind(bound.get(), address.ai_addr, address.ai_addrlen) < 0) return system_failure(errno);
  if (is_stream && listen(bound.get(), SOMAXCONN) < 0) return system_failure(errno);
  return bound;
}

Result<Fd> bind_first(const Endpoint& endpoint, int type) {
  const addrinfo hints{.ai_flags = AI_PASSIVE | AI_NUMERICSERV, .ai_socktype = type};
  addrinfo* found = nullptr;
  const bool everywhere = endpoint.host.empty();
  if (const int code = getaddrinfo(everywhere ? nullptr : endpoint.host.c_str(),
                                   std::to_string(endpoint.port).c_str(), &hints, &found)) {
    return failure(Cause::failed, "{}", lower_case(gai_strerror(code)));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);

  // IPv6's wildcard takes in IPv4 too. Of a name's addresses, clients most often try IPv4.
  std::vector<const addrinfo*> addresses;
  for (const int family :
       everywhere ? std::array{AF_INET6, AF_INET} : std::array{AF_INET, AF_INET6}) {
    for (const addrinfo* at = found; at != nullptr; at = at->ai_next) {
      if (at->ai_family == family) addresses.push_back(at);
    }
  }

  Result<Fd> bound = system_failure(EAFNOSUPPORT);
  for (const addrinfo* address : addresses) {
    bound = bind_to(*address);
    if (bound || (bound.error().code != EAFNOSUPPORT && bound.error().code != EADDRNOTAVAIL)) break;
  }
  return bound;
}

}  // namespace

Result<Endpoint> parse_endpoint(std::string_view text) {
  const size_t colon = text.rfind(':');
  std::string_view host = colon == std::string_view::npos ? "" : text.substr(0, colon);
  const auto port = parse_count(text.substr(colon + 1));
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  if (!port || *port > UINT16_MAX || host.find_first_of(bracketed ? "/ " : ":/ ") != host.npos) {
    return failure(Cause::malformed,
                   R"("{}" is not an address such as :19400, 127.0.0.1:19400 or [::1]:19400)",
                   text);
  }
  return Endpoint{std::string(host), static_cast<uint16_t>(*port)};
}

Result<void> check_endpoint(std::string_view text) {
  TRY(parse_endpoint(text));
  return {};
}

Result<Fd> listen_on(std::string_view endpoint, int type) {
  Result<Fd> bound = bind_first(TRY(parse_endpoint(endpoint)), type);
  if (bound) return bound;
  Error error = bound.error().within(fmt::format("cannot listen on {}", endpoint));
  if (error.code == EADDRINUSE) error.message += "; is another fabricscope running?";
  return error;
}

std::string local_endpoint(const Fd& socket) {
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getsockname(socket.get(), address, &size);
  getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
              NI_NUMERICHOST | NI_NUMERICSERV);
  return storage.ss_family == AF_INET6 ? fmt::format("[{}]:{}", host.data(), port.data())
                                       : fmt::format("{}:{}", host.data(), port.data());
}

}  // namespace fabricscope::sys
