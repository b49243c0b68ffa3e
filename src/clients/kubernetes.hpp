// Requests to the Kubernetes API server, as a Pod's service account.
#pragma once

#include <mutex>
#include <string>
#include <string_view>

#include "clients/http.hpp"
#include "fabricscope/result.hpp"
#include "fabricscope/settings.hpp"
#include "sys/fd.hpp"

namespace fabricscope::kubernetes {

Result<void> check_server(std::string_view url);

inline constexpr Setting<std::string> kServer{"kubernetes.server", "", {.check = check_server}};
inline constexpr Setting<std::string> kCredentials{"kubernetes.credentials",
                                                   "/var/run/secrets/kubernetes.io/serviceaccount"};

// Whether the settings or a Pod's environment name one.
bool has_server(const Settings& settings);

using http::escape;
using http::Receive;
using http::Request;

// The error for an HTTP status. Its code is ESTALE for 410, which asks for a new list.
Error refusal(int status, std::string_view message);

struct Refusal {
  int status = 0;  // 0 where the server refused nothing
  Duration retry_after{};
};

// Each request has a connection of its own and reads `token` and `ca.crt` anew, since both rotate.
// The server's certificate is always checked, and no redirect is followed.
class Client {
 public:
  explicit Client(const Settings& settings)
      : server_(settings.get(kServer)), credentials_(settings.get(kCredentials)) {}

  Result<std::string> fetch(const Request& request);

  // Calls `each` with an empty line once the server accepts, and then with each line that it sends.
  Result<void> stream(const Request& request, const Receive& each);

  // Of the latest request, for the thread that made it.
  const Refusal& last_refusal() const { return refusal_; }

  // From any thread: ends the request in progress, and refuses later ones.
  void cancel();

 private:
  Result<void> exchange(const Request& request, const Receive& receive);
  void track(int socket);

  const std::string server_;
  const std::string credentials_;
  Refusal refusal_;

  std::mutex mutex_;
  sys::Fd socket_;
  bool cancelled_ = false;
};

}  // namespace fabricscope::kubernetes
