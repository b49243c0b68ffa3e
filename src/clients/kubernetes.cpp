#include "clients/kubernetes.hpp"

#include <fcntl.h>
#include <httplib.h>
#include <nlohmann/json.hpp>

#include "fabricscope/text.hpp"
#include "sys/directory.hpp"
#include "sys/process.hpp"
#include "sys/socket.hpp"

namespace fabricscope::kubernetes {
namespace {

constexpr Duration kConnectTimeout = 5s;
constexpr size_t kMaxTokenBytes = 64 * 1024;
constexpr size_t kMaxRefusalBytes = 4096;

Result<sys::Endpoint> parse_server(std::string_view url) {
  constexpr std::string_view kScheme = "https://";
  if (url.starts_with(kScheme)) {
    std::string authority(url.substr(kScheme.size()));
    if (authority.ends_with('/')) authority.pop_back();
    if (authority.ends_with(']') || authority.find(':') == authority.npos) authority += ":443";
    const auto endpoint = sys::parse_endpoint(authority);
    if (endpoint && !endpoint->host.empty() && authority.find('/') == authority.npos) {
      return endpoint;
    }
  }
  return failure(Cause::malformed, R"("{}" is not https://HOST or https://HOST:PORT)", url);
}

Result<sys::Endpoint> find_server(std::string_view configured) {
  if (!configured.empty()) return parse_server(configured);
  const std::string_view host = sys::environment("KUBERNETES_SERVICE_HOST");
  const auto port = parse_count(sys::environment("KUBERNETES_SERVICE_PORT"));
  if (host.empty() || !port || *port > UINT16_MAX) {
    return failure(Cause::missing, "this is not a Pod; set {}", kServer.key);
  }
  return sys::Endpoint{std::string(host), static_cast<uint16_t>(*port)};
}

Result<std::string> read_token(const std::string& path) {
  std::string token(trim(TRY(sys::read_file(path, kMaxTokenBytes))));
  if (token.empty() || printable(token) != token) {
    return failure(Cause::malformed, "{}: is not a token", path);
  }
  return token;
}

// A refusal's body is a Status object, unless a proxy wrote it.
std::string explanation_in(const std::string& body) {
  const auto status = nlohmann::json::parse(body, nullptr, false);
  const auto message = status.find("message");
  return message != status.end() && message->is_string() ? message->get<std::string>() : "";
}

Error explain(httplib::Error error, const std::string& authority_file) {
  switch (error) {
    case httplib::Error::Connection: return failure(Cause::failed, "cannot connect");
    case httplib::Error::ConnectionTimeout: return failure(Cause::timeout, "no answer");
    case httplib::Error::Read: return failure(Cause::failed, "the reply broke off");
    case httplib::Error::SSLLoadingCerts:
      return failure(Cause::malformed, "{}: has no certificate", authority_file);
    case httplib::Error::SSLServerVerification:
      return failure(Cause::denied, "{} does not vouch for its certificate", authority_file);
    case httplib::Error::SSLServerHostnameVerification:
      return failure(Cause::denied, "its certificate is for another name");
    default: return failure(Cause::failed, "{}", httplib::to_string(error));
  }
}

}  // namespace

Result<void> check_server(std::string_view url) {
  if (!url.empty()) TRY(parse_server(url));
  return {};
}

std::string escape(std::string_view text) {
  std::string escaped;
  for (const unsigned char byte : text) {
    const bool plain = std::isalnum(byte) != 0 || byte == '-' || byte == '.' || byte == '_';
    escaped += plain ? std::string(1, static_cast<char>(byte)) : fmt::format("%{:02X}", byte);
  }
  return escaped;
}

Error refusal(int status, std::string_view message) {
  Error error = failure(Cause::failed, "status {}", status);
  if (!message.empty()) error.message += fmt::format(" ({})", printable(message.substr(0, 300)));
  if (status == 401 || status == 403) error.cause = Cause::denied;
  if (status == 404) error.cause = Cause::missing;
  if (status == 410) error.code = ESTALE;
  return error;
}

Result<std::string> Client::fetch(const Request& request) {
  std::string reply;
  TRY(exchange(request, [&](std::string_view bytes) -> Result<void> {
    if (reply.size() + bytes.size() > request.max_bytes) {
      return failure(Cause::limit, "a reply is over {} bytes", request.max_bytes);
    }
    reply += bytes;
    return {};
  }));
  return reply;
}

Result<void> Client::stream(const Request& request, const Receive& each) {
  std::string line;
  return exchange(request, [&](std::string_view bytes) -> Result<void> {
    if (bytes.empty()) return each({});
    for (size_t end = 0; (end = bytes.find('\n')) != bytes.npos; bytes.remove_prefix(end + 1)) {
      TRY(each(std::exchange(line, {}).append(bytes.substr(0, end))));
    }
    line += bytes;
    if (line.size() <= request.max_bytes) return {};
    return failure(Cause::limit, "an event is over {} bytes", request.max_bytes);
  });
}

// `receive` gets no bytes when the server accepts, and then the body in pieces.
Result<void> Client::exchange(const Request& request, const Receive& receive) {
  const sys::Endpoint server = TRY(find_server(server_));
  const std::string authority_file = credentials_ + "/ca.crt";
  httplib::SSLClient client(server.host, server.port);
  client.set_bearer_token_auth(TRY(read_token(credentials_ + "/token")));
  client.set_ca_cert_path(authority_file);
  client.set_connection_timeout(kConnectTimeout);
  client.set_read_timeout(request.silence);
  client.set_url_encode(false);
  client.set_socket_options([this](int socket) { track(socket); });

  httplib::Request sent;
  sent.method = request.method;
  sent.path = request.path;
  sent.body = request.body;
  sent.headers = {{"Accept", request.accept}, {"User-Agent", "fabricscope"}};
  if (!request.body.empty()) sent.set_header("Content-Type", request.content_type);

  int refused_with = 0;
  std::string refusal_body;
  Result<void> received;
  sent.response_handler = [&](const httplib::Response& response) {
    if (response.status / 100 == 2) {
      received = receive({});
    } else {
      refused_with = response.status;
    }
    return static_cast<bool>(received);
  };
  sent.content_receiver = [&](const char* bytes, size_t size, uint64_t, uint64_t) {
    if (refused_with != 0) return refusal_body.append(bytes, size).size() < kMaxRefusalBytes;
    if (size > 0) received = receive({bytes, size});
    return static_cast<bool>(received);
  };
  const httplib::Result result = client.send(sent);
  track(-1);

  // The library tells the handler nothing of a redirect.
  if (result && result->status / 100 != 2) refused_with = result->status;
  if (refused_with != 0) return refusal(refused_with, explanation_in(refusal_body));
  if (received && !result) return explain(result.error(), authority_file).within(server.host);
  return received;
}

// The library's own stop() waits for a connection that is being made. A copy of the descriptor can
// be shut down at any time, and cannot have become another's.
void Client::track(int socket) {
  const std::lock_guard lock(mutex_);
  auto copy = sys::Fd::adopt(socket < 0 ? -1 : fcntl(socket, F_DUPFD_CLOEXEC, 0));
  socket_ = copy ? std::move(*copy) : sys::Fd();
  if (cancelled_ && socket_) shutdown(socket_.get(), SHUT_RDWR);
}

void Client::cancel() {
  const std::lock_guard lock(mutex_);
  cancelled_ = true;
  if (socket_) shutdown(socket_.get(), SHUT_RDWR);
}

}  // namespace fabricscope::kubernetes
