// A client's socket, with or without TLS. Nothing here blocks.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "fabricscope/clock.hpp"
#include "sys/fd.hpp"

struct ssl_ctx_st;
struct ssl_st;

namespace fabricscope::serve {

class Channel {
 public:
  enum class Stop { none, wants_read, wants_write, closed, tls_failed };

  // Some bytes moved, or the reason that none did.
  struct Moved {
    size_t bytes = 0;
    Stop stop = Stop::none;
  };

  Channel(sys::Fd socket, ssl_ctx_st* tls);

  int descriptor() const { return socket_.get(); }
  sys::Fd release() && { return std::move(socket_); }

  Moved receive(std::span<char> buffer);
  Moved send(std::string_view bytes);
  // The kernel had all that was received by this moment of the steady clock.
  Instant last_arrival() const;
  // Ends the sending side. What arrives after that is not decrypted.
  void finish();

 private:
  Moved tls_outcome(int returned);

  sys::Fd socket_;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> tls_;
};

}  // namespace fabricscope::serve
