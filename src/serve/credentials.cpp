#include "serve/credentials.hpp"

#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/ssl.h>

#include <algorithm>

#include "fabricscope/text.hpp"
#include "serve/options.hpp"
#include "sys/directory.hpp"

namespace fabricscope::serve {
namespace {

using Digest = std::array<unsigned char, 32>;

Digest digest_of(std::string_view text) {
  Digest digest{};
  if (EVP_Digest(text.data(), text.size(), digest.data(), nullptr, EVP_sha256(), nullptr) != 1) {
    throw std::runtime_error("OpenSSL has no SHA-256");
  }
  return digest;
}

Result<std::string> load_token(const std::string& path) {
  const std::string content = TRY(sys::read_file(path, 8192));
  std::string_view token = content;
  if (token.starts_with("\xEF\xBB\xBF")) token.remove_prefix(3);
  token = trim(token);
  if (token.empty()) return failure(Cause::malformed, "{}: is empty", path);
  if (!std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; })) {
    return failure(Cause::malformed, "{}: must hold one token of ASCII, with no space in it", path);
  }
  return std::string(token);
}

// Runs one of OpenSSL's loaders, which return 1 for success.
template <class Load>
Result<void> load_pem(const Settings& settings, const Setting<std::string>& setting,
                      std::string_view expected, Load load) {
  const std::string path = settings.get(setting);
  TRY(sys::read_file(path, 4 << 20).within(setting.key));  // for an error in plain words
  ERR_clear_error();
  if (load(path.c_str()) == 1) return {};
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  return failure(Cause::malformed, "{}: {}: is not {} ({})", setting.key, path, expected,
                 reason != nullptr ? reason : "no reason given");
}

Result<std::shared_ptr<SSL_CTX>> load_tls(const Settings& settings) {
  if (settings.get(kCertificateFile).empty() || settings.get(kKeyFile).empty()) {
    return failure(Cause::malformed, "TLS needs both {} and {}", kCertificateFile.key,
                   kKeyFile.key);
  }
  const std::shared_ptr<SSL_CTX> owner(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX* tls = owner.get();
  if (tls == nullptr) return failure(Cause::failed, "OpenSSL cannot start");
  SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION);
  SSL_CTX_set_options(tls, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
  SSL_CTX_set_session_cache_mode(tls, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(tls, 0);
  SSL_CTX_set_mode(tls, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  // A daemon has nobody to ask for a passphrase.
  SSL_CTX_set_default_passwd_cb(tls, [](char*, int, int, void*) { return -1; });

  TRY(load_pem(settings, kCertificateFile, "a PEM certificate",
               [&](const char* path) { return SSL_CTX_use_certificate_chain_file(tls, path); }));
  TRY(load_pem(settings, kKeyFile, "the certificate's unencrypted PEM key", [&](const char* path) {
    const int loaded = SSL_CTX_use_PrivateKey_file(tls, path, SSL_FILETYPE_PEM);
    return loaded == 1 ? SSL_CTX_check_private_key(tls) : loaded;
  }));
  if (!settings.get(kClientCaFile).empty()) {
    TRY(load_pem(settings, kClientCaFile, "a PEM certificate", [&](const char* path) {
      SSL_CTX_set_client_CA_list(tls, SSL_load_client_CA_file(path));
      return SSL_CTX_load_verify_file(tls, path);
    }));
    SSL_CTX_set_verify(tls, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  }
  return owner;
}

}  // namespace

Result<Credentials> Credentials::load(const Settings& settings) {
  Credentials credentials;
  const auto is_given = [&](const auto& setting) { return !settings.get(setting).empty(); };
  if (is_given(kCertificateFile) || is_given(kKeyFile) || is_given(kClientCaFile)) {
    credentials.tls_ = TRY(load_tls(settings));
  }
  if (is_given(kTokenFile)) {
    credentials.token_digest_ =
        digest_of(TRY(load_token(settings.get(kTokenFile)).within(kTokenFile.key)));
  }
  return credentials;
}

bool Credentials::admits(std::string_view authorization) const {
  if (!token_digest_) return true;
  constexpr std::string_view kScheme = "bearer ";
  if (lower_case(authorization.substr(0, kScheme.size())) != kScheme) return false;
  const Digest offered = digest_of(trim(authorization.substr(kScheme.size())));
  return CRYPTO_memcmp(offered.data(), token_digest_->data(), offered.size()) == 0;
}

}  // namespace fabricscope::serve
