#include "fabricscope/batch.hpp"

#include <catch2/catch.hpp>

#include <limits>

#include "fabricscope/backoff.hpp"
#include "fixture.hpp"

namespace fabricscope::test::batch_test {
namespace {

constexpr Metric kThing = gauge("thing", {"device", "port"}, "A thing.");

std::string labels_for(std::string_view device) {
  Batch batch;
  batch.add(kThing, {device, ""}, 1);
  return std::string(batch.labels(batch.samples()[0]));
}

TEST_CASE("quotes, backslashes and newlines in a label are escaped") {
  CHECK(labels_for("a\"b\\c\nd") == R"(device="a\"b\\c\nd")");
}

TEST_CASE("bytes that are not UTF-8, and control characters, are replaced in a label") {
  CHECK(labels_for("caf\xC3\xA9") == "device=\"caf\xC3\xA9\"");
  CHECK(labels_for("a\xFF\x1B-") == "device=\"a\xEF\xBF\xBD\xEF\xBF\xBD-\"");
}

TEST_CASE("a long label is cut, and not in the middle of a character") {
  const std::string start(Batch::kMaxLabelBytes - 1, 'x');
  CHECK(labels_for(start + "\xC3\xA9 and more") == "device=\"" + start + "\xEF\xBF\xBD\"");
}

TEST_CASE("a label reads back as it was given") {
  Batch batch;
  batch.add(kThing, {"x\",port=\"9\\\n", "1"}, 1);
  CHECK(batch.label(batch.samples()[0], "device") == "x\",port=\"9\\\n");
  CHECK(batch.label(batch.samples()[0], "port") == "1");
  CHECK(batch.label(batch.samples()[0], "lane").empty());
}

TEST_CASE("what is absent or not finite has no series") {
  Batch batch;
  batch.add(kThing, {"a", "1"}, std::optional<uint64_t>());
  batch.add(kThing, {"b", "1"}, -std::numeric_limits<double>::infinity());
  batch.add(kThing, {"c", "1"}, std::optional<int>(0));
  CHECK(series_of(batch) == Series{{R"(thing{device="c",port="1"})", 0}});
}

TEST_CASE("a batch is bounded, and says so once") {
  Batch batch;
  for (size_t i = 0; i < Batch::kMaxSamples + 5; ++i) batch.add(kThing, {"", ""}, i);
  CHECK(batch.samples().size() == Batch::kMaxSamples);
  CHECK(batch.problem_count(Cause::limit) == 1);

  batch.clear();
  for (size_t i = 0; i < 500; ++i) batch.report({Cause::denied, "no"});
  CHECK(batch.problems().size() == Batch::kMaxProblems);
  CHECK(batch.problem_count(Cause::denied) == 500);
}

TEST_CASE("a request that keeps failing is tried ever more rarely, down to every ten minutes") {
  Backoff backoff;
  std::vector<int> tries;
  for (int second = 0; second < 2000; second += 5) {
    const Instant now{std::chrono::seconds(second)};
    if (!backoff.due(now)) continue;
    tries.push_back(second);
    backoff.failed({}, now, 5s);
  }
  CHECK(tries == std::vector{0, 5, 15, 35, 75, 155, 315, 635, 1235, 1835});
  backoff.succeeded();
  CHECK(backoff.due(Instant(2000s)));
  CHECK(!backoff.error());
}

}  // namespace
}  // namespace fabricscope::test::batch_test
