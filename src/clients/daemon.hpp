// Asks a running fabricscope for its series, or a collector's records.
#pragma once

#include <string>

#include "clients/http.hpp"

namespace fabricscope::daemon_client {

struct Address {
  std::string url;
  http::Credentials credentials;
};

// The JSON of /api/v1/COLLECTOR. The query, as in a URL, picks records by their fields.
Result<std::string> fetch_records(const Address& address, std::string_view collector,
                                  std::string_view query = {});

// /metrics, with one line in memory at a time.
Result<void> scrape(const Address& address, const http::Receive& each_line);

}  // namespace fabricscope::daemon_client
