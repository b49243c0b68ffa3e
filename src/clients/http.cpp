#include "clients/http.hpp"

#include <httplib.h>

#include "clients/secrets.hpp"
#include "fabricscope/text.hpp"
#include "sys/directory.hpp"

namespace fabricscope::http {
namespace {

constexpr Duration kConnectTimeout = 5s;
constexpr size_t kMaxTokenBytes = 64 * 1024;
constexpr size_t kMaxRefusalBytes = 4096;

Result<std::string> read_token(const std::string& path) {
  if (path.empty()) return std::string();
  std::string token(trim(TRY(sys::read_file(path, kMaxTokenBytes))));
  if (token.empty() || printable(token) != token) {
    return failure(Cause::malformed, "{}: is not a token", path);
  }
  return token;
}

Error explain(httplib::Error error, const std::string& authority_file) {
  switch (error) {
    case httplib::Error::Connection: return {Cause::failed, "cannot connect", ECONNREFUSED};
    case httplib::Error::ConnectionTimeout: return failure(Cause::timeout, "no answer");
    case httplib::Error::Read: return failure(Cause::failed, "the reply broke off");
    case httplib::Error::SSLLoadingCerts:
      return failure(Cause::malformed, "{}: has no certificate", authority_file);
    case httplib::Error::SSLServerVerification:
      return failure(Cause::denied, "{} does not vouch for its certificate",
                     authority_file.empty() ? "the system" : authority_file);
    case httplib::Error::SSLServerHostnameVerification:
      return failure(Cause::denied, "its certificate is for another name");
    default: return failure(Cause::failed, "{}", httplib::to_string(error));
  }
}

Result<std::unique_ptr<httplib::ClientImpl>> client_for(const Url& url,
                                                        const Credentials& credentials) {
  const auto& [host, port] = url.endpoint;
  std::unique_ptr<httplib::ClientImpl> client =
      url.is_tls ? std::make_unique<httplib::SSLClient>(host, port, credentials.certificate_file,
                                                        credentials.key_file)
                 : std::make_unique<httplib::ClientImpl>(host, port);
  if (!client->is_valid()) {
    return failure(Cause::malformed, "{} and {}: are not a certificate and its key",
                   credentials.certificate_file, credentials.key_file);
  }
  client->set_ca_cert_path(credentials.authority_file);
  client->set_connection_timeout(kConnectTimeout);
  client->set_url_encode(false);
  return client;
}

}  // namespace

Result<void> exchange(const Url& url, const Credentials& credentials, const Request& request,
                      const Handlers& handlers) {
  const auto client = TRY(client_for(url, credentials));
  const std::string token = TRY(read_token(credentials.token_file));
  if (!token.empty()) client->set_bearer_token_auth(token);
  client->set_read_timeout(request.silence);
  client->set_socket_options(handlers.opened);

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
      received = handlers.receive({});
    } else {
      refused_with = response.status;
      const auto wait = parse_count(response.get_header_value("Retry-After"));
      if (wait) handlers.retry_after(std::chrono::seconds(std::min<uint64_t>(*wait, INT32_MAX)));
    }
    return static_cast<bool>(received);
  };
  sent.content_receiver = [&](const char* bytes, size_t size, uint64_t, uint64_t) {
    if (refused_with != 0) return refusal_body.append(bytes, size).size() < kMaxRefusalBytes;
    if (size > 0) received = handlers.receive({bytes, size});
    return static_cast<bool>(received);
  };
  const httplib::Result result = client->send(sent);

  // The library tells the handler nothing of a redirect.
  if (result && result->status / 100 != 2) refused_with = result->status;
  if (refused_with != 0) return handlers.refusal(refused_with, without_token(refusal_body, token));
  if (received && !result) {
    return explain(result.error(), credentials.authority_file).within(url.endpoint.host);
  }
  return received;
}

}  // namespace fabricscope::http
