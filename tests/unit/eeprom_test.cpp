#include <catch2/catch.hpp>

#include <cmath>
#include <random>

#include "../fuzz/optics_properties.hpp"
#include "eeprom_images.hpp"
#include "fabricscope/text.hpp"
#include "formats/eeprom/decode.hpp"
#include "formats/eeprom/dump.hpp"

namespace fabricscope::test::eeprom_test {
namespace {

using namespace eeprom;
using Catch::Contains;

Result<Module> decode(std::string_view file) {
  return decode_module(TRY(read_dump(file)));
}

Module decoded(const Image& image) {
  auto module = decode(image.bytes);
  if (!module) FAIL(module.error().message);
  return *module;
}

std::string complaint(std::string_view file) {
  const auto module = decode(file);
  return module ? "" : module.error().message;
}

std::vector<int> lane_numbers(const Module& module) {
  std::vector<int> numbers(module.lanes.size());
  std::ranges::transform(module.lanes, numbers.begin(), &Lane::number);
  return numbers;
}

// As `ethtool -m DEV hex on` prints it.
std::string hex(std::string_view bytes, size_t offset = 0) {
  std::string text = "Offset\t\tValues\n------\t\t------";
  for (const char byte : bytes) {
    if (offset % 16 == 0) text += fmt::format("\n0x{:04x}:\t\t", offset);
    text += fmt::format("{:02x} ", static_cast<uint8_t>(byte));
    ++offset;
  }
  return text + "\n";
}

TEST_CASE("an SFP gives its identity, and its readings in base units") {
  const Module module = decoded(sfp());
  CHECK(module.standard == "SFF-8472");
  CHECK(module.interface == "10GBASE-LR");
  CHECK(module.part_number == "SFP-LR");
  CHECK(module.serial == "S0001");
  CHECK(module.date == "2024-01-31");
  CHECK(module.wavelength_meters == 1310e-9);
  CHECK(module.temperature_celsius == 25.5);
  CHECK(module.voltage_volts == 3.3);
  CHECK(module.lanes.at(0).bias_amperes == 6e-3);
  CHECK(module.lanes.at(0).tx_power_watts == 0.5e-3);
  CHECK(module.lanes.at(0).rx_power_watts == 0.25e-3);
  CHECK(module.thresholds.temperature == Thresholds{80, -10, 70, 0});
  CHECK(module.checksums_valid == true);
  CHECK(module.defects.empty());
}

TEST_CASE("external calibration applies to an SFP's readings and thresholds") {
  Image image = sfp().put(92, {0x58});
  // The receiver's is 2^-12 x^2 + 0.5 x + 10; the others are a slope in 8.8 and an offset.
  image.words(kA2 + 64, {0x3980, 0, 0x3F00, 0, 0x4120, 0}).words(kA2 + 104, {2048});
  image.words(kA2 + 76, {0x0200, 500, 0x0080, -2600, 0x0100, -512, 0x0140, -8250});

  SECTION("by the formulas of SFF-8472") {
    const Module module = decoded(image);
    CHECK(module.lanes.at(0).rx_power_watts == (1024 + 1024 + 10) / 1e7);
    CHECK(module.lanes.at(0).bias_amperes == 13e-3);
    CHECK(module.lanes.at(0).tx_power_watts == 0);  // not the 10 uW below it that the offset gives
    CHECK(module.temperature_celsius == 23.5);
    CHECK(module.voltage_volts == 3.3);
    CHECK(module.thresholds.temperature == Thresholds{78, -12, 68, -2});
    CHECK(module.thresholds.bias.low_alarm == 5e-3);
  }
  SECTION("and constants that are no numbers give no reading") {
    const Module module = decoded(image.words(kA2 + 56, {0x7FC0, 0}).words(kA2 + 76, {0}));
    CHECK(!module.lanes.at(0).rx_power_watts);
    CHECK(!module.lanes.at(0).bias_amperes);
  }
}

TEST_CASE("an identity that a driver repeats as an SFP's diagnostics gives no readings") {
  const std::string identity = sfp().bytes.substr(0, 256);
  const Module module = decoded({identity + identity});
  CHECK(!module.temperature_celsius);
  CHECK(module.lanes.empty());
  CHECK_THAT(module.defects.at(0), Contains("repeats page A0h"));
}

TEST_CASE("a QSFP28 has the lanes that its interface and byte 113 leave it") {
  const Module module = decoded(qsfp28());
  CHECK(module.interface == "100GBASE-SR4");
  CHECK(module.wavelength_meters == 850e-9);
  CHECK(module.lanes.at(2).rx_power_watts == 0.5e-3);
  CHECK(module.lanes.at(2).bias_amperes == 7.4e-3);
  CHECK(module.lanes.at(2).tx_power_watts == 0.72e-3);
  CHECK(lane_numbers(module) == std::vector{1, 2, 3, 4});
  CHECK(lane_numbers(decoded(qsfp28().put(192, {0x25}))) == std::vector{1});  // 100GBASE-DR
  CHECK(lane_numbers(decoded(qsfp28().put(113, {0x0C}))) == std::vector{1, 2});
}

TEST_CASE("what a module does not measure is absent") {
  SECTION("on passive copper, whatever is in the monitors' place") {
    const Module module =
        decoded(GENERATE(as<Image>(), sfp().put(8, {0x04}), qsfp28().put(147, {0xA0}),
                         osfp().put(2, {0x80}).put(85, {0x03})));
    CHECK(module.media == Media::passive_copper);
    CHECK(module.vendor == "ACME");
    CHECK(!module.temperature_celsius);
    CHECK(!module.voltage_volts);
    CHECK(module.lanes.empty());
    CHECK(module.thresholds.rx_power.empty());
  }
  SECTION("where it is not advertised") {
    CHECK(!decoded(qsfp28().put(220, {0}).words(50, {0, 0, 0, 0})).lanes.at(0).tx_power_watts);
    const Lane lane = decoded(osfp().put(at(1, 160), {0x04})).lanes.at(0);
    CHECK(lane.rx_power_watts);
    CHECK(!lane.tx_power_watts);
    CHECK(!lane.bias_amperes);
  }
  SECTION("while its data is not ready") {
    const Module module =
        decoded(GENERATE(as<Image>(), sfp().put(kA2 + 110, {1}), qsfp28().put(2, {1})));
    CHECK(!module.temperature_celsius);
    CHECK(module.lanes.empty());
    CHECK_THAT(module.defects.at(0), Contains("not ready"));
  }
  SECTION("where a page is only padding") {
    const char padding = GENERATE('\x00', '\xFF');
    CHECK(decoded(osfp().put(at(0x11, 128), std::string(128, padding))).lanes.empty());
  }
}

TEST_CASE("CMIS lanes are those of the configured data paths, each with its path's state") {
  const Module module = decoded(osfp().put(at(0x11, 130), {0x11, 0x11}));
  CHECK(module.interface == "2x400GBASE-DR4");
  CHECK(module.state == ModuleState::ready);
  CHECK(module.firmware == "3.14");
  CHECK(module.lanes.at(3).state == LaneState::activated);
  CHECK(module.lanes.at(4).state == LaneState::deactivated);
  CHECK(module.lanes.at(7).rx_power_watts == 0.8e-3);

  const Module half = decoded(osfp().put(at(0x11, 206), {0, 0, 0, 0}));
  CHECK(lane_numbers(half) == std::vector{5, 6, 7, 8});
  const Module mixed = decoded(osfp().put(at(0x11, 210), {0x28, 0x2A, 0, 0}));
  CHECK(mixed.interface == "400GBASE-DR4+2x100GBASE-DR");
  CHECK(lane_numbers(mixed) == std::vector{1, 2, 3, 4, 5, 6});
  const Module geared = decoded(osfp().put(86, {0x11, 0x1C, 0x84, 0x01}));  // 8 host lanes into 4
  CHECK(lane_numbers(geared) == std::vector{1, 2, 3, 4});
}

TEST_CASE("the bias multiplier scales readings and thresholds") {
  const Module module = decoded(osfp().put(at(1, 160), {0x17}));
  CHECK(module.lanes.at(0).bias_amperes == 0.32);
  CHECK(module.thresholds.bias.high_alarm == 0.48);
  CHECK(!decoded(osfp().put(at(1, 160), {0x1F})).lanes.at(0).bias_amperes);  // a reserved code
}

TEST_CASE("a second bank holds lanes 9 to 16") {
  Image image = osfp().put(at(1, 142), {0x01});
  image.put(at(0x11, 128, 1), image.bytes.substr(at(0x11, 128), 128)).words(at(0x11, 188, 1), {77});
  const Module module = decoded(image);
  REQUIRE(module.lanes.size() == 16);
  CHECK(module.lanes[9].number == 10);
  CHECK(module.lanes[9].rx_power_watts == 7.7e-6);
  CHECK(module.lanes[1].rx_power_watts == 0.2e-3);
}

TEST_CASE("VDM gives error ratios and SNR for the lanes in use") {
  const Module module = decoded(osfp_with_vdm().put(at(0x11, 210), {0, 0, 0, 0}));
  std::string found;
  for (const auto& [kind, side, lane, value] : module.observables) {
    found += fmt::format("{} {} {} {:g}; ", name_of(kind), name_of(side), lane, value);
  }
  CHECK(found ==
        "pre_fec_ber media 1 2.4e-06; pre_fec_ber host 1 1e-14; snr_decibels media 1 21.5; "
        "snr_decibels media 2 21.5; snr_decibels media 3 21.5; snr_decibels media 4 21.5; ");
}

TEST_CASE("a bad checksum is flagged and the readings are kept") {
  const Module module = decoded(osfp().put(at(2, 250), {1}));
  CHECK(module.checksums_valid == false);
  CHECK_THAT(module.defects.at(0), Contains("checksum") && Contains("page 02h"));
  CHECK(module.lanes.at(0).rx_power_watts == 0.1e-3);
}

TEST_CASE("the worst margin is that of the dimmest lane that should have light") {
  const auto worst = [](const Image& image, Direction direction = Direction::receive) {
    return worst_margin(decoded(image), direction).value();
  };
  CHECK(worst(qsfp28()).lane == 3);
  CHECK(worst(qsfp28()).db == Approx(10));
  CHECK(worst(osfp().words(at(0x11, 190), {0})).db == Approx(-20));  // -40 dBm against -20
  CHECK(worst(osfp().put(at(0x11, 128), {0x11, 0x11})).lane == 5);   // the first path is off
  CHECK(worst(qsfp28().words(50, {0}).put(86, {0x01}), Direction::transmit).lane == 2);
}

TEST_CASE("nonsense thresholds give no margin and no alarm") {
  const auto [high_alarm, low_alarm, high_warning, low_warning] =
      GENERATE(table<int, int, int, int>({{500, 34000, 1000, 17000},
                                          {9, 9, 9, 9},
                                          {0, 0, 0, 0},
                                          {34000, 1000, 17000, 500},
                                          {0xFFFF, 0xFFFF, 0xFFFF, 0xFFFF}}));
  const Module module =
      decoded(qsfp28().words(at(3, 176), {high_alarm, low_alarm, high_warning, low_warning}));
  CHECK(!module.thresholds.rx_power.usable());
  CHECK(module.thresholds.rx_power.crossed_by(0).empty());
  CHECK(!worst_margin(module, Direction::receive));
  CHECK(worst_margin(module, Direction::transmit));
}

TEST_CASE("a low alarm at the end of the monitor's range gives a note and no margin") {
  const Module module = decoded(qsfp28().words(at(3, 178), {GENERATE(0, 1)}));
  CHECK(!worst_margin(module, Direction::receive));
  CHECK_THAT(note_on_margins(module).value(), Contains("receive power is a placeholder"));
  CHECK(worst_margin(decoded(qsfp28().words(at(3, 178), {2})), Direction::receive));
}

TEST_CASE("a module that is pulled in the middle of its lanes gives a note and none of them") {
  const auto [image, first, last, page] = GENERATE(table<Image, size_t, size_t, std::string>(
      {{osfp(), at(0x11, 128), at(0x11, 212), "page 11h"}, {qsfp28(), 22, 85, "page 00h"}}));
  for (size_t from = first; from <= last; ++from) {
    CAPTURE(from);
    const Module module = decoded(Image(image).put(from, std::string(128 - from % 128, '\xFF')));
    CHECK(module.lanes.empty());
    CHECK(module.flags.empty());
    CHECK_THAT(module.defects.at(0), Contains(page + " is blank or ends blank"));
  }
  CHECK(decoded(osfp().words(at(0x11, 200), {0xFFFF})).lanes.at(7).rx_power_watts == 6.5535e-3);
}

TEST_CASE("pages that are blank are named, and the lower page's readings kept") {
  const char padding = GENERATE('\x00', '\xFF');
  const Module module = decoded(osfp().put(at(1, 128), std::string(size_t{0x11} * 128, padding)));
  CHECK(module.temperature_celsius == 55);
  CHECK(module.lanes.empty());
  CHECK_THAT(module.defects.at(0), Contains("page 01h is blank"));
  CHECK_THAT(module.defects.back(), Contains("page 11h is blank"));
  CHECK_THAT(decoded(qsfp28().put(at(3, 128), std::string(128, '\xFF'))).defects.at(0),
             Contains("page 03h is blank"));
}

TEST_CASE("what is no module's memory is refused with the reason") {
  CHECK_THAT(complaint(""), Contains("empty"));
  CHECK_THAT(complaint(std::string(640, '\xFF')), Contains("blank (0xFF)"));
  CHECK_THAT(complaint(std::string(640, '\x00')), Contains("blank (0x00)"));
  CHECK_THAT(complaint(qsfp28().put(0, {0x7E}).bytes), Contains("unknown identifier 0x7E"));
  CHECK_THAT(complaint(qsfp28().bytes.substr(0, 200)), Contains("too short"));
  CHECK_THAT(complaint(qsfp28().put(128, std::string(128, '\xFF')).bytes), Contains("is blank"));
}

TEST_CASE("hex that lost or gained something is refused with its line") {
  const std::string text = hex(qsfp28().bytes);
  const auto edited = [&](size_t length, std::string_view replacement) {
    return std::string(text).replace(text.find("0x0020:"), length, replacement);
  };
  CHECK_THAT(complaint(edited(58, "")), Contains("line 5: expected offset 0x0020, not 0x0030"));
  CHECK_THAT(complaint(edited(11, "0x0020: zz")), Contains("line 5: \"zz\" is not a byte"));
  CHECK_THAT(complaint(edited(11, "0x0020:")), Contains("line 6: expected offset 0x002f"));
  CHECK_THAT(complaint(text + hex(qsfp28().put(196, "Q0002").bytes)),
             Contains("one module in a file"));
}

TEST_CASE("a page in hex is placed by the command above it") {
  const std::string bytes = osfp().bytes;
  const std::string first = "$ ethtool -m eth0 hex on\n" + hex(bytes.substr(0, 640));
  const std::string lanes = hex(bytes.substr(at(0x11, 128)), 128);
  CHECK(missing_pages(*read_dump(first)) == std::vector<PageId>{{0x11}});
  CHECK_THAT(complaint(first + lanes), Contains("the ethtool command that names it"));

  const std::string command = GENERATE("page 0x11 offset 128", "offset 128 bank 0 page 17");
  const auto module = decode(first + "# /sbin/ethtool -m eth0 hex on " + command + "\n" + lanes);
  REQUIRE(module);
  CHECK(module->lanes.at(7).rx_power_watts == 0.8e-3);
}

TEST_CASE("pages are of one netdev, and prose about ethtool is no command") {
  const std::string bytes = osfp().bytes;
  const auto ticket = [&](std::string_view netdev, std::string_view prose) {
    return fmt::format("$ ethtool -m eth0\n{}$ ethtool -m {} hex on page 0x11 offset 128\n{}\n{}",
                       hex(bytes.substr(0, 640)), netdev, prose,
                       hex(bytes.substr(at(0x11, 128)), 128));
  };
  CHECK_THAT(complaint(ticket("eth1", "")), Contains("from eth1, and those above from eth0"));
  CHECK(complaint(ticket("DEV", "")).empty());

  const auto module = decode(
      ticket("eth0", GENERATE("Here is what ethtool printed:", "the ethtool -m output",
                              "ethtool -m eth0 gave this, see page 2", "from ethtool -m eth0:")));
  REQUIRE(module);
  CHECK(module->lanes.size() == 8);
}

TEST_CASE("mutated and truncated dumps give an error or a sane module") {
  const std::string original =
      GENERATE(as<std::string>(), sfp().bytes, sfp().put(92, {0x58}).bytes, qsfp28().bytes,
               osfp().bytes, osfp_with_vdm().bytes, hex(qsfp28().bytes));
  std::mt19937 random(8472);
  int modules = 0;
  int errors = 0;
  for (int round = 0; round < 1500; ++round) {
    std::string file = original;
    for (size_t edits = size_t{1} << random() % 10; edits > 0; --edits) {
      file[random() % file.size()] = static_cast<char>(random());
    }
    if (round % 3 == 0) file.resize(random() % file.size());

    const auto module = decode(file);
    ++(module ? modules : errors);
    if (module) fuzz::check_module(*module);
    if (!module && printable(module.error().message) != module.error().message) FAIL(round);
  }
  CHECK(modules > 0);
  CHECK(errors > 0);
}

TEST_CASE("a dump that is cut anywhere never gives another number than the whole") {
  const Image image = GENERATE(sfp(), qsfp28(), osfp().put(at(1, 160), {0x17}));
  const Module whole = decoded(image);
  const auto agrees = [](std::optional<double> part, std::optional<double> all) {
    return !part || part == all;
  };
  size_t readable = 0;
  for (size_t size = 0; size < image.bytes.size(); ++size) {
    const auto cut = decode(std::string_view(image.bytes).substr(0, size));
    if (!cut) continue;
    ++readable;
    bool same = agrees(cut->temperature_celsius, whole.temperature_celsius) &&
                agrees(cut->thresholds.bias.low_warning, whole.thresholds.bias.low_warning);
    for (const Lane& lane : cut->lanes) {
      const Lane& expected = whole.lanes.at(lane.number - 1);
      same = same && agrees(lane.rx_power_watts, expected.rx_power_watts) &&
             agrees(lane.bias_amperes, expected.bias_amperes);
    }
    if (!same) FAIL("cut at " << size);
  }
  CHECK(readable > 0);
}

TEST_CASE("an SFP's alarm flags count only if it says that it has them") {
  CHECK(decoded(sfp().put(kA2 + 112, {0x80})).flags.empty());
  CHECK(decoded(sfp().put(93, {0x80}).put(kA2 + 112, {0x80})).flags.size() == 1);
}

}  // namespace
}  // namespace fabricscope::test::eeprom_test
