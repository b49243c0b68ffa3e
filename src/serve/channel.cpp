#include "serve/channel.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <algorithm>
#include <climits>
#include <new>

namespace fabricscope::serve {
namespace {

Channel::Moved plain_outcome(ssize_t returned, Channel::Stop when_blocked) {
  if (returned > 0) return {static_cast<size_t>(returned)};
  const bool blocked = returned < 0 && (errno == EAGAIN || errno == EINTR);
  return {0, blocked ? when_blocked : Channel::Stop::closed};
}

int clamped(size_t size) {
  return static_cast<int>(std::min<size_t>(size, INT_MAX));
}

}  // namespace

Channel::Channel(sys::Fd socket, ssl_ctx_st* tls)
    : socket_(std::move(socket)), tls_(tls != nullptr ? SSL_new(tls) : nullptr, SSL_free) {
  if (tls == nullptr) return;
  if (!tls_ || SSL_set_fd(tls_.get(), socket_.get()) != 1) throw std::bad_alloc();
  SSL_set_accept_state(tls_.get());  // the first read does the handshake
}

Channel::Moved Channel::receive(std::span<char> buffer) {
  if (tls_) return tls_outcome(SSL_read(tls_.get(), buffer.data(), clamped(buffer.size())));
  return plain_outcome(recv(socket_.get(), buffer.data(), buffer.size(), 0), Stop::wants_read);
}

Channel::Moved Channel::send(std::string_view bytes) {
  if (tls_) return tls_outcome(SSL_write(tls_.get(), bytes.data(), clamped(bytes.size())));
  return plain_outcome(::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL),
                       Stop::wants_write);
}

Instant Channel::last_arrival() const {
  constexpr Duration kLongestTick = 10ms;  // the kernel counts this age in ticks
  tcp_info info{};
  socklen_t size = sizeof info;
  getsockopt(socket_.get(), IPPROTO_TCP, TCP_INFO, &info, &size);
  const Duration age = 1ms * info.tcpi_last_data_recv - kLongestTick;
  return std::chrono::steady_clock::now() - std::max<Duration>(age, 0s);
}

void Channel::finish() {
  if (tls_) {
    SSL_shutdown(tls_.get());
    ERR_clear_error();
    tls_.reset();
  }
  shutdown(socket_.get(), SHUT_WR);
}

Channel::Moved Channel::tls_outcome(int returned) {
  if (returned > 0) return {static_cast<size_t>(returned)};
  const int error = SSL_get_error(tls_.get(), returned);
  const bool hung_up = ERR_GET_REASON(ERR_peek_error()) == SSL_R_UNEXPECTED_EOF_WHILE_READING;
  ERR_clear_error();  // the queue is the thread's, and would be blamed on its next connection
  if (error == SSL_ERROR_WANT_READ) return {0, Stop::wants_read};
  if (error == SSL_ERROR_WANT_WRITE) return {0, Stop::wants_write};
  return {0, error == SSL_ERROR_SSL && !hung_up ? Stop::tls_failed : Stop::closed};
}

}  // namespace fabricscope::serve
