// What a client checks of a server and shows to it, where cpp-httplib's own ways fall short.
#pragma once

#include "clients/http.hpp"

struct ssl_ctx_st;

namespace fabricscope::http {

// Has OpenSSL check the host's name or address along with the chain, so the library need not.
Result<void> prepare_tls(ssl_ctx_st* tls, std::string_view host, const Credentials& credentials);

// For an authority's file that the library could not load.
Error why_no_authority(const Credentials& credentials);

// For a result of OpenSSL's verification that is not X509_V_OK.
Error distrust(long result, const Credentials& credentials);

}  // namespace fabricscope::http
