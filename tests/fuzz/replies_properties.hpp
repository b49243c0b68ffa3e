// Prometheus's answers, which are read in the pieces in which they arrive.
#pragma once

#include "clients/http.hpp"
#include "clients/prometheus_reply.hpp"
#include "properties.hpp"

namespace fabricscope::fuzz {

inline Result<void> feed_in_pieces(std::string_view bytes, size_t size, const http::Receive& take) {
  for (size_t at = 0; at < bytes.size(); at += size) TRY(take(bytes.substr(at, size)));
  return {};
}

// All that the reader made of it.
inline Result<std::string> read_answer(std::string_view body, size_t piece_bytes) {
  using namespace prometheus_client;
  std::string read;
  const EachSample each = [&](const prometheus_client::Sample& sample) {
    for (const auto& [name, value] : sample.labels) read += fmt::format("{}={},", name, value);
    for (const auto& [time, value] : sample.points) read += fmt::format("{}@{},", value, time);
    read += fmt::format("{}\n", sample.value);
  };
  Reply reply(each, body.find("matrix") == body.npos ? Shape::instant : Shape::range);
  TRY(feed_in_pieces(body, piece_bytes, [&](std::string_view piece) { return reply.feed(piece); }));
  TRY(reply.finish());
  return read;
}

inline bool check_prometheus(std::string_view body) {
  const Result<std::string> whole = read_answer(body, body.size() + 1);
  demand(read_answer(body, 1 + body.size() % 7).optional() == whole.optional(),
         "where the pieces end changes nothing");
  demand(whole || is_one_clean_line(whole.error().message), "a refusal is printable");
  return is_taken(whole);
}

}  // namespace fabricscope::fuzz
