// Instant queries to Prometheus, or to anything with its API.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "clients/http.hpp"

namespace fabricscope::prometheus_client {

struct Server {
  std::string url;  // it may have a path, as Mimir's has
  http::Credentials credentials;
};

struct Point {
  double time = 0;  // Unix seconds
  double value = 0;
};

enum class Shape { instant, range };

struct Sample {
  std::vector<std::pair<std::string, std::string>> labels;
  double value = 0;
  std::vector<Point> points{};  // in place of the value, in a range vector

  // Empty where there is none, as in PromQL.
  std::string_view label(std::string_view name) const;
};

// A PromQL string that matches this text with `=`, and one that matches it alone with `=~`.
std::string quote(std::string_view text);
std::string quote_for_regex(std::string_view text);

// Calls `each` as the reply arrives, so its size costs no memory. With no time, the server takes
// its own present. A reply that is cut off or partial is an error, which may come after some
// samples. That of a partial one has the code ENODATA.
using EachSample = std::function<void(const Sample&)>;
Result<void> for_each_sample(const Server& server, std::string_view expression,
                             std::optional<WallTime> at, const EachSample& each,
                             Shape shape = Shape::instant);

// The server's present in Unix seconds, since this machine's clock may be off.
Result<double> clock_of(const Server& server);

}  // namespace fabricscope::prometheus_client
