// SHA-256, in pieces.
#pragma once

// The EVP interface first loads OpenSSL's providers, which a daemon without TLS has no other use
// for, and which stay resident.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <fmt/format.h>
#include <openssl/sha.h>

#include <array>
#include <string>
#include <string_view>

namespace fabricscope::diagnose {

class Sha256 {
 public:
  Sha256() { SHA256_Init(&state_); }

  void add(std::string_view bytes) { SHA256_Update(&state_, bytes.data(), bytes.size()); }

  // As sha256sum prints it.
  std::string finish() {
    std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
    SHA256_Final(digest.data(), &state_);
    return fmt::format("{:02x}", fmt::join(digest, ""));
  }

 private:
  SHA256_CTX state_{};
};

}  // namespace fabricscope::diagnose
