// One client: a request, its answer, and the end. Each step goes as far as it can without waiting.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "serve/channel.hpp"
#include "serve/credentials.hpp"

namespace fabricscope::serve {

struct Request {
  std::string_view text;
  Instant arrived;  // by the steady clock, and never too early
};

using Write = std::function<void(std::string_view bytes)>;
using Answer = std::function<void(const Request&, const Credentials&, const Write&)>;

class Connection {
 public:
  static constexpr size_t kMaxRequestBytes = 16 * 1024;

  enum class Next { read, write, close, too_large, tls_failed };

  Connection(sys::Fd socket, std::shared_ptr<const Credentials> credentials);

  int descriptor() const { return channel_.descriptor(); }
  sys::Fd release() && { return std::move(channel_).release(); }
  // Bytes held for a client that is slow to read.
  size_t backlog() const { return backlog_.size(); }

  Next advance(const Answer& answer);

 private:
  enum class Stage { request, response, farewell };

  Next receive_request(const Answer& answer);
  void write(std::string_view bytes);
  Next send_backlog();
  Next await_close();

  std::shared_ptr<const Credentials> credentials_;
  Channel channel_;
  Stage stage_ = Stage::request;
  std::string request_;
  std::string backlog_;
  size_t backlog_sent_ = 0;
};

}  // namespace fabricscope::serve
