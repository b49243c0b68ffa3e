#include "clients/daemon.hpp"

#include "fabricscope/text.hpp"

namespace fabricscope::daemon_client {
namespace {

Error refusal(int status, const std::string& body) {
  switch (status) {
    case 401: return failure(Cause::denied, "it wants its bearer token; give --token-file");
    case 404: return {Cause::failed, "it is not a fabricscope that has this collector", ENOENT};
    default:
      if (status != 503 || trim(body).empty()) return failure(Cause::failed, "status {}", status);
      return failure(Cause::failed, "status 503: {:.200}", printable(trim(body)));
  }
}

Result<void> ask(const Address& address, const http::Request& request,
                 const http::Receive& receive) {
  const http::Url url = TRY(http::parse_url(address.url));
  const Result<void> outcome =
      http::exchange(url, address.credentials, request, {receive, refusal});
  if (!outcome && outcome.error().code == ECONNREFUSED) {
    return Error{Cause::failed,
                 address.url + ": cannot connect; start `fabricscope run`, or give --url",
                 ECONNREFUSED};
  }
  return outcome.within(address.url);
}

}  // namespace

Result<std::string> fetch_records(const Address& address, std::string_view collector,
                                  std::string_view query) {
  const http::Request request{
      .path = fmt::format("/api/v1/{}{}{}", collector, query.empty() ? "" : "?", query),
      .max_bytes = 64 << 20,
      .silence = 10s};
  std::string reply;
  const Result<void> asked = ask(address, request, http::gather(request, reply));
  if (asked) return reply;
  if (collector != "checks" || asked.error().code != ENOENT) return asked.error();
  return failure(Cause::failed, "{}: gives no verdict; a daemon's `collectors` must have `checks`",
                 address.url);
}

Result<void> scrape(const Address& address, const http::Receive& each_line) {
  const http::Request request{
      .path = "/metrics", .accept = "text/plain", .max_bytes = 64 << 10, .silence = 10s};
  return ask(address, request, http::by_line(request, each_line));
}

}  // namespace fabricscope::daemon_client
