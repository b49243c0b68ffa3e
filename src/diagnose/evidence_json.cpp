// Evidence and recordings as JSON. They are written without a tree, which would take ten times the
// memory of the text.
#include <fmt/format.h>

#include <cmath>

#include "diagnose/by_name.hpp"
#include "diagnose/json_shapes.hpp"
#include "diagnose/recording.hpp"
#include "fabricscope/text.hpp"
#include "formats/json_parse.hpp"
#include "formats/json_text.hpp"

namespace fabricscope::diagnose {
namespace {

using Json = nlohmann::ordered_json;  // labels keep their order
using json_text::quote;

constexpr uint64_t kEvidenceVersion = 2;
constexpr State kSourceStates[] = {State::starting, State::up,          State::failed,
                                   State::stuck,    State::unsupported, State::off};

// A count is an integer and a real never is, so each is read back as what it was.
std::string text_of(const Value& value) {
  if (const auto* count = std::get_if<uint64_t>(&value.number)) return std::to_string(*count);
  std::string text = fmt::format("{}", value.real());
  return text.find_first_of(".e") == text.npos ? text + ".0" : text;
}

std::string text_of(WallTime time) {
  return fmt::format("{:.3f}", seconds(time.time_since_epoch()));
}

std::string text_of(const Labels& labels) {
  std::string text = "{";
  for (const auto& [name, value] : labels) {
    text.append(text.size() > 1 ? "," : "").append(quote(name)).append(":").append(quote(value));
  }
  return text += '}';
}

std::string text_of(const SourceReport& source) {
  return dumped(json_of(source));
}

std::string text_of(const Observation& seen) {
  return fmt::format(
      R"({{"name":{},"labels":{},"first":{},"last":{},"span_seconds":{},"current":{},{}}})",
      quote(seen.name), text_of(seen.labels), text_of(seen.first), text_of(seen.last),
      seconds(seen.span), seen.current,
      seen.is_counter() ? fmt::format(R"("rise":{},"peak_per_second":{},"resets":{})", seen.rise,
                                      seen.peak_per_second, seen.resets)
                        : fmt::format(R"("least":{},"most":{},"changes":{})", seen.least, seen.most,
                                      seen.changes));
}

std::string text_of(const Curve& curve) {
  const auto point = [](const Curve::Point& it) {
    return fmt::format("[{},{}]", text_of(it.time), text_of(it.value));
  };
  return fmt::format(R"({{"name":{},"labels":{},"points":{}}})", quote(curve.name),
                     text_of(curve.labels), json_text::array(curve.points, point));
}

// A list with an item on each line.
template <class T>
void append_list(std::string& out, std::string_view key, const std::vector<T>& items) {
  out.append(",").append(quote(key)).append(":[");
  for (const T& item : items) out.append(&item == items.data() ? "\n" : ",\n") += text_of(item);
  out += ']';
}

// The readers throw, as the library's do. parse() catches both.
const Json& list_at(const Json& object, const char* key) {
  const Json& list = object.at(key);
  if (!list.is_array()) throw std::invalid_argument(fmt::format("{} is not a list", key));
  return list;
}

Value value_from(const Json& json) {
  return json.is_number_unsigned() ? Value(json.get<uint64_t>()) : Value(json.get<double>());
}

Duration duration_from(const Json& json) {
  const auto number = json.get<double>();
  if (number < 0 || number > 9e9) {
    throw std::invalid_argument(fmt::format("{} is not a time in seconds", number));
  }
  return Duration(std::llround(number * 1e9));
}

WallTime time_from(const Json& json) {
  return WallTime(std::chrono::round<std::chrono::milliseconds>(duration_from(json)));
}

template <class Choices>
auto choice_from(const Json& json, const Choices& choices) {
  const auto word = json.get<std::string>();
  for (const auto choice : choices) {
    if (name_of(choice) == word) return choice;
  }
  throw std::invalid_argument(fmt::format(R"(unknown word "{}")", word));
}

Labels labels_from(const Json& json) {
  Labels labels;
  for (const auto& [name, value] : json.get_ref<const Json::object_t&>()) {
    labels.emplace_back(name, value.get<std::string>());
  }
  return labels;
}

SourceReport source_from(const Json& json) {
  const Json& name = json.at("source");
  SourceReport source{json.at("collector"), name.is_null() ? "" : name.get<std::string>(),
                      choice_from(json.at("state"), kSourceStates)};
  for (const Json& problem : list_at(json, "problems")) {
    source.problems.push_back({choice_from(problem.at("reason"), kCauses), problem.at("message")});
  }
  return source;
}

Observation observation_from(const Json& json) {
  Observation seen{json.at("name"),
                   labels_from(json.at("labels")),
                   value_from(json.at("first")),
                   value_from(json.at("last")),
                   duration_from(json.at("span_seconds")),
                   json.at("current")};
  if (seen.is_counter()) {
    seen.rise = json.at("rise");
    seen.peak_per_second = json.at("peak_per_second");
    seen.resets = whole_number<unsigned>(json.at("resets"));
  } else {
    seen.least = json.at("least");
    seen.most = json.at("most");
    seen.changes = whole_number<unsigned>(json.at("changes"));
  }
  return seen;
}

Evidence evidence_from(const Json& json) {
  const auto version = whole_number<uint64_t>(json.at("version"));
  if (version < 1 || version > kEvidenceVersion) {
    throw std::invalid_argument(
        fmt::format("it has version {}, and this fabricscope reads {}", version, kEvidenceVersion));
  }
  Evidence evidence{json.at("node"), json.at("boot_id"),
                    time_from(json.at(version == 1 ? "taken" : "timestamp_seconds")),
                    duration_from(json.at("window_seconds"))};
  evidence.settled = json.at("settled");
  for (const Json& it : list_at(json, "sources")) evidence.sources.push_back(source_from(it));
  for (const Json& it : list_at(json, "observations")) {
    evidence.observations.push_back(observation_from(it));
  }
  evidence.observations = sorted_by_name(std::move(evidence.observations));
  return evidence;
}

Recording recording_from(const Json& json) {
  Recording recording{json.at("node"), {}, json.value("truncated", false)};
  for (const Json& it : list_at(json, "series")) {
    Curve curve{it.at("name"), labels_from(it.at("labels"))};
    for (const Json& point : list_at(it, "points")) {
      curve.points.push_back({time_from(point.at(0)), value_from(point.at(1))});
    }
    recording.series.push_back(std::move(curve));
  }
  recording.series = sorted_by_name(std::move(recording.series));
  return recording;
}

template <class T>
Result<T> parse(std::string_view text, std::string_view what, T (*read)(const Json&)) {
  try {
    return read(parse_json<Json>(text));
  } catch (const std::exception& error) {
    std::string_view cause = error.what();
    if (cause.starts_with("[json.")) cause.remove_prefix(cause.find(' ') + 1);
    return failure(Cause::malformed, "cannot read the {}: {}", what,
                   printable(cause.substr(0, 200)));
  }
}

}  // namespace

std::string to_json(const Evidence& evidence) {
  std::string out = fmt::format(
      R"({{"version":{},"node":{},"boot_id":{},"timestamp_seconds":{},"window_seconds":{},"settled":{})",
      kEvidenceVersion, quote(evidence.node), quote(evidence.boot_id), text_of(evidence.taken),
      seconds(evidence.window), evidence.settled);
  append_list(out, "sources", evidence.sources);
  append_list(out, "observations", evidence.observations);
  out += "}\n";
  return out;
}

std::string to_json(const Recording& recording) {
  std::string out =
      fmt::format(R"({{"node":{},"truncated":{})", quote(recording.node), recording.truncated);
  append_list(out, "series", recording.series);
  out += "}\n";
  return out;
}

Result<Evidence> evidence_from_json(std::string_view text) {
  return parse(text, "evidence", evidence_from);
}

Result<Recording> recording_from_json(std::string_view text) {
  return parse(text, "history", recording_from);
}

}  // namespace fabricscope::diagnose
