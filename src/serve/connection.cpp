#include "serve/connection.hpp"

#include <array>

namespace fabricscope::serve {
namespace {

Connection::Next next_after(Channel::Stop stop) {
  switch (stop) {
    case Channel::Stop::none:
    case Channel::Stop::wants_read: return Connection::Next::read;
    case Channel::Stop::wants_write: return Connection::Next::write;
    case Channel::Stop::tls_failed: return Connection::Next::tls_failed;
    case Channel::Stop::closed: break;
  }
  return Connection::Next::close;
}

// No route takes a body, so a request is whole at its first empty line.
bool is_whole(std::string_view request) {
  return request.find("\n\r\n") != request.npos || request.find("\n\n") != request.npos;
}

}  // namespace

Connection::Connection(sys::Fd socket, std::shared_ptr<const Credentials> credentials)
    : credentials_(std::move(credentials)), channel_(std::move(socket), credentials_->tls()) {}

Connection::Next Connection::advance(const Answer& answer) {
  switch (stage_) {
    case Stage::request: return receive_request(answer);
    case Stage::response: return send_backlog();
    case Stage::farewell: break;
  }
  return await_close();
}

Connection::Next Connection::receive_request(const Answer& answer) {
  std::array<char, 4096> buffer;
  while (!is_whole(request_)) {
    if (request_.size() >= kMaxRequestBytes) {
      write("HTTP/1.1 431 Request Header Fields Too Large\r\nContent-Length: 0\r\n\r\n");
      return Next::too_large;
    }
    const Channel::Moved moved = channel_.receive(buffer);
    if (moved.bytes == 0) return next_after(moved.stop);
    request_.append(buffer.data(), moved.bytes);
  }
  answer({std::exchange(request_, {}), channel_.last_arrival()}, *credentials_,
         [this](std::string_view bytes) { write(bytes); });
  stage_ = Stage::response;
  return send_backlog();
}

// Usually the kernel takes the whole page at once, and nothing is copied.
void Connection::write(std::string_view bytes) {
  while (backlog_.empty() && !bytes.empty()) {
    const Channel::Moved moved = channel_.send(bytes);
    if (moved.bytes == 0) break;
    bytes.remove_prefix(moved.bytes);
  }
  backlog_ += bytes;
}

Connection::Next Connection::send_backlog() {
  while (backlog_sent_ < backlog_.size()) {
    const Channel::Moved moved = channel_.send(std::string_view(backlog_).substr(backlog_sent_));
    if (moved.bytes == 0) return next_after(moved.stop);
    backlog_sent_ += moved.bytes;
  }
  std::string().swap(backlog_);
  channel_.finish();
  stage_ = Stage::farewell;
  return Next::read;
}

// Closing first would leave an unread page in the kernel, outside every limit of ours, and would
// reset a client whose request had a body before it has read the answer.
Connection::Next Connection::await_close() {
  std::array<char, 4096> ignored;
  return next_after(channel_.receive(ignored).stop);
}

}  // namespace fabricscope::serve
