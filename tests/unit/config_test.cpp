#include "cli/config.hpp"

#include <catch2/catch.hpp>

#include <fstream>

#include "collectors/catalog.hpp"
#include "collectors/rdma/rdma.hpp"
#include "fabricscope/text.hpp"
#include "fixture.hpp"
#include "serve/options.hpp"
#include "sys/directory.hpp"

namespace fabricscope::test::config_test {
namespace {

Result<Settings> load(const std::string& text, std::vector<cli::Override> overrides = {}) {
  const Tree tree;
  tree.write("", {{"f.yaml", text}});
  Result<Settings> loaded = cli::load_settings({tree.path("f.yaml"), std::move(overrides)});
  if (loaded) return loaded;
  Error error = loaded.error();
  for (size_t at = 0; (at = error.message.find(tree.path(""))) != std::string::npos;) {
    error.message.erase(at, tree.path("").size());
  }
  return error;
}

TEST_CASE("the shipped file documents every key with its true default") {
  const std::string shipped = *sys::read_file("config/fabricscope.yaml", 1 << 20);
  std::string uncommented;
  for (size_t at = 0; at < shipped.size(); ++at) {
    const bool hides_a_key = shipped[at] == '#' && std::islower(shipped[at + 1]) != 0;
    if (!hides_a_key) uncommented += shipped[at];
  }
  const Result<Settings> documented = load(uncommented);
  if (!documented) FAIL(documented.error().message);
  for (const Option* option : cli::all_options()) {
    INFO(option->key);
    CHECK(documented->is_set(*option));
    CHECK((documented->value_of(*option) == Settings().value_of(*option)));
    CHECK(!load(shipped)->is_set(*option));
  }
}

TEST_CASE("a file reads the same however it was saved") {
  const std::string text =
      GENERATE("interval: 2s\ndevices:\n  exclude: [a, b]",
               "\xEF\xBB\xBFinterval: 2s\r\ndevices:\r\n  exclude: [a, b]\r",
               "---\ninterval: '2s'  # why\ndevices:\n    exclude:\n    - a\n    - \"b\"\n...",
               "interval: 2s\ndevices.exclude: ['a,b']",
               "interval: 2s\ndevices.exclude: a, b\nrdma:\nnode_name:",
               R"({"interval": "2s", "devices": {"exclude": ["a", "b"]}})");
  const Result<Settings> settings = load(text);
  REQUIRE(settings);
  CHECK(settings->get(kInterval) == 2s);
  CHECK(settings->get(kExcludeDevices) == TextList{"a", "b"});
}

TEST_CASE("a mistake gets its file, its line and a cure") {
  const auto [text, message] = GENERATE(table<std::string, std::string>({
      {"\nintervall: 1s", R"(f.yaml:2: unknown key "intervall"; did you mean "interval"?)"},
      {"vf_interval: 1s",
       R"(f.yaml:1: unknown key "vf_interval"; did you mean "rdma.vf_interval"?)"},
      {"http:\n  listen: :1", R"(f.yaml:2: unknown key "http.listen"; did you mean "listen"?)"},
      {"device:\n  include: a", R"(f.yaml:1: unknown key "device"; did you mean "devices"?)"},
      {"collectors: [rmda]", R"(f.yaml:1: collectors: unknown value "rmda"; did you mean "rdma"?)"},
      {"interval: [1s]", "f.yaml:1: interval: takes one value, not a list"},
      {"interval: 1s\ninterval: 2s", "f.yaml:2: interval: is already set on line 1"},
      {"http: 80", "f.yaml:1: http: expected keys below it"},
      {"interval=1s", R"(f.yaml:1: expected lines such as "interval: 5s")"},
      {"http:\n  workers: 0\n  timeout: 3",
       "f.yaml:2: http.workers: must be at least 1\n"
       R"(f.yaml:3: http.timeout: "3" has no unit; did you mean "3s"?)"},
  }));
  CHECK(load(text).error().message == message);
}

TEST_CASE("what people type and YAML forbids is explained") {
  using Catch::Matchers::EndsWith;
  CHECK_THAT(load("http:\n\tworkers: 1").error().message, EndsWith("indent with spaces, not tabs"));
  CHECK_THAT(load("devices.include: *_0").error().message, EndsWith("starts with * or ["));
  CHECK_THAT(load("listen: [::1]:19400").error().message, EndsWith("starts with * or ["));
}

TEST_CASE("a list of mistakes that is cut says how many are left") {
  std::string text;
  for (int line = 0; line < 23; ++line) text += fmt::format("wrong{}: 1\n", line);
  const std::string message = load(text).error().message;
  CHECK_THAT(message, Catch::EndsWith(" (and 3 more after this one)"));
  CHECK(std::ranges::count(message, '\n') == 19);
}

TEST_CASE("a comma outside all brackets is a mistake, and does not take all memory") {
  for (const char* text : {"\n,", "\n{interval: 5s},"}) {
    CHECK(load(text).error().message ==
          "f.yaml:2: not YAML: a comma or other sign is out of place");
  }
}

TEST_CASE("a flag overrides the file") {
  CHECK(load("interval: 2s", {{"--interval", "interval", "3s"}})->get(kInterval) == 3s);
  CHECK(load("", {{"--listen", "listen", "::1"}})
            .error()
            .message.starts_with("--listen: \"::1\" is not"));
}

TEST_CASE("a repeated flag adds to its list, which replaces the file's") {
  const auto settings =
      load("devices.exclude: a", {{"", "devices.exclude", "b"}, {"", "devices.exclude", "c,d"}});
  CHECK(settings->get(kExcludeDevices) == TextList{"b", "c", "d"});
}

TEST_CASE("a pattern that would silently exclude nothing is refused") {
  const std::string list =
      GENERATE("'mlx5_[0,1]'", "'mlx5_{0,1}'", "mlx5.*", "mlx5_0 mlx5_1", "\n  -mlx5_0");
  CHECK_THAT(load("devices.exclude: " + list).error().message,
             Catch::Contains("list shell patterns"));
}

TEST_CASE("lines may end in a bare carriage return") {
  const Tree tree;
  std::ofstream(tree.path("mac.yaml")) << "# why\rinterval: 2s\r";
  CHECK(cli::load_settings({tree.path("mac.yaml")})->get(kInterval) == 2s);
}

TEST_CASE("the usual file is passed over only if it is known not to be there") {
  const Tree tree;
  tree.write("", {{"file", ""}});
  CHECK(cli::config_path("", tree.path("absent").c_str()).empty());
  for (const std::string& usual : {tree.path("file"), tree.path("file/out-of-reach")}) {
    CHECK(cli::config_path("", usual.c_str()) == usual);
    CHECK(cli::config_path("named", usual.c_str()) == "named");
  }
}

TEST_CASE("collectors are chosen by name, by default and by exception") {
  const auto [list, on] = GENERATE(table<std::string, bool>({{"rdma", true},
                                                             {"default", true},
                                                             {"-pci", true},
                                                             {"pci", false},
                                                             {"default,-rdma", false}}));
  CHECK(is_on(rdma::kType, *load("collectors: " + list)) == on);
}

}  // namespace
}  // namespace fabricscope::test::config_test
