// One HTTP request on a connection of its own: what every client is built on. A server's
// certificate is always checked, no redirect is followed, and no proxy is used.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "fabricscope/clock.hpp"
#include "fabricscope/result.hpp"
#include "sys/socket.hpp"

namespace fabricscope::http {

struct Url {
  bool is_tls = false;
  sys::Endpoint endpoint;
  std::string path{};  // with no slash at its end
};

enum class UrlForm { server, tls_server, server_and_path };

// http://HOST or https://HOST, with or without a port. No error quotes a password or a query.
Result<Url> parse_url(std::string_view text, UrlForm form = UrlForm::server);

// For a name in a path, or a value in a query or a form.
std::string escape(std::string_view text);

// Files, read anew for each request since they rotate. Any may be empty.
struct Credentials {
  std::string token_file;
  std::string authority_file;  // else the system's authorities
  std::string certificate_file;
  std::string key_file;
};

struct Request {
  std::string path;  // with its query, escaped
  std::string method = "GET";
  std::string accept = "application/json";
  std::string content_type;
  std::string body;
  size_t max_bytes = 1 << 20;  // of the reply; in a stream, of each line
  Duration silence = 30s;      // how long the server may send nothing
};

using Receive = std::function<Result<void>(std::string_view)>;

struct Handlers {
  Receive receive;  // gets no bytes when the server accepts, and then the body in pieces
  std::function<Error(int status, const std::string& body)> refusal;
  std::function<void(int socket)> opened = [](int) {};
  std::function<void(Duration)> retry_after = [](Duration) {};  // where a refusal gives seconds
};

Result<void> exchange(const Url& url, const Credentials& credentials, const Request& request,
                      const Handlers& handlers);

// Appends to `reply`, up to the request's limit.
Receive gather(const Request& request, std::string& reply);

// Calls `each` with an empty line once the server accepts, and then with each whole line.
Receive by_line(const Request& request, Receive each);

}  // namespace fabricscope::http
