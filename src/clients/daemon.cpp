#include "clients/daemon.hpp"

namespace fabricscope::daemon_client {
namespace {

Error refusal(int status, const std::string& /*body*/) {
  switch (status) {
    case 401: return failure(Cause::denied, "it wants its bearer token; give --token-file");
    case 404: return failure(Cause::missing, "it is not a fabricscope that has this collector");
    default: return failure(Cause::failed, "status {}", status);
  }
}

}  // namespace

Result<std::string> fetch_records(const Address& address, std::string_view collector) {
  const http::Url url = TRY(http::parse_url(address.url));
  const http::Request request{
      .path = fmt::format("/api/v1/{}", collector), .max_bytes = 64 << 20, .silence = 10s};
  std::string reply;
  const Result<void> outcome =
      http::exchange(url, address.credentials, request, {http::gather(request, reply), refusal});
  if (outcome) return reply;
  if (outcome.error().code == ECONNREFUSED) {
    return failure(Cause::failed, "{}: cannot connect; start `fabricscope run`, or give --url",
                   address.url);
  }
  return outcome.error().within(address.url);
}

}  // namespace fabricscope::daemon_client
