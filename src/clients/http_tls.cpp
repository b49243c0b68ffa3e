#include "clients/http_tls.hpp"

#include <fcntl.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <unistd.h>

#include "sys/fd.hpp"
#include "sys/process.hpp"

namespace fabricscope::http {
namespace {

constexpr const char* kBundles[] = {
    "/etc/pki/tls/certs/ca-bundle.crt",    // Red Hat and its kin
    "/etc/ssl/ca-bundle.pem",              // SUSE
    "/etc/ssl/certs/ca-certificates.crt",  // most others
};

// A static OpenSSL looks only where the system that built it keeps the authorities.
void trust_this_system(SSL_CTX* tls) {
  const bool is_told =
      !sys::environment("SSL_CERT_FILE").empty() || !sys::environment("SSL_CERT_DIR").empty();
  if (is_told || access(X509_get_default_cert_dir(), F_OK) == 0) return;
  for (const char* bundle : kBundles) {
    if (access(bundle, R_OK) == 0 && SSL_CTX_load_verify_file(tls, bundle) == 1) return;
  }
}

// The library's check takes the common name in spite of other names, tells capitals from small
// letters, and lets a certificate for ::1 pass for any IPv4 address.
bool expect_host(SSL_CTX* tls, std::string_view host) {
  X509_VERIFY_PARAM* wanted = SSL_CTX_get0_param(tls);
  if (X509_VERIFY_PARAM_set1_ip_asc(wanted, std::string(host).c_str()) == 1) return true;
  if (host.ends_with('.')) host.remove_suffix(1);
  return !host.empty() && X509_VERIFY_PARAM_set1_host(wanted, host.data(), host.size()) == 1;
}

// OpenSSL has one failure for a file that it cannot open and for one that holds something else.
Result<void> check_opens(const std::string& path) {
  TRY(sys::Fd::adopt(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC), path));
  return {};
}

// The library would send no intermediate certificates, and pass over one file without the other.
Result<void> load_identity(SSL_CTX* tls, const Credentials& credentials) {
  const std::string& chain = credentials.certificate_file;
  const std::string& key = credentials.key_file;
  if (chain.empty() && key.empty()) return {};
  if (chain.empty() || key.empty()) {
    return failure(Cause::malformed, "{}: a certificate and its key go together", chain + key);
  }
  if (SSL_CTX_use_certificate_chain_file(tls, chain.c_str()) == 1 &&
      SSL_CTX_use_PrivateKey_file(tls, key.c_str(), SSL_FILETYPE_PEM) == 1 &&
      SSL_CTX_check_private_key(tls) == 1) {
    return {};
  }
  TRY(check_opens(chain));
  TRY(check_opens(key));
  return failure(Cause::malformed, "{} and {}: are not a certificate and its key", chain, key);
}

}  // namespace

Result<void> prepare_tls(SSL_CTX* tls, std::string_view host, const Credentials& credentials) {
  if (tls == nullptr) return failure(Cause::failed, "OpenSSL cannot start");
  if (!expect_host(tls, host)) return failure(Cause::malformed, R"("{}" is no host)", host);
  if (credentials.authority_file.empty()) trust_this_system(tls);
  return load_identity(tls, credentials);
}

Error why_no_authority(const Credentials& credentials) {
  const Result<void> opens = check_opens(credentials.authority_file);
  if (!opens) return opens.error();
  return failure(Cause::malformed, "{}: has no certificate", credentials.authority_file);
}

Error distrust(long result, const Credentials& credentials) {
  if (result == X509_V_ERR_HOSTNAME_MISMATCH || result == X509_V_ERR_IP_ADDRESS_MISMATCH) {
    return failure(Cause::denied, "its certificate is for another name");
  }
  return failure(Cause::denied, "{} does not vouch for its certificate ({})",
                 credentials.authority_file.empty() ? "the system" : credentials.authority_file,
                 X509_verify_cert_error_string(result));
}

}  // namespace fabricscope::http
