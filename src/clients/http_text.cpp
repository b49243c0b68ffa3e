// The parts of a request that need no connection. They are apart from exchange(), which a fuzz
// target replaces.
#include "clients/http.hpp"
#include "clients/secrets.hpp"
#include "fabricscope/text.hpp"

namespace fabricscope::http {

Result<Url> parse_url(std::string_view text, UrlForm form) {
  TRY(check_has_no_secret(text));
  const bool is_tls = text.starts_with("https://");
  const bool needs_tls = form == UrlForm::tls_server;
  const Error misshapen = failure(
      Cause::malformed, R"("{}" is not {})", text,
      needs_tls ? "https://HOST or https://HOST:PORT" : "http://HOST:PORT or https://HOST:PORT");
  if (!is_tls && (needs_tls || !text.starts_with("http://"))) return misshapen;

  std::string_view path = text.substr(text.find('/') + 2);
  std::string authority(path.substr(0, path.find('/')));
  path.remove_prefix(authority.size());
  if (path.ends_with('/')) path.remove_suffix(1);
  if (authority.ends_with(']') || authority.find(':') == authority.npos) {
    authority += is_tls ? ":443" : ":80";
  }
  const auto endpoint = sys::parse_endpoint(authority);
  if (!endpoint || endpoint->host.empty()) return misshapen;
  if (!path.empty() && form != UrlForm::server_and_path) return misshapen;
  if (path.find(' ') != path.npos || printable(path) != path) {
    return failure(Cause::malformed, R"("{}" may have a path, but nothing after it)", text);
  }
  return Url{is_tls, *endpoint, std::string(path)};
}

std::string escape(std::string_view text) {
  std::string escaped;
  for (const unsigned char byte : text) {
    const bool plain = std::isalnum(byte) != 0 || byte == '-' || byte == '.' || byte == '_';
    escaped += plain ? std::string(1, static_cast<char>(byte)) : fmt::format("%{:02X}", byte);
  }
  return escaped;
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
