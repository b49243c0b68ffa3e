// Reads the JSON of an instant or range vector in the pieces in which it arrives. A large fabric's
// neighbours are over 100 MB of it, which a general parser would want whole and would take seconds
// over.
#pragma once

#include <array>

#include "clients/prometheus.hpp"

namespace fabricscope::prometheus_client {

class Reply {
 public:
  explicit Reply(const EachSample& each, Shape shape = Shape::instant)
      : each_(each), shape_(shape) {}

  Result<void> feed(std::string_view bytes);
  Result<void> finish() const;

 private:
  // {"data": {"result": [{"metric": {"name": "value"}, "value": [0, "1"]}]}}
  enum Depth : size_t { kTop = 1, kData, kResults, kSample, kField, kPoint, kDeepest = 16 };

  struct Open {
    bool is_object = false;
    std::string key;
  };

  void take_plain_labels(std::string_view& text);
  Result<size_t> take_token(std::string_view text);  // 0 while it is incomplete
  Result<void> take_string(std::string_view text);
  Result<void> close(char bracket);
  bool is_in_labels() const {
    return depth_ == kField && open_[kSample].key == std::string_view("metric");
  }
  bool is_in_point() const {
    return depth_ == kPoint && open_[kSample].key == std::string_view("values");
  }
  bool is_in_results() const { return open_[kTop].key == "data" && open_[kData].key == "result"; }

  const EachSample& each_;
  Shape shape_;
  std::string rest_;
  std::array<Open, kDeepest + 1> open_;
  size_t depth_ = 0;
  bool expects_key_ = false;
  Sample sample_;
  size_t labels_ = 0;  // of `sample_`, whose strings are used again
  std::string status_;
  std::string type_;
  std::string complaint_;
};

// The `error` in the body of a refusal, if it has one.
std::string error_in(const std::string& body);

}  // namespace fabricscope::prometheus_client
