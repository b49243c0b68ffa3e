#include <fcntl.h>
#include <sys/stat.h>

#include <ctime>

#include "diagnose/checks/verdict_json.hpp"
#include "diagnose/snapshot/file.hpp"
#include "diagnose/snapshot/sha256.hpp"
#include "fabricscope/text.hpp"
#include "formats/json_parse.hpp"

namespace fabricscope::diagnose {
namespace {

using Json = nlohmann::ordered_json;

constexpr size_t kMostHeadBytes = 64 << 10;
// Anyone can make a hash that fits, and a parser's tree takes far more than the text.
constexpr size_t kDeepestNesting = 11;
constexpr size_t kMostKeys = 64;
constexpr size_t kMostValues = 4'000'000;

template <class... Args>
Error refusal(fmt::format_string<Args...> format, Args&&... args) {
  return failure(Cause::malformed, format, std::forward<Args>(args)...);
}

// Until `text` has `size` bytes, or the file ends.
Result<void> read_up_to(const sys::Fd& file, size_t size, std::string& text) {
  std::array<char, 16384> buffer;
  while (text.size() < size) {
    const ssize_t got = TEMP_FAILURE_RETRY(read(file.get(), buffer.data(), buffer.size()));
    if (got < 0) return system_failure(errno);
    if (got == 0) break;
    text.append(buffer.data(), static_cast<size_t>(got));
  }
  return {};
}

// A snapshot that an editor has indented is still known for one, and then fails its hash.
Result<void> identify(std::string_view start) {
  if (start.empty()) return refusal("is empty");
  if (start.starts_with("\x1F\x8B")) return refusal("is compressed; gunzip it first");
  if (start.starts_with("\xFF\xFE")) return refusal("is not a snapshot, or was recoded to UTF-16");
  if (start.starts_with("\xEF\xBB\xBF")) start.remove_prefix(3);
  std::string opening(start.substr(0, 256));
  std::erase_if(opening, [](unsigned char c) { return std::isspace(c) != 0; });

  const std::string mark = fmt::format(R"({{"format":"{}","version":)", kSnapshotFormat);
  if (!opening.empty() && mark.starts_with(opening)) return refusal("is cut off");
  if (!opening.starts_with(mark)) return refusal("is not a snapshot of fabricscope");
  const std::string_view rest = std::string_view(opening).substr(mark.size());
  const auto version = parse_count(rest.substr(0, rest.find_first_not_of("0123456789")));
  if (version <= kSnapshotVersion) return {};
  return refusal("is {} version {}, and this fabricscope reads version {}; use a newer one",
                 kSnapshotFormat, *version, kSnapshotVersion);
}

Result<std::string> verified_hash(std::string_view text) {
  constexpr std::string_view kKey = "\n\"sha256\":\"";
  constexpr size_t kDigits = 64;
  if (text.ends_with('\n')) text.remove_suffix(1);
  const size_t at = text.rfind(kKey);
  if (at == text.npos || text.size() != at + kKey.size() + kDigits + 2 || !text.ends_with("\"}")) {
    return refusal("is damaged: its last line is not its SHA-256 hash, so it was {}",
                   text.ends_with("\"}\r") ? "saved with CRLF line ends; dos2unix undoes that"
                                           : "cut off or rewritten");
  }
  Sha256 hash;
  hash.add(text.substr(0, at + 1));
  std::string digest = hash.finish();
  if (digest == text.substr(at + kKey.size(), kDigits)) return digest;
  return refusal("is damaged: its content does not match its SHA-256 hash");
}

Result<void> check_shape(std::string_view text) {
  const JsonShape shape = shape_of_json(text);
  if (shape.depth > kDeepestNesting) return refusal("is nested deeper than any snapshot");
  if (shape.keys > kMostKeys) return refusal("has more keys than any snapshot");
  if (shape.values > kMostValues) return refusal("has more values than any snapshot");
  return {};
}

// Only the members of the outermost object begin a line with a quotation mark.
Result<std::string_view> member(std::string_view text, std::string_view name) {
  const std::string key = fmt::format("\n\"{}\":", name);
  const size_t at = text.find(key);
  if (at == text.npos) return refusal("has no {}", name);
  text.remove_prefix(at + key.size());
  return text.substr(0, text.find(",\n\""));
}

std::string required_text(const Json& object, const char* key) {
  return object.at(key).is_null() ? "" : object.at(key).get<std::string>();
}

// Version 1 has it as text.
Result<WallTime> time_in(const std::string& text) {
  std::tm parts{};
  const char* end = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%SZ", &parts);
  const bool fits = end != nullptr && *end == 0 && parts.tm_year >= 70 && parts.tm_year < 350;
  if (!fits) return refusal(R"(taken: "{:.40}" is not a time)", printable(text));
  return std::chrono::system_clock::from_time_t(timegm(&parts));
}

Result<WallTime> timestamp_in(const Json& value) {
  const auto number = value.get<double>();
  if (number < 0 || number > 9e9) return refusal("timestamp_seconds: is out of range");
  return std::chrono::system_clock::from_time_t(static_cast<time_t>(number));
}

Result<std::optional<Duration>> uptime_in(const Json& value) {
  if (value.is_null()) return std::optional<Duration>();
  const std::chrono::duration<double> uptime(value.get<double>());
  if (uptime < 0s || uptime > 1e9s) return refusal("uptime_seconds: is out of range");
  return std::optional(std::chrono::round<Duration>(uptime));
}

Result<SnapshotHead> head_in(std::string_view text) try {
  std::string line(text.substr(0, std::min(text.find(",\n"), kMostHeadBytes)));
  TRY(check_shape(line));
  const Json json = parse_json<Json>(line += '}');
  const Json& version = json.at("version");
  if (version != 1 && version != kSnapshotVersion) return refusal("has no version that ever was");
  const WallTime taken = TRY(version == 1 ? time_in(required_text(json, "taken"))
                                          : timestamp_in(json.at("timestamp_seconds")));
  const std::optional<Duration> uptime = TRY(uptime_in(json.at("uptime_seconds")));
  SnapshotHead head{.run_id = required_text(json, "run_id"),
                    .node = required_text(json, "node"),
                    .taken = taken,
                    .uptime = uptime,
                    .by_daemon = json.at("collected_by") == "daemon",
                    .written_by = required_text(json, "written_by"),
                    .note = required_text(json, "note")};
  for (const Json& it : json.at("triggers").get_ref<const Json::array_t&>()) {
    head.triggers.push_back(
        {required_text(it, "check"),
         {required_text(it, "device"), required_text(it, "port"), required_text(it, "netdev")},
         required_text(it, "evidence")});
  }
  return head;
} catch (const Json::exception& error) {
  return refusal("cannot read its first line: {:.200}", printable(error.what()));
}

// Another kind of file is refused by its first bytes, and a huge one by its size.
Result<std::string> content_of(const sys::Fd& file) {
  std::string text;
  TRY(read_up_to(file, kMostHeadBytes, text));
  TRY(identify(text));
  struct stat status{};
  if (fstat(file.get(), &status) != 0) return system_failure(errno);
  if (std::cmp_less_equal(status.st_size, kMostSnapshotBytes)) {
    text.reserve(static_cast<size_t>(status.st_size));
    TRY(read_up_to(file, kMostSnapshotBytes + 1, text));
    if (text.size() <= kMostSnapshotBytes) return text;
  }
  return refusal("is larger than any snapshot: over {} MiB", kMostSnapshotBytes >> 20);
}

Result<SavedSnapshot> snapshot_at(const std::string& path) {
  const sys::Fd file = TRY(sys::Fd::adopt(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY)));
  const std::string text = TRY(content_of(file));
  SavedSnapshot saved;
  saved.sha256 = TRY(verified_hash(text));
  TRY(check_shape(text));
  saved.head = TRY(head_in(text));
  saved.verdict = TRY(verdict_from_json(TRY(member(text, "verdict"))));
  saved.evidence = TRY(evidence_from_json(TRY(member(text, "evidence"))));
  saved.history = TRY(recording_from_json(TRY(member(text, "history"))));
  return saved;
}

}  // namespace

Result<SavedSnapshot> read_snapshot(const std::string& path) {
  Result<SavedSnapshot> saved = snapshot_at(path);
  if (saved) return saved;
  return refusal("{}: {}", printable(path), saved.error().message);
}

Result<SnapshotHead> read_snapshot_head(const sys::Fd& file) {
  std::string text;
  TRY(read_up_to(file, kMostHeadBytes, text));
  TRY(identify(text));
  return head_in(text);
}

}  // namespace fabricscope::diagnose
