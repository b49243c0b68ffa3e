#include "fabricscope/settings.hpp"

#include <catch2/catch.hpp>

#include "fabricscope/collector.hpp"

namespace fabricscope::test::settings_test {
namespace {

TEST_CASE("durations are read as people write them") {
  const auto [text, expected] = GENERATE(table<std::string, Duration>(
      {{"500ms", 500ms}, {"1.5s", 1500ms}, {"1m30s", 90s}, {"5 s", 5s}, {"2MIN", 2min}}));
  Settings settings;
  REQUIRE(settings.set(kInterval, text));
  CHECK(settings.get(kInterval) == expected);
}

TEST_CASE("a bad duration is refused with its cause, and changes nothing") {
  const auto [text, message] = GENERATE(table<std::string, std::string>({
      {"5", R"("5" has no unit; did you mean "5s"?)"},
      {"-1s", R"("-1s" is not a duration such as 500ms, 5s or 1m)"},
      {"", R"("" is not a duration such as 500ms, 5s or 1m)"},
      {"99999999999h", R"("99999999999h" is not a duration such as 500ms, 5s or 1m)"},
      {"0s", "must be at least 10ms"},
      {"2h", "must be at most 1h"},
  }));
  Settings settings;
  CHECK(settings.set(kInterval, text).error().message == message);
  CHECK(settings.get(kInterval) == 5s);
}

TEST_CASE("an exclusion wins over an inclusion") {
  const Filter filter{{"mlx5_*"}, {"mlx5_[2-3]"}};
  CHECK(filter.passes("mlx5_1"));
  CHECK(!filter.passes("mlx5_2"));
  CHECK(!filter.passes("rxe0"));
}

TEST_CASE("a regular expression is not silently taken for a shell pattern") {
  CHECK(!check_pattern(GENERATE("^mlx5", "mlx5_.*", "a|b", "mlx5_[0-9]+", "mlx5_\\d")));
  CHECK(check_pattern("mlx5_[0-3]"));
  CHECK(check_pattern("bond0.*"));
}

}  // namespace
}  // namespace fabricscope::test::settings_test
