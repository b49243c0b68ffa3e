#include "clients/prometheus_reply.hpp"

#include <algorithm>
#include <cmath>

#include "fabricscope/text.hpp"
#include "formats/json_parse.hpp"

namespace fabricscope::prometheus_client {
namespace {

constexpr size_t kMaxTokenBytes = 1 << 20;
constexpr size_t kMaxLabels = 1000;
constexpr size_t kMaxQuotedBytes = 300;

Error not_prometheus() {
  return failure(Cause::failed, "the reply is not that of Prometheus's API");
}

double number_in(std::string_view text) {
  if (text.ends_with("Inf")) return text.starts_with('-') ? -HUGE_VAL : HUGE_VAL;
  return parse_real(text).value_or(NAN);
}

}  // namespace

Result<void> Reply::feed(std::string_view bytes) {
  rest_ += bytes;
  std::string_view text = rest_;
  while (!text.empty()) {
    if (is_in_labels() && expects_key_) take_plain_labels(text);
    if (text.empty()) break;
    const size_t taken = TRY(take_token(text));
    if (taken == 0) break;
    text.remove_prefix(taken);
  }
  if (text.size() > kMaxTokenBytes) return not_prometheus();
  rest_.erase(0, rest_.size() - text.size());
  return {};
}

// Nearly all of a reply is "name":"value", with no escape or space. The rest is left for later.
void Reply::take_plain_labels(std::string_view& text) {
  const char* const end = text.end();
  const auto end_of_string = [end](const char* start) {
    if (*start != '"') return end;
    return std::find_if(start + 1, end, [](char c) { return c == '"' || c == '\\'; });
  };
  while (!text.empty() && labels_ < sample_.labels.size()) {
    const char* const name_end = end_of_string(text.begin());
    if (end - name_end < 3 || name_end[0] != '"' || name_end[1] != ':') return;
    const char* const value_end = end_of_string(name_end + 2);
    if (end - value_end < 2 || value_end[0] != '"' || value_end[1] != ',') return;
    auto& [name, value] = sample_.labels[labels_++];
    name = std::string_view(text.begin() + 1, name_end);
    value = std::string_view(name_end + 3, value_end);
    text = {value_end + 2, end};
  }
}

Result<size_t> Reply::take_token(std::string_view text) {
  const char first = text.front();
  if (static_cast<uint8_t>(first) <= ' ') return 1;
  if (depth_ == 0 && first != '{') return not_prometheus();
  switch (first) {
    case '{':
    case '[':
      if (++depth_ > kDeepest) return not_prometheus();
      open_[depth_].is_object = expects_key_ = first == '{';
      open_[depth_].key.clear();
      return 1;
    case '}':
    case ']': TRY(close(first)); return 1;
    case ',': expects_key_ = open_[depth_].is_object; return 1;
    case ':': expects_key_ = false; return 1;
    case '"': break;
    default:
      if (is_in_point()) {
        const size_t end = text.find_first_of(", ");
        if (end == text.npos) return 0;
        sample_.points.push_back({number_in(text.substr(0, end)), NAN});
        return end;
      }
      // VictoriaMetrics says so when some of its storage did not answer.
      if (first == 't' && depth_ == kTop && open_[kTop].key == "isPartial") {
        complaint_ = "isPartial";
      }
      return 1;
  }
  size_t end = 1;
  bool has_escapes = false;
  for (; end < text.size() && text[end] != '"'; ++end) {
    if (text[end] != '\\') continue;
    has_escapes = true;
    ++end;
  }
  if (end >= text.size()) return 0;
  if (has_escapes) {
    const auto parsed = try_parse_json<nlohmann::json>(text.substr(0, end + 1));
    if (!parsed.is_string()) return not_prometheus();
    TRY(take_string(parsed.get_ref<const std::string&>()));
  } else {
    TRY(take_string(text.substr(1, end - 1)));
  }
  return end + 1;
}

Result<void> Reply::take_string(std::string_view text) {
  using namespace std::string_view_literals;
  if (is_in_labels()) {
    if (expects_key_ && ++labels_ > sample_.labels.size()) sample_.labels.emplace_back();
    if (labels_ == 0 || labels_ > kMaxLabels) return not_prometheus();
    auto& [name, value] = sample_.labels[labels_ - 1];
    (expects_key_ ? name : value) = text;
  } else if (expects_key_) {
    open_[depth_].key = text;
  } else if (depth_ == kField && open_[kSample].key == "value"sv) {
    sample_.value = number_in(text);
  } else if (is_in_point()) {
    if (sample_.points.empty()) return not_prometheus();
    sample_.points.back().value = number_in(text);
  } else if (depth_ == kData && open_[kData].key == "resultType") {
    type_ = text;
  } else if (open_[kTop].key == "status") {
    status_ = text;
  } else if (open_[kTop].key == "error" ||
             (open_[kTop].key == "warnings" && !text.starts_with("PromQL ") &&
              !text.ends_with("annotations omitted"))) {
    // Any other warning is from storage that did not answer, as with Thanos or a remote read.
    complaint_ = printable(text.substr(0, kMaxQuotedBytes));
  }
  return {};
}

Result<void> Reply::close(char bracket) {
  if (open_[depth_].is_object != (bracket == '}')) return not_prometheus();
  if (depth_ == kSample && is_in_results()) {
    sample_.labels.resize(std::exchange(labels_, 0));
    each_(sample_);
    sample_.value = NAN;
    sample_.points.clear();
  }
  --depth_;
  return {};
}

Result<void> Reply::finish() const {
  if (depth_ > 0) return failure(Cause::failed, "the reply is cut off");
  if (status_.empty()) return not_prometheus();
  if (status_ != "success") return failure(Cause::failed, "the query failed: {}", complaint_);
  if (!complaint_.empty())
    return Error{Cause::failed, "the answer is partial: " + complaint_, ENODATA};
  if (type_ == (shape_ == Shape::instant ? "vector" : "matrix")) return {};
  return failure(Cause::failed, "the answer is not {} vector",
                 shape_ == Shape::instant ? "an instant" : "a range");
}

std::string error_in(const std::string& body) {
  const auto reply = try_parse_json<nlohmann::json>(body);
  const auto error = reply.find("error");
  if (error == reply.end() || !error->is_string()) return {};
  return printable(error->get_ref<const std::string&>().substr(0, kMaxQuotedBytes));
}

}  // namespace fabricscope::prometheus_client
