// The fuzz targets' properties, asked of good files and of a fixed series of damaged copies.
#include <catch2/catch.hpp>

#include <random>

#include "../fuzz/config_properties.hpp"
#include "../fuzz/files_properties.hpp"
#include "../fuzz/host_properties.hpp"
#include "../fuzz/neighbors_properties.hpp"
#include "../fuzz/netlink_properties.hpp"
#include "../fuzz/nvidia_properties.hpp"
#include "../fuzz/optics_properties.hpp"
#include "../fuzz/replies_properties.hpp"
#include "../fuzz/request_properties.hpp"
#include "../fuzz/sheet_properties.hpp"
#include "../fuzz/snapshot_properties.hpp"
#include "../fuzz/topology_properties.hpp"
#include "formats/json_parse.hpp"
#include "sys/directory.hpp"

namespace fabricscope::test::properties_test {
namespace {

struct GoodFile {
  const char* path;
  fuzz::Check check;
  int copies;
};

constexpr GoodFile kGoodFiles[] = {
    {"config/name-map.yaml", fuzz::check_name_map, 20},
    {"tests/fuzz/samples/cgroup.txt", fuzz::check_cgroup, 100},
    {"tests/fuzz/samples/config.yaml", fuzz::check_config, 20},
    {"tests/fuzz/samples/files.txt", fuzz::check_files, 20},
    {"tests/fuzz/samples/nvidia.txt", fuzz::check_nvidia, 100},
    {"tests/fuzz/samples/lldpcli.json", fuzz::check_lldpcli, 20},
    {"tests/fuzz/samples/maps.txt", fuzz::check_mappings, 100},
    {"tests/fuzz/samples/matrix.json", fuzz::check_prometheus, 100},
    {"tests/fuzz/samples/ports.json", fuzz::check_known_ports, 20},
    {"tests/fuzz/samples/sheet.csv", fuzz::check_sheet, 20},
    {"tests/fuzz/samples/sheet.yaml", fuzz::check_sheet, 20},
    {"tests/fuzz/samples/sheet.yaml", fuzz::check_text, 100},
    {"tests/fuzz/samples/snapshot-unsealed.txt", fuzz::check_snapshot, 10},
    {"tests/system/mlxlink_report.json", fuzz::check_mlxlink, 20},
    {"tests/system/topology/ibnetdiscover.txt", fuzz::check_import, 5},
    {"tests/system/topology/links.csv", fuzz::check_import, 5},
    {"tests/system/topology/links.yaml", fuzz::check_import, 5},
    {"tests/system/topology/tree.conf", fuzz::check_import, 5},
    {"tests/system/topology/version-1.map", fuzz::check_saved_map, 10},
};

// One slip, as an editor, a disk or a sender might make it.
std::string with_a_slip(std::string text, std::mt19937& random) {
  constexpr std::string_view kAwkward[] = {"\"",   "\\",       "\n", ",",          ":",
                                           "[",    "{",        "-",  "0",          "\xFF",
                                           "\x1B", "\xE2\x82", "e9", "99999999999"};
  const size_t at = random() % text.size();
  const size_t length = 1 + random() % 16;
  switch (random() % 5) {
    case 0: return text.erase(at, length);
    case 1: return text.insert(at, text.substr(random() % text.size(), length));
    case 2: return text.replace(at, 1, 1, static_cast<char>(random()));
    case 3: return text.substr(0, at);
    default: return text.insert(at, kAwkward[random() % std::size(kAwkward)]);
  }
}

// In memory of just that size, so that AddressSanitizer sees a read past it.
bool ask_exactly(fuzz::Check check, std::string_view input) {
  const std::vector<char> exact(input.begin(), input.end());
  return check({exact.data(), exact.size()});
}

void ask_with_slips(fuzz::Check check, const std::string& good, int copies) {
  REQUIRE(ask_exactly(check, good));
  std::mt19937 random(19400);
  for (int copy = 0; copy < copies; ++copy) {
    const std::string damaged = with_a_slip(good, random);
    INFO(printable(damaged));
    REQUIRE_NOTHROW(ask_exactly(check, damaged));
  }
}

TEST_CASE("property: a damaged file keeps to what the fuzz targets demand") {
  for (const auto& [path, check, copies] : kGoodFiles) {
    INFO(path);
    ask_with_slips(check, *sys::read_file(path, 1 << 20), copies);
  }
}

TEST_CASE("property: a mistyped value keeps to what the fuzz targets demand") {
  ask_with_slips(fuzz::check_value, "1h30m2.5s", 20);
  ask_with_slips(fuzz::check_period, "2025-12-01T14:05:00.5+01:00", 50);
  ask_with_slips(fuzz::check_hostlist, "gpu[01-04,07],r[1-2]n[1-2]", 50);
}

TEST_CASE("property: a damaged message keeps to what the fuzz targets demand") {
  for (const char* path : {"/metrics", "/api/v1/history?name=fabric_link_up&window=5s"}) {
    ask_with_slips(fuzz::check_request,
                   fmt::format("GET {} HTTP/1.1\r\nAuthorization: Bearer {}\r\nAccept: "
                               "text/plain;q=0.5\r\nAccept-Encoding: gzip\r\n\r\n",
                               path, fuzz::kToken),
                   100);
  }
  // Every type of attribute that a decoder looks for, holding every type in turn.
  const auto each_type = [](const std::string& payload) {
    std::string all;
    for (uint16_t type = 1; type <= 16; ++type) {
      const std::array<uint16_t, 2> head{static_cast<uint16_t>(4 + payload.size()), type};
      all += std::string(reinterpret_cast<const char*>(head.data()), sizeof head) + payload;
    }
    return all;
  };
  ask_with_slips(fuzz::check_attributes, each_type(each_type("12345678")), 100);
}

TEST_CASE("JSON that is nested deeply enough to overflow the stack is refused") {
  const std::string deep = std::string(200'000, '[') + std::string(200'000, ']');
  CHECK_FALSE(topology::decode_map(R"({"format":"fabricscope-map","version":1})"
                                   "\n{\"host_links\":" +
                                   deep + "}\n"));
  const std::string object = R"({"a":)" + deep + R"(,"b":1,"c":2})";
  CHECK_FALSE(diagnose::decode_known_ports(object));
  CHECK_FALSE(diagnose::verdict_from_json(object));
  CHECK_FALSE(diagnose::evidence_from_json(object));
  CHECK(mlxlink::decode(object).error().message == "its output is not JSON");
}

TEST_CASE("a JSON number that is not whole, or does not fit, is refused and not cut short") {
  using Json = nlohmann::json;
  CHECK(whole_number<uint64_t>(Json::parse("18446744073709551615")) == UINT64_MAX);
  CHECK(whole_number<int>(Json::parse("-2147483648")) == INT32_MIN);
  for (const char* text : {"3.5e37", "1.5", "-1", "4294967296", "true", "\"1\""}) {
    INFO(text);
    CHECK_THROWS_AS(whole_number<uint32_t>(Json::parse(text)), Json::exception);
  }
  CHECK_FALSE(topology::decode_map(R"({"format":"fabricscope-map","version":1e99})"
                                   "\n"));
}

TEST_CASE("what mlxlink prints and no module can have measured is no reading") {
  const auto report = mlxlink::decode(R"({"result": {"output": {
      "Operational Info": {"State": "Active"},
      "Physical Counters and BER Info": {"Time Since Last Clear [Min]": "-1"},
      "Module Info": {"Identifier": "OSFP", "Vendor Name": "A\u001b", "Bias Current [mA]": "-7,7",
                      "Rx Power Current [dBm]": "9999,0"}}}})");
  REQUIRE(report);
  const auto& lanes = report->module->lanes;
  CHECK((!report->counted_seconds && !lanes.at(0).bias_amperes && !lanes.at(0).rx_power_watts));
  CHECK((lanes.at(1).bias_amperes == 0.007 && lanes.at(1).rx_power_watts == 0.001));
  CHECK(report->module->vendor == "A\\x1b");
}

}  // namespace
}  // namespace fabricscope::test::properties_test
