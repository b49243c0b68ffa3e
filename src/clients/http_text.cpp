// The parts of a request that need no connection. They are apart from exchange(), which a fuzz
// target replaces.
#include "clients/http.hpp"
#include "clients/secrets.hpp"

namespace fabricscope::http {

Result<Url> parse_url(std::string_view text) {
  TRY(check_has_no_secret(text));
  const bool is_tls = text.starts_with("https://");
  if (is_tls || text.starts_with("http://")) {
    std::string authority(text.substr(text.find('/') + 2));
    if (authority.ends_with('/')) authority.pop_back();
    if (authority.ends_with(']') || authority.find(':') == authority.npos) {
      authority += is_tls ? ":443" : ":80";
    }
    const auto endpoint = sys::parse_endpoint(authority);
    if (endpoint && !endpoint->host.empty() && authority.find('/') == authority.npos) {
      return Url{is_tls, *endpoint};
    }
  }
  return failure(Cause::malformed, R"("{}" is not http://HOST:PORT or https://HOST:PORT)", text);
}

Receive gather(const Request& request, std::string& reply) {
  return [&reply, limit = request.max_bytes](std::string_view bytes) -> Result<void> {
    if (reply.size() + bytes.size() > limit) {
      return failure(Cause::limit, "a reply is over {} bytes", limit);
    }
    reply += bytes;
    return {};
  };
}

Receive by_line(const Request& request, Receive each) {
  return [each = std::move(each), limit = request.max_bytes,
          line = std::string()](std::string_view bytes) mutable -> Result<void> {
    if (bytes.empty()) return each({});
    for (size_t end = 0; (end = bytes.find('\n')) != bytes.npos; bytes.remove_prefix(end + 1)) {
      TRY(each(line.append(bytes.substr(0, end))));
      line.clear();
    }
    line += bytes;
    if (line.size() <= limit) return {};
    return failure(Cause::limit, "a line is over {} bytes", limit);
  };
}

}  // namespace fabricscope::http
