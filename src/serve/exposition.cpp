#include "serve/exposition.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <unordered_map>
#include <vector>

namespace fabricscope::serve {
namespace {

constexpr size_t kLongestNumber = 24;  // -1.2345678901234567e-308

struct Line {
  std::string_view labels;
  const Value* values;  // see Batch::values
};

struct Family {
  const Metric* metric;
  std::vector<Line> lines;
};

std::vector<Family> gather(std::span<const Batch* const> batches) {
  std::vector<Family> families;
  std::unordered_map<const Metric*, size_t> places;
  for (const Batch* batch : batches) {
    for (const Sample& sample : batch->samples()) {
      const auto [place, is_new] = places.try_emplace(sample.metric, families.size());
      if (is_new) families.push_back({sample.metric, {}});
      families[place->second].lines.push_back(
          {batch->labels(sample), batch->values(sample).data()});
    }
  }
  std::ranges::sort(families, {}, [](const Family& family) { return family.metric->name; });
  return families;
}

// An open-addressed set of one family's label sets, which allocates once for the whole page.
class Seen {
 public:
  void reset(size_t count) { slots_.assign(std::bit_ceil(2 * count), nullptr); }

  bool insert(const Line& line) {
    const size_t mask = slots_.size() - 1;
    size_t at = std::hash<std::string_view>()(line.labels) & mask;
    for (; slots_[at] != nullptr; at = (at + 1) & mask) {
      if (slots_[at]->labels == line.labels) return false;
    }
    slots_[at] = &line;
    return true;
  }

 private:
  std::vector<const Line*> slots_;
};

char* put(char* out, std::string_view text) {
  return std::copy(text.begin(), text.end(), out);
}

char* put(char* out, const Value& value) {
  char* const end = out + kLongestNumber;
  if (const auto* count = std::get_if<uint64_t>(&value.number)) {
    return std::to_chars(out, end, *count).ptr;
  }
  const double level = value.real();
  const bool is_whole = std::abs(level) < 1e15 && level == std::trunc(level);
  return is_whole ? std::to_chars(out, end, static_cast<int64_t>(level)).ptr
                  : std::to_chars(out, end, level).ptr;
}

// A help text has no backslash, quote or newline: a test of the catalog sees to that.
char* put_heading(char* out, const Metric& metric, Format format) {
  const bool is_counter = metric.type == Metric::Type::counter;
  std::string_view name = metric.name;
  if (is_counter && format == Format::open_metrics) name.remove_suffix(sizeof "_total" - 1);
  for (const std::string_view part : std::initializer_list<std::string_view>{
           "# HELP ", name, " ", metric.help, "\n# TYPE ", name, " ", name_of(metric.type), "\n"}) {
    out = put(out, part);
  }
  return out;
}

// All of a line but its name.
char* put_rest(char* out, std::string_view labels, const Value& value) {
  if (!labels.empty()) out = put(put(put(out, "{"), labels), "}");
  return put(put(put(out, " "), value), "\n");
}

char* put_histogram(char* out, const Metric& metric, const Line& line) {
  const size_t last = metric.bounds.size();
  for (size_t bucket = 0; bucket <= last; ++bucket) {
    out = put(put(put(out, metric.name), "_bucket{"), line.labels);
    out = put(out, line.labels.empty() ? "le=\"" : ",le=\"");
    out = bucket < last ? put(out, metric.bounds[bucket]) : put(out, "+Inf");
    out = put_rest(put(out, "\"}"), "", line.values[bucket]);
  }
  out = put_rest(put(put(out, metric.name), "_count"), line.labels, line.values[last]);
  return put_rest(put(put(out, metric.name), "_sum"), line.labels, line.values[last + 1]);
}

char* put_series(char* out, const Metric& metric, const Line& line) {
  if (metric.type == Metric::Type::histogram) return put_histogram(out, metric, line);
  return put_rest(put(out, metric.name), line.labels, *line.values);
}

size_t room_for(const Family& family) {
  const size_t name = family.metric->name.size();
  size_t bytes = sizeof "# HELP  \n# TYPE  histogram\n" + 2 * name + family.metric->help.size();
  const bool is_histogram = family.metric->type == Metric::Type::histogram;
  const size_t rows = is_histogram ? family.metric->bounds.size() + 3 : 1;
  const size_t bucket = is_histogram ? sizeof R"(_bucket,le="")" + kLongestNumber : 0;
  for (const Line& line : family.lines) {
    bytes += rows * (name + bucket + line.labels.size() + sizeof "{} \n" + kLongestNumber);
  }
  return bytes;
}

}  // namespace

std::string_view content_type(Format format) {
  return format == Format::open_metrics
             ? "application/openmetrics-text; version=1.0.0; charset=utf-8"
             : "text/plain; version=0.0.4; charset=utf-8";
}

std::string render(std::span<const Batch* const> batches, Format format) {
  const std::vector<Family> families = gather(batches);
  const std::string_view ending = format == Format::open_metrics ? "# EOF\n" : "";
  size_t room = ending.size();
  for (const Family& family : families) room += room_for(family);

  std::string page(room, '\0');
  char* out = page.data();
  Seen seen;
  for (const Family& family : families) {
    out = put_heading(out, *family.metric, format);
    seen.reset(family.lines.size());
    for (const Line& line : family.lines) {
      if (seen.insert(line)) out = put_series(out, *family.metric, line);
    }
  }
  page.resize(put(out, ending) - page.data());
  return page;
}

}  // namespace fabricscope::serve
