// Who may connect: the server's certificate, its clients' authority, the bearer token.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string_view>

#include "fabricscope/result.hpp"
#include "fabricscope/settings.hpp"

struct ssl_ctx_st;

namespace fabricscope::serve {

class Credentials {
 public:
  static Result<Credentials> load(const Settings& settings);

  ssl_ctx_st* tls() const { return tls_.get(); }  // null for plain HTTP

  // Judges an Authorization header, in a time that does not depend on the token.
  bool admits(std::string_view authorization) const;

 private:
  std::shared_ptr<ssl_ctx_st> tls_;
  std::optional<std::array<unsigned char, 32>> token_digest_;
};

}  // namespace fabricscope::serve
