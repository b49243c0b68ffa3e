// Reading a daemon's /api/v1/COLLECTOR.
#pragma once

#include <algorithm>

#include "cli/json.hpp"
#include "clients/daemon.hpp"
#include "formats/json_parse.hpp"

namespace fabricscope::cli {

// Gives `read` the reply, which may be anybody's: what it throws of its shape becomes an error that
// says `what` was expected.
template <class Read>
auto read_records(const daemon_client::Address& daemon, std::string_view collector,
                  std::string_view query, std::string_view what, Read read)
    -> decltype(read(Json())) {
  const std::string reply = TRY(daemon_client::fetch_records(daemon, collector, query));
  try {
    return read(parse_json<Json>(reply));
  } catch (const Json::exception&) {
    return failure(Cause::failed, "{}: the reply is not a list of {}", daemon.url, what);
  }
}

template <class T>
std::optional<T> field_in(const Json& record, const char* name) {
  const Json& value = record.at(name);
  if (value.is_null()) return std::nullopt;
  if constexpr (std::integral<T>) {
    return whole_number<T>(value);
  } else {
    return value.get<T>();
  }
}

// A number's digits, and nothing for null.
inline std::string text_in(const Json& record, const char* name) {
  const Json& value = record.at(name);
  return value.is_string() ? value.get<std::string>() : value.is_null() ? "" : value.dump();
}

// Of all its sources, each under its collector's name.
inline std::vector<Error> problems_in(const Json& reply) {
  std::vector<Error> problems;
  for (const Json& source : reply.at("sources")) {
    for (const Json& problem : source.at("problems")) {
      const auto* cause = std::ranges::find(kCauses, text_in(problem, "reason"),
                                            [](Cause known) { return name_of(known); });
      const Error error{cause == kCauses.end() ? Cause::failed : *cause,
                        text_in(problem, "message")};
      problems.push_back(error.within(text_in(source, "collector")));
    }
  }
  return problems;
}

}  // namespace fabricscope::cli
