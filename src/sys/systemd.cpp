#include "sys/systemd.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>

#include "sys/fd.hpp"
#include "sys/process.hpp"

namespace fabricscope::sys {

void notify_systemd(std::string_view state) {
  const std::string_view path = environment("NOTIFY_SOCKET");
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.empty() || path.size() >= sizeof address.sun_path) return;
  path.copy(address.sun_path, path.size());
  if (path.starts_with('@')) address.sun_path[0] = '\0';  // the abstract namespace

  if (const auto sender = Fd::adopt(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0))) {
    sendto(sender->get(), state.data(), state.size(), MSG_NOSIGNAL,
           reinterpret_cast<const sockaddr*>(&address),
           static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + path.size()));
  }
}

}  // namespace fabricscope::sys
