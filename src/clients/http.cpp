#include "clients/http.hpp"

#include <httplib.h>

#include <csignal>

#include "clients/http_tls.hpp"
#include "clients/secrets.hpp"
#include "fabricscope/text.hpp"
#include "sys/directory.hpp"

namespace fabricscope::http {
namespace {

constexpr Duration kConnectTimeout = 5s;
constexpr size_t kMaxTokenBytes = 64 * 1024;
constexpr size_t kMaxRefusalBytes = 256 * 1024;  // it may quote a query that names every node

// Neither the library nor OpenSSL writes with MSG_NOSIGNAL, so a server's reset would end us.
class NoSigpipe {
 public:
  NoSigpipe() {
    sigemptyset(&pipe_);
    sigaddset(&pipe_, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe_, &before_);
  }
  NoSigpipe(const NoSigpipe&) = delete;
  NoSigpipe& operator=(const NoSigpipe&) = delete;
  ~NoSigpipe() {
    const timespec at_once{};
    sigtimedwait(&pipe_, nullptr, &at_once);
    pthread_sigmask(SIG_SETMASK, &before_, nullptr);
  }

 private:
  sigset_t pipe_{};
  sigset_t before_{};
};

Result<std::string> read_token(const std::string& path) {
  if (path.empty()) return std::string();
  std::string token(trim(TRY(sys::read_file(path, kMaxTokenBytes))));
  if (token.empty() || printable(token) != token) {
    return failure(Cause::malformed, "{}: is not a token", path);
  }
  return token;
}

Error explain(httplib::Error error, const httplib::ClientImpl& client,
              const Credentials& credentials) {
  switch (error) {
    case httplib::Error::Connection: return {Cause::failed, "cannot connect", ECONNREFUSED};
    case httplib::Error::ConnectionTimeout: return failure(Cause::timeout, "no answer");
    case httplib::Error::Write: return failure(Cause::failed, "it did not take the whole request");
    case httplib::Error::Read: return failure(Cause::failed, "the reply broke off");
    case httplib::Error::SSLConnection:
      return failure(Cause::failed, "the TLS handshake failed; does it speak plain HTTP?");
    case httplib::Error::SSLLoadingCerts: return why_no_authority(credentials);
    case httplib::Error::SSLServerVerification:
      return distrust(static_cast<const httplib::SSLClient&>(client).get_openssl_verify_result(),
                      credentials);
    default: return failure(Cause::failed, "{}", httplib::to_string(error));
  }
}

Result<std::unique_ptr<httplib::ClientImpl>> client_for(const Url& url,
                                                        const Credentials& credentials) {
  const auto& [host, port] = url.endpoint;
  if (!url.is_tls) return std::make_unique<httplib::ClientImpl>(host, port);
  auto client = std::make_unique<httplib::SSLClient>(host, port);
  TRY(prepare_tls(client->ssl_context(), host, credentials));
  client->enable_server_hostname_verification(false);
  client->set_ca_cert_path(credentials.authority_file);
  return std::unique_ptr<httplib::ClientImpl>(std::move(client));
}

httplib::Request request_for(const sys::Endpoint& server, const Request& request) {
  httplib::Request sent;
  sent.method = request.method;
  sent.path = request.path;
  sent.body = request.body;
  sent.headers = {{"Accept", request.accept}, {"User-Agent", "fabricscope"}};
  if (!request.body.empty()) sent.set_header("Content-Type", request.content_type);
  // On ports 80 and 443 the library would leave out the brackets.
  if (server.host.find(':') != server.host.npos) {
    sent.set_header("Host", fmt::format("[{}]:{}", server.host, server.port));
  }
  return sent;
}

}  // namespace

Result<void> exchange(const Url& url, const Credentials& credentials, const Request& request,
                      const Handlers& handlers) {
  const NoSigpipe no_sigpipe;
  const auto client = TRY(client_for(url, credentials));
  const std::string token = TRY(read_token(credentials.token_file));
  if (!token.empty()) client->set_bearer_token_auth(token);
  client->set_url_encode(false);
  client->set_connection_timeout(kConnectTimeout);
  client->set_write_timeout(request.silence);
  client->set_read_timeout(request.silence);
  client->set_socket_options(handlers.opened);

  httplib::Request sent = request_for(url.endpoint, request);
  auto last_heard = std::chrono::steady_clock::now();
  int refused_with = 0;
  std::string refusal_body;
  Result<void> received;
  sent.response_handler = [&](const httplib::Response& response) {
    last_heard = std::chrono::steady_clock::now();
    if (response.status / 100 == 2) {
      received = handlers.receive({});
    } else {
      refused_with = response.status;
      const auto wait = parse_count(response.get_header_value("Retry-After"));
      if (wait) handlers.retry_after(std::chrono::seconds(std::min<uint64_t>(*wait, INT32_MAX)));
    }
    return static_cast<bool>(received);
  };
  sent.content_receiver = [&](const char* bytes, size_t size, uint64_t, uint64_t) {
    last_heard = std::chrono::steady_clock::now();
    if (refused_with != 0) return refusal_body.append(bytes, size).size() < kMaxRefusalBytes;
    if (size > 0) received = handlers.receive({bytes, size});
    return static_cast<bool>(received);
  };
  const httplib::Result result = client->send(sent);

  if (refused_with != 0) return handlers.refusal(refused_with, without_token(refusal_body, token));
  if (result || !received) return received;
  // The library has one error for a server that hangs up and for one that hangs.
  const bool is_silent = result.error() == httplib::Error::Read &&
                         std::chrono::steady_clock::now() - last_heard >= request.silence;
  const Error error =
      is_silent ? failure(Cause::timeout, "it sent nothing for {} s", request.silence / 1s)
                : explain(result.error(), *client, credentials);
  return error.within(url.endpoint.host);
}

}  // namespace fabricscope::http
