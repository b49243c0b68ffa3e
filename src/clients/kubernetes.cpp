#include "clients/kubernetes.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include "fabricscope/text.hpp"
#include "formats/json_parse.hpp"
#include "sys/process.hpp"
#include "sys/socket.hpp"

namespace fabricscope::kubernetes {
namespace {

Result<sys::Endpoint> parse_server(std::string_view url) {
  return TRY(http::parse_url(url, http::UrlForm::tls_server)).endpoint;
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

// A refusal's body is a Status object, unless a proxy wrote it.
std::string explanation_in(const std::string& body) {
  const auto status = try_parse_json<nlohmann::json>(body);
  const auto message = status.find("message");
  return message != status.end() && message->is_string() ? message->get<std::string>() : "";
}

}  // namespace

Result<void> check_server(std::string_view url) {
  if (!url.empty()) TRY(parse_server(url));
  return {};
}

bool has_server(const Settings& settings) {
  return static_cast<bool>(find_server(settings.get(kServer)));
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
  TRY(exchange(request, http::gather(request, reply)));
  return reply;
}

Result<void> Client::stream(const Request& request, const Receive& each) {
  return exchange(request, http::by_line(request, each));
}

Result<void> Client::exchange(const Request& request, const Receive& receive) {
  refusal_ = {};
  const auto refused = [this](int status, const std::string& body) {
    refusal_.status = status;
    return refusal(status, explanation_in(body));
  };
  const http::Handlers handlers{
      .receive = receive,
      .refusal = refused,
      .opened = [this](int socket) { track(socket); },
      .retry_after = [this](Duration wait) { refusal_.retry_after = wait; }};
  Result<void> outcome =
      http::exchange({true, TRY(find_server(server_))},
                     {credentials_ + "/token", credentials_ + "/ca.crt"}, request, handlers);
  track(-1);
  return outcome;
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
