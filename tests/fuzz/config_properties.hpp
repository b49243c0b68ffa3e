// What an operator types: the configuration, flags' values and the name map, in any encoding.
#pragma once

#include "cli/config.hpp"
#include "clients/http.hpp"
#include "diagnose/why/period.hpp"
#include "diagnose/why/signals.hpp"
#include "formats/cabling/lines.hpp"
#include "probe/settings.hpp"
#include "properties.hpp"

namespace fabricscope::fuzz {

inline bool check_text(std::string_view bytes) {
  const std::string shown = printable(bytes);
  demand(is_one_clean_line(shown) && printable(shown) == shown, "any bytes can be shown");
  demand(
      !is_one_clean_line(bytes) || bytes.find_first_of("\x7F\xC2") != bytes.npos || shown == bytes,
      "clean text is shown as it is");

  const std::string text = cabling::plain_text(bytes);
  demand(is_utf8(text) && text.find('\r') == text.npos, "any file becomes UTF-8 with LF");
  std::string windows = "\xEF\xBB\xBF";
  for (const char byte : text) windows += byte == '\n' ? "\r\n" : std::string(1, byte);
  demand(cabling::plain_text(windows) == text, "saving it on Windows changes nothing");
  return text == bytes;
}

inline bool check_config(std::string_view content) {
  const MemoryFile file(content);
  const Result<Settings> settings = cli::load_settings({file.path()});
  if (is_taken(settings)) return true;
  const auto mistakes = split(settings.error().message, '\n');
  demand(mistakes.size() <= 20, "a screen holds the mistakes");
  for (const std::string_view mistake : mistakes) {
    demand(is_one_clean_line(mistake) && mistake.starts_with(file.path() + ":"),
           "each mistake is printable, and says where it is");
  }
  return false;
}

// Gives it to every key, and so to each parser that a key's rule names.
inline bool check_value(std::string_view text) {
  static const std::vector<const Option*> kOptions = cli::all_options();
  Settings settings;
  for (const Option* option : kOptions) {
    const bool is_set = is_taken(settings.set(*option, text));
    demand(is_set == settings.is_set(*option), "a value that is refused is not kept");
  }
  if (const auto subnet = packet::Subnet::parse(text)) {
    demand(subnet->contains(subnet->base), "a subnet holds its first address");
  }
  if (const auto url = http::parse_url(text)) {
    demand(!url->endpoint.host.empty() && url->endpoint.host.find_first_of("/@") == text.npos,
           "a URL's host is only that");
  }
  if (const auto rate = probe::parse_rate(text)) demand(*rate > 0, "a rate is above zero");
  const auto duration = parse_setting<Duration>(text);
  if (!duration) return false;
  const Duration length = std::get<Duration>(*duration);
  demand(length >= 0s && length <= 2e8s, "a duration is far from overflowing");
  return true;
}

// --at and --since.
inline bool check_period(std::string_view flags) {
  constexpr double kNow = 1'767'225'600;
  const auto period =
      diagnose::why::period_of(halves_of(flags).first, halves_of(flags).second, kNow);
  if (!is_taken(period)) return false;
  demand(period->past < period->start && period->start < period->end && period->end < kNow + 3600,
         "a period runs forwards, and is over");
  return true;
}

inline bool check_name_map(std::string_view file) {
  const auto sources = diagnose::why::sources_with(file);
  if (!is_taken(sources)) return false;
  for (const diagnose::why::Source& source : *sources) {
    demand(source.signal != nullptr && !source.metric.empty(), "a source is a signal's metric");
    demand(source.metric.find_first_of("{}()\"\n ") == file.npos, "a name cannot be a query");
  }
  return true;
}

}  // namespace fabricscope::fuzz
