#include "fabricscope/text.hpp"

#include <catch2/catch.hpp>

namespace fabricscope::test::text_test {
namespace {

TEST_CASE("only a whole unsigned 64-bit number is a count") {
  CHECK(parse_count("18446744073709551615") == UINT64_MAX);
  const char* text = GENERATE("", "-1", "1.5", "12x", " 1", "18446744073709551616");
  CHECK(!parse_count(text));
}

TEST_CASE("UTF-8 is judged as RFC 3629 has it") {
  CHECK(utf8_length("\xF0\x9F\x98\x80") == 4);
  CHECK(utf8_length("\xE2\x82\xAC") == 3);
  CHECK(utf8_length("\xC0\x80") == 0);          // overlong
  CHECK(utf8_length("\xE0\x9F\xBF") == 0);      // overlong
  CHECK(utf8_length("\xED\xA0\x80") == 0);      // a surrogate
  CHECK(utf8_length("\xF4\x90\x80\x80") == 0);  // past U+10FFFF
  CHECK(utf8_length("\xE2\x82") == 0);          // cut off
}

TEST_CASE("printable text cannot steer a terminal or forge a log line") {
  CHECK(printable("a\x1B[2J\nb\xFF\xC2\x9B \xC3\xA9") == "a\\x1b[2J\\x0ab\\xff\\xc2\\x9b \xC3\xA9");
}

TEST_CASE("a slip gets the nearest word, and a stranger none") {
  constexpr std::string_view kWords[] = {"interval", "listen"};
  CHECK(nearest("intervall", kWords) == "interval");
  CHECK(nearest("LISTEN", kWords) == "listen");
  CHECK(!nearest("banana", kWords));
}

}  // namespace
}  // namespace fabricscope::test::text_test
