#include <catch2/catch.hpp>

#include "evidence_fixture.hpp"

using namespace fabricscope;
using namespace fabricscope::test;

TEST_CASE("old errors are no finding") {
  CHECK(summary_of(verdict_on("rails 4\n* link_crc_errors_total 12")).empty());
}
