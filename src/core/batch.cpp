#include "fabricscope/batch.hpp"

#include <algorithm>
#include <cmath>

#include "fabricscope/text.hpp"

namespace fabricscope {
namespace {

bool stands_for_itself(char byte) {
  return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
}

// Both exposition formats know three escapes and demand UTF-8. Other control characters are legal
// there, but would reach the terminal of whoever runs curl.
void append_escaped(std::string& out, std::string_view text) {
  if (std::ranges::all_of(text, stands_for_itself)) {
    out += text;
    return;
  }
  while (!text.empty()) {
    const size_t length = utf8_length(text);
    if (text[0] == '\n') {
      out += "\\n";
    } else if (text[0] == '"' || text[0] == '\\') {
      out += {'\\', text[0]};
    } else if (length > 1 || stands_for_itself(text[0])) {
      out += text.substr(0, length);
    } else {
      out += kReplacementCharacter;
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
}

}  // namespace

void Batch::add(const Metric& metric, std::span<const std::string_view> labels, Value value) {
  if (metric.type == Metric::Type::histogram) {
    throw std::logic_error(fmt::format("{} is a histogram", metric.name));
  }
  append(metric, labels, value);
}

void Batch::add_histogram(const Metric& metric, std::span<const std::string_view> labels,
                          std::span<const uint64_t> counts, Value sum) {
  if (metric.type != Metric::Type::histogram || counts.size() != metric.bounds.size() + 1) {
    throw std::logic_error(fmt::format("{} has no {} buckets", metric.name, counts.size()));
  }
  if (!std::isfinite(sum.real())) return;
  append(metric, labels, histograms_.size());
  uint64_t so_far = 0;
  for (const uint64_t count : counts) histograms_.emplace_back(so_far += count);
  histograms_.push_back(sum);
}

void Batch::add(std::shared_ptr<const Record> record) {
  if (has_room(records_.size(), kMaxRecords, "records")) records_.push_back(std::move(record));
}

bool Batch::has_room(size_t size, size_t limit, std::string_view things) {
  if (size == limit && !std::exchange(overflowed_, true)) {
    report(failure(Cause::limit, "more than {} {}; the rest are left out", limit, things));
  }
  return size < limit;
}

void Batch::append(const Metric& metric, std::span<const std::string_view> labels, Value value) {
  if (labels.size() != metric.labels.size()) {
    throw std::logic_error(fmt::format("{} takes {} labels", metric.name, metric.labels.size()));
  }
  if (!std::isfinite(value.real()) || !has_room(samples_.size(), kMaxSamples, "series")) return;

  const size_t offset = labels_.size();
  const std::string_view* name = metric.labels.begin();
  for (const std::string_view text : labels) {
    if (!text.empty()) {
      if (labels_.size() > offset) labels_ += ',';
      labels_.append(*name).append("=\"");
      append_escaped(labels_, text.substr(0, kMaxLabelBytes));
      labels_ += '"';
    }
    ++name;
  }
  Sample sample{&metric, static_cast<uint32_t>(offset),
                static_cast<uint32_t>(labels_.size() - offset), value};

  // Most samples have the labels of the one before.
  if (!samples_.empty() && this->labels(samples_.back()) == this->labels(sample)) {
    sample.labels_offset = samples_.back().labels_offset;
    labels_.resize(offset);
  }
  samples_.push_back(sample);
}

void Batch::report(Error problem) {
  ++problem_counts_.at(static_cast<size_t>(problem.cause));
  if (problems_.size() < kMaxProblems) problems_.push_back(std::move(problem));
}

void Batch::clear() {
  samples_.clear();
  histograms_.clear();
  records_.clear();
  labels_.clear();
  problems_.clear();
  problem_counts_ = {};
  overflowed_ = false;
}

std::string Batch::label(const Sample& sample, std::string_view name) const {
  const std::string_view text = labels(sample);
  for (size_t at = 0; at < text.size(); at += 2) {
    const size_t equals = text.find('=', at);
    const bool wanted = text.substr(at, equals - at) == name;
    std::string value;
    for (at = equals + 2; text[at] != '"'; ++at) {
      const bool escaped = text[at] == '\\';
      if (escaped) ++at;
      if (wanted) value += escaped && text[at] == 'n' ? '\n' : text[at];
    }
    if (wanted) return value;
  }
  return {};
}

}  // namespace fabricscope
