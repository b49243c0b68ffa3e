// Addresses as users write them, and a socket that listens on one.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "fabricscope/result.hpp"
#include "sys/fd.hpp"

namespace fabricscope::sys {

struct Endpoint {
  std::string host;  // empty for every address
  uint16_t port = 0;
};

// "19400", ":19400", "127.0.0.1:19400", "localhost:19400" or "[::1]:19400".
Result<Endpoint> parse_endpoint(std::string_view text);
Result<void> check_endpoint(std::string_view text);

// A non-blocking socket of `type`, SOCK_STREAM or SOCK_DGRAM, that nobody else can bind as well.
Result<Fd> listen_on(std::string_view endpoint, int type);

// The address that a socket is bound to, which tells the port where 0 was asked for.
std::string local_endpoint(const Fd& socket);

}  // namespace fabricscope::sys
