#include <fmt/chrono.h>

#include <algorithm>
#include <ctime>

#include "core/version.hpp"
#include "diagnose/checks/verdict_json.hpp"
#include "diagnose/run_id.hpp"
#include "diagnose/snapshot/file.hpp"
#include "diagnose/snapshot/sha256.hpp"
#include "fabricscope/text.hpp"
#include "formats/json_text.hpp"
#include "sys/directory.hpp"

namespace fabricscope::diagnose {
namespace {

using json_text::quote;
using json_text::quote_or_null;

// This machine's clock says nothing of another's uptime.
std::optional<Duration> uptime_at(const Evidence& evidence) {
  const auto boot_id = sys::read_file("/proc/sys/kernel/random/boot_id", 256);
  timespec now{};
  if (!boot_id || trim(*boot_id) != evidence.boot_id || clock_gettime(CLOCK_BOOTTIME, &now) != 0) {
    return std::nullopt;
  }
  const Duration since = std::chrono::system_clock::now() - evidence.taken;
  const Duration uptime = std::chrono::seconds(now.tv_sec) + Duration(now.tv_nsec) - since;
  return uptime >= 0s ? std::optional(uptime) : std::nullopt;
}

std::string fit_for_a_name(std::string_view text) {
  std::string name(text.substr(0, 63));
  const auto is_odd = [](unsigned char c) { return !std::isalnum(c) && c != '-' && c != '.'; };
  std::ranges::replace_if(name, is_odd, '_');
  return name;
}

std::string first_line(const SnapshotHead& head) {
  const auto trigger = [](const Trigger& it) {
    return fmt::format(R"({{"check":{},"device":{},"port":{},"netdev":{},"evidence":{}}})",
                       quote(it.check), quote_or_null(it.place.device),
                       quote_or_null(it.place.port), quote_or_null(it.place.netdev),
                       quote(it.evidence.substr(0, 256)));
  };
  return fmt::format(
      R"({{"format":"{}","version":{},"run_id":{},"node":{},"timestamp_seconds":{},"uptime_seconds":{},)"
      R"("collected_by":"{}","written_by":{},"note":{},"triggers":{},)"
      "\n",
      kSnapshotFormat, kSnapshotVersion, quote(head.run_id), quote(head.node),
      head.timestamp_seconds(), head.uptime ? fmt::format("{:.3f}", seconds(*head.uptime)) : "null",
      head.by_daemon ? "daemon" : "command", quote(head.written_by), quote_or_null(head.note),
      json_text::array(head.triggers, trigger));
}

// Each is on a line of its own, between the line that opens the list and its last bracket.
std::string_view series_in(std::string_view recording) {
  recording = recording.substr(0, recording.rfind(']'));
  return recording.substr(recording.find('\n'));
}

class Output {
 public:
  Output(const ByteSink& sink, size_t most_bytes) : sink_(sink), most_bytes_(most_bytes) {}

  Result<void> add(std::initializer_list<std::string_view> pieces) {
    for (const std::string_view piece : pieces) {
      written_ += piece.size();
      if (written_ > most_bytes_) {
        return Error{Cause::limit, fmt::format("it would be over {} bytes", most_bytes_), EFBIG};
      }
      hash_.add(piece);
      TRY(sink_(piece));
    }
    return {};
  }

  Result<std::string> seal() {
    std::string digest = std::exchange(hash_, Sha256()).finish();
    TRY(add({R"("sha256":")", digest, "\"}\n"}));
    return digest;
  }

 private:
  const ByteSink& sink_;
  const size_t most_bytes_;
  size_t written_ = 0;
  Sha256 hash_;
};

}  // namespace

std::string utc_text(WallTime time) {
  return fmt::format("{:%FT%TZ}", fmt::gmtime(std::chrono::system_clock::to_time_t(time)));
}

std::string Trigger::subject() const {
  return fmt::format("{}\n{}\n{}\n{}", check, place.device, place.port, place.netdev);
}

SnapshotHead SnapshotHead::of(const Evidence& evidence, bool by_daemon) {
  return {.run_id = new_run_id(),
          .node = printable(evidence.node),
          .taken = std::chrono::floor<std::chrono::seconds>(evidence.taken),
          .uptime = uptime_at(evidence),
          .by_daemon = by_daemon,
          .written_by = fmt::format("fabricscope {}", kVersion)};
}

std::string SnapshotHead::file_name() const {
  std::string time = utc_text(taken);
  std::erase_if(time, [](char c) { return c == '-' || c == ':'; });
  const std::string cause = triggers.empty() ? "" : fit_for_a_name(triggers[0].check) + "-";
  return fmt::format("{}{}-{}-{}{:.8}.json", triggers.empty() ? "snapshot-" : kAutomaticPrefix,
                     fit_for_a_name(node), time, cause, fit_for_a_name(run_id));
}

Result<std::string> write_snapshot(const SnapshotHead& head, const Verdict& verdict,
                                   const Evidence& evidence, const NextHistory& next_history,
                                   const ByteSink& sink, size_t most_bytes) {
  Output out(sink, most_bytes);
  TRY(out.add({first_line(head), R"("verdict":)", verdict_to_json(verdict), ",\n"}));
  TRY(out.add({R"("evidence":)", trim(to_json(evidence)), ",\n"}));
  TRY(out.add({R"("history":{"node":)", quote(evidence.node), R"(,"series":[)"}));
  bool truncated = false;
  std::string_view separator;
  while (const std::optional<Recording> piece = next_history()) {
    truncated |= piece->truncated;
    if (piece->series.empty()) continue;
    TRY(out.add({std::exchange(separator, ","), series_in(to_json(*piece))}));
  }
  TRY(out.add({R"(],"truncated":)", truncated ? "true" : "false", "},\n"}));
  return out.seal();
}

}  // namespace fabricscope::diagnose
