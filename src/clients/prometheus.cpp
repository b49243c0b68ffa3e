#include "clients/prometheus.hpp"

#include "clients/prometheus_reply.hpp"
#include "fabricscope/text.hpp"

namespace fabricscope::prometheus_client {
namespace {

constexpr Duration kPatience = 150s;  // Prometheus itself gives up after two minutes
constexpr size_t kMaxReplyBytes = size_t{2} << 30;

Error refusal(int status, const std::string& body) {
  if (status == 401 || status == 403) {
    return failure(Cause::denied, "status {}; it wants a token or a certificate that it accepts",
                   status);
  }
  const std::string why = error_in(body);
  if (!why.empty()) return failure(Cause::failed, "status {} ({})", status, why);
  if (status == 404 || status / 100 == 3) {
    return failure(Cause::failed, "status {}; give the URL under which /api/v1/query is served",
                   status);
  }
  return failure(Cause::failed, "status {}", status);
}

}  // namespace

std::string_view Sample::label(std::string_view name) const {
  for (const auto& [key, text] : labels) {
    if (key == name) return text;
  }
  return {};
}

std::string quote(std::string_view text) {
  std::string quoted = "\"";
  for (const uint8_t byte : text) {
    if (byte < ' ' || byte > '~' || byte == '"' || byte == '\\') {
      quoted += fmt::format("\\x{:02x}", byte);
    } else {
      quoted += static_cast<char>(byte);
    }
  }
  return quoted += '"';
}

std::string quote_for_regex(std::string_view text) {
  std::string pattern;
  for (const char letter : text) {
    if (std::string_view(R"(\.+*?()|[]{}^$)").find(letter) != text.npos) pattern += '\\';
    pattern += letter;
  }
  return quote(pattern);
}

Result<void> for_each_sample(const Server& server, std::string_view expression,
                             std::optional<WallTime> at, const EachSample& each, Shape shape) {
  const std::string_view whole = server.url;
  const http::Url url = TRY(http::parse_url(whole, http::UrlForm::server_and_path));
  std::string_view path = url.path;
  for (const std::string_view tail : {"/query", "/api/v1"}) {
    if (path.ends_with(tail)) path.remove_suffix(tail.size());
  }

  http::Request request{.path = fmt::format("{}/api/v1/query", path),
                        .method = "POST",
                        .content_type = "application/x-www-form-urlencoded",
                        .body = "query=" + http::escape(expression),
                        .silence = kPatience};
  if (at) request.body += fmt::format("&time={:.3f}", seconds(at->time_since_epoch()));

  Reply reply(each, shape);
  size_t received = 0;
  const auto receive = [&](std::string_view bytes) -> Result<void> {
    received += bytes.size();
    if (received <= kMaxReplyBytes) return reply.feed(bytes);
    return failure(Cause::limit, "the reply is over {} bytes", kMaxReplyBytes);
  };
  const Result<void> outcome = http::exchange(url, server.credentials, request, {receive, refusal});
  if (!outcome && outcome.error().code == ECONNREFUSED) {
    return Error{Cause::failed, "cannot connect", ECONNREFUSED}.within(whole);
  }
  if (!outcome && outcome.error().cause == Cause::denied) {
    return failure(
        Cause::denied,
        "{}: {}; see --prometheus-token-file, --prometheus-ca-file and --prometheus-cert-file",
        whole, outcome.error().message);
  }
  return (outcome ? reply.finish() : outcome).within(whole);
}

Result<double> clock_of(const Server& server) {
  std::optional<double> time;
  const Result<void> asked = for_each_sample(server, "vector(time())", {},
                                             [&](const Sample& sample) { time = sample.value; });
  if (!asked && asked.error().code != ENODATA) return asked.error();
  if (time && *time > 0 && *time < UINT32_MAX) return *time;
  return failure(Cause::failed, "{}: does not tell its time, as Prometheus would", server.url);
}

}  // namespace fabricscope::prometheus_client
