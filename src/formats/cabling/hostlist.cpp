#include "formats/cabling/hostlist.hpp"

#include <fmt/format.h>

#include "fabricscope/text.hpp"
#include "formats/cabling/lines.hpp"

namespace fabricscope::cabling {
namespace {

constexpr size_t kMostNames = 262'144;
constexpr size_t kMostDigits = 9;

using Names = std::vector<std::string>;

Error too_many() {
  return failure(Cause::malformed, "the list has over {} names", kMostNames);
}

std::string padded(uint64_t number, size_t width) {
  return fmt::format("{:0{}}", number, width);
}

// What is between two brackets.
Result<Names> expand_ranges(std::string_view ranges) {
  Names numbers;
  for (const std::string_view range : split(ranges, ',')) {
    const size_t dash = range.find('-');
    const std::string_view start = trim(range.substr(0, dash));
    const auto first = parse_count(start);
    const auto last = dash == range.npos ? first : parse_count(trim(range.substr(dash + 1)));
    if (!first || !last || *last < *first || start.size() > 2 * kMostDigits) {
      return failure(Cause::malformed, "{} is not a range such as 01-16", shown(range));
    }
    if (*last - *first >= kMostNames - numbers.size()) return too_many();
    for (uint64_t number = *first; number <= *last; ++number) {
      numbers.push_back(padded(number, start.size()));
    }
  }
  if (numbers.empty()) return failure(Cause::malformed, "a pair of brackets is empty");
  return numbers;
}

Result<Names> expand_one(std::string_view pattern) {
  Names names{""};
  for (std::string_view rest = pattern; !rest.empty();) {
    const size_t open = std::min(rest.find_first_of("[]"), rest.size());
    Names parts{std::string(rest.substr(0, open))};
    if (open == 0) {
      const size_t close = rest.find(']');
      if (close == 0 || close == rest.npos) {
        return failure(Cause::malformed, "a bracket of {} has no partner; is it cut off?",
                       shown(pattern));
      }
      parts = TRY(expand_ranges(rest.substr(1, close - 1)));
      rest.remove_prefix(close + 1);
    }
    rest.remove_prefix(open);
    if (names.size() * parts.size() > kMostNames) return too_many();
    if (names.back().size() + parts.back().size() > kMaxNameBytes) {
      return failure(Cause::malformed, "{} is too long for a name", shown(pattern));
    }
    Names longer;
    for (const std::string& name : names) {
      for (const std::string& part : parts) longer.push_back(name + part);
    }
    names = std::move(longer);
  }
  return names;
}

// All of a name that cannot be in a range.
std::string_view stem_of(std::string_view name) {
  const size_t digits_at = name.find_last_not_of("0123456789") + 1;
  return digits_at == 0 || name.size() - digits_at > kMostDigits ? name : name.substr(0, digits_at);
}

}  // namespace

Result<Names> expand_hostlist(std::string_view list) {
  Names names;
  size_t start = 0;
  bool is_in_brackets = false;
  for (size_t at = 0; at <= list.size(); ++at) {
    if (at < list.size()) {
      if (list[at] == '[' || list[at] == ']') is_in_brackets = list[at] == '[';
      if (is_in_brackets || std::string_view(",; \t\n").find(list[at]) == list.npos) continue;
    }
    if (at > start) {
      for (std::string& name : TRY(expand_one(list.substr(start, at - start)))) {
        names.push_back(std::move(name));
      }
      if (names.size() > kMostNames) return too_many();
    }
    start = at + 1;
  }
  return names;
}

std::string compress_hostlist(std::span<const std::string> names) {
  Names items;
  for (size_t next = 0; next < names.size();) {
    const size_t first = next;
    const std::string stem(stem_of(names[first]));
    Names ranges;
    while (next < names.size() && names[next] != stem && stem_of(names[next]) == stem) {
      const std::string start = names[next++].substr(stem.size());
      std::string end = start;
      for (uint64_t number = parse_count(start).value_or(0) + 1;
           next < names.size() && names[next] == stem + padded(number, start.size()); ++number) {
        end = names[next++].substr(stem.size());
      }
      ranges.push_back(end == start ? start : fmt::format("{}-{}", start, end));
    }
    next = std::max(next, first + 1);
    items.push_back(next == first + 1 ? names[first]
                                      : fmt::format("{}[{}]", stem, fmt::join(ranges, ",")));
  }
  return fmt::to_string(fmt::join(items, ","));
}

}  // namespace fabricscope::cabling
