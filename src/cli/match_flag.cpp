#include "cli/match_flag.hpp"

#include <algorithm>

#include "clients/prometheus.hpp"

namespace fabricscope::cli {
namespace {

Result<void> add_matcher(std::string_view pair, std::string& matchers) {
  const size_t equals = pair.find('=');
  const std::string_view name = pair.substr(0, equals);
  const auto is_plain = [](uint8_t letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  if (equals == 0 || equals == pair.npos || !std::ranges::all_of(name, is_plain)) {
    return failure(Cause::malformed, R"("{}" is not LABEL=VALUE)", pair);
  }
  std::string_view value = pair.substr(equals + 1);
  // As PromQL has them.
  const bool is_pattern = value.starts_with('~');
  if (is_pattern) value.remove_prefix(1);
  if (value.size() > 1 && value.starts_with('"') && value.ends_with('"')) {
    value = value.substr(1, value.size() - 2);
  }
  matchers +=
      fmt::format("{}{}{},", name, is_pattern ? "=~" : "=", prometheus_client::quote(value));
  return {};
}

}  // namespace

Flag match_flag(std::string& matchers) {
  const auto add = [&matchers](const std::string& pair) { return add_matcher(pair, matchers); };
  return {"--match", add, "LABEL=VALUE", "Only these series, where it has several clusters"};
}

}  // namespace fabricscope::cli
