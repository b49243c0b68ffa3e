// Errors quote URLs and servers' refusals, and end up in logs and snapshots.
#pragma once

#include <string>
#include <string_view>

#include "fabricscope/result.hpp"

namespace fabricscope::http {

// Refuses, without quoting it, a URL that has a place for a password or a token.
inline Result<void> check_has_no_secret(std::string_view url) {
  if (url.find('@') != url.npos) {
    return failure(Cause::malformed, "a URL cannot hold a user's name or password");
  }
  if (url.find_first_of("?#") != url.npos) {
    return failure(Cause::malformed, R"(a URL cannot go on with "?" or "#")");
  }
  return {};
}

// A server may repeat the token that it has refused.
inline std::string without_token(std::string text, std::string_view token) {
  constexpr std::string_view kMask = "[token]";
  if (token.empty()) return text;
  for (size_t at = text.find(token); at != text.npos; at = text.find(token, at + kMask.size())) {
    text.replace(at, token.size(), kMask);
  }
  return text;
}

}  // namespace fabricscope::http
