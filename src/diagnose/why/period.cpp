#include "diagnose/why/period.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ctime>

#include "fabricscope/clock.hpp"
#include "fabricscope/text.hpp"

namespace fabricscope::diagnose::why {
namespace {

constexpr double kDefaultLength = 600;
constexpr double kLeastPast = 600;
constexpr double kDay = 86400;
constexpr double kLongest = 31 * kDay;
constexpr double kClockSlack = 300;
constexpr double kFirstUnixTime = 1e8;      // a smaller number is a duration that lacks its unit
constexpr double kFirstMillisecond = 1e11;  // Grafana's links have those

constexpr std::pair<std::string_view, double> kUnits[] = {
    {"s sec secs second seconds", 1}, {"m min mins minute minutes", 60},
    {"h hr hrs hour hours", 3600},    {"d day days", kDay},
    {"w week weeks", 7 * kDay},
};

// Of text in lower case. Those with no date are the last time that the clock showed so.
constexpr const char* kLayouts[] = {
    "%Y-%m-%dt%H:%M:%S", "%Y-%m-%dt%H:%M", "%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M", "%Y-%m-%d",
    "%H:%M:%S",          "%H:%M"};

std::string_view take(std::string_view& text, std::string_view letters) {
  const std::string_view taken = text.substr(0, text.find_first_not_of(letters));
  text = trim(text.substr(taken.size()));
  return taken;
}

// "90s", "1h30m", "5 min ago", "-5m" or "now-5m".
std::optional<double> duration_in(std::string_view text) {
  if (text.starts_with("now")) text = trim(text.substr(3));
  if (text.starts_with('-')) text = trim(text.substr(1));
  if (text.ends_with("ago")) text = trim(text.substr(0, text.size() - 3));
  double sum = 0;
  while (!text.empty()) {
    const auto count = parse_real(take(text, "0123456789."));
    const std::string_view word = take(text, "abcdefghijklmnopqrstuvwxyz");
    const auto* unit = std::ranges::find_if(kUnits, [&](const auto& row) {
      return std::ranges::count(split(row.first, ' '), word) > 0;
    });
    if (!count || unit == std::end(kUnits)) return std::nullopt;
    sum += *count * unit->second;
  }
  return sum;
}

// Seconds east of Greenwich.
std::optional<double> offset_in(std::string_view zone) {
  if (zone == "z" || zone == "utc" || zone == "gmt") return 0;
  std::tm parts{};
  const std::string text(zone);
  const char* end = strptime(text.c_str(), "%z", &parts);
  return end != nullptr && *end == 0 ? std::optional<double>(parts.tm_gmtoff) : std::nullopt;
}

std::optional<double> date_in(const std::string& text, double now) {
  for (const char* layout : kLayouts) {
    std::tm parts{};
    const char* end = strptime(text.c_str(), layout, &parts);
    if (end == nullptr) continue;
    std::string_view zone = end;
    const double fraction =
        zone.starts_with('.') ? parse_real(take(zone, ".0123456789")).value_or(0) : 0;
    zone = trim(zone);
    const auto offset = offset_in(zone);
    if (!zone.empty() && !offset) continue;

    const bool has_date = layout[1] == 'Y';
    if (!has_date) {
      const auto shifted = static_cast<time_t>(now + offset.value_or(0));
      std::tm today{};
      offset ? gmtime_r(&shifted, &today) : localtime_r(&shifted, &today);
      parts.tm_year = today.tm_year;
      parts.tm_mon = today.tm_mon;
      parts.tm_mday = today.tm_mday;
    }
    const int day = parts.tm_mday;
    parts.tm_isdst = -1;
    const double time = static_cast<double>(offset ? timegm(&parts) : mktime(&parts)) -
                        offset.value_or(0) + fraction;
    if (parts.tm_mday != day) return std::nullopt;  // such as 30 February
    return !has_date && time > now ? time - kDay : time;
  }
  return std::nullopt;
}

// A duration counts back from `end`.
Result<double> time_in(std::string_view typed, double end, double now) {
  const std::string text = lower_case(trim(typed));
  if (const auto number = parse_real(text.starts_with('@') ? text.substr(1) : text)) {
    if (*number >= kFirstMillisecond) return *number / 1000;
    if (*number >= kFirstUnixTime) return *number;
    return failure(Cause::malformed, R"("{0}" needs a unit, as in {0}s or {0}m)", printable(typed));
  }
  if (const auto back = duration_in(text)) return (text.starts_with("now") ? now : end) - *back;
  if (const auto date = date_in(text, now)) return *date;
  return failure(Cause::malformed,
                 R"("{}" is not a time such as 2026-03-01T14:05:00Z, "2026-03-01 14:05", 14:05 or )"
                 "Unix seconds, nor a duration such as 15m",
                 printable(typed));
}

std::string formatted(double time, const char* layout) {
  constexpr double kYear10000 = 253402300800;
  // A server may say anything.
  if (std::isnan(time) || time < 0 || time >= kYear10000) return "?";
  const auto whole = static_cast<time_t>(time);
  std::tm parts{};
  std::string text(32, '\0');
  text.resize(std::strftime(text.data(), text.size(), layout, gmtime_r(&whole, &parts)));
  return text;
}

}  // namespace

std::string Period::range() const {
  return range_of(start, end);
}

std::string Period::past_range() const {
  return range_of(past, start);
}

std::string Period::whole_range() const {
  return range_of(past, end);
}

Result<Period> period_of(std::string_view at, std::string_view since, double now) {
  Period period;
  period.end = TRY(time_in(at, now, now).within("--at"));
  if (period.end < kFirstUnixTime) return failure(Cause::malformed, "--at: is too long ago");
  if (period.end > now + kClockSlack) {
    return failure(Cause::malformed, "--at: {} is still to come; it is {} at Prometheus",
                   printable(at), time_text(now));
  }
  period.start = since.empty() ? period.end - kDefaultLength
                               : TRY(time_in(since, period.end, now).within("--since"));
  if (period.length() < 1 || period.length() > kLongest) {
    return failure(Cause::malformed, "--since: must be from 1s to 31d before the end, {}",
                   time_text(period.end));
  }
  period.past = period.start - std::max(2 * period.length(), kLeastPast);
  return period;
}

std::string range_of(double from, double to) {
  return fmt::format("[{}] @ {}", span_text(to - from), std::round(to * 1000) / 1000);
}

std::string span_text(double seconds) {
  const int64_t whole = std::max<int64_t>(std::llround(seconds), 1);
  if (whole % 3600 == 0) return fmt::format("{}h", whole / 3600);
  return whole % 60 == 0 ? fmt::format("{}m", whole / 60) : fmt::format("{}s", whole);
}

std::string time_text(double time) {
  return formatted(time, "%FT%TZ");
}

std::string clock_text(double time) {
  return formatted(time, "%T");
}

std::string zoned_clock_text(double time) {
  return formatted(time, "%TZ");
}

}  // namespace fabricscope::diagnose::why
