// The modules and the firmware that a sheet expects.
#include <algorithm>

#include "diagnose/sheet/comparison.hpp"
#include "diagnose/sheet/values.hpp"
#include "fabricscope/text.hpp"
#include "formats/cabling/layout.hpp"

namespace fabricscope::diagnose::sheet {
namespace {

struct ModuleFact {
  std::string_view Row::* expected;
  const char* label;  // of fabric_optics_info
  const char* noun;
  const char* check;
  bool (*fits)(std::string_view expected, std::string_view found, const Observation& module);
};

// A part number, perhaps after its vendor, or words for its kind: "400G DR4", "OSFP".
bool is_that_part(std::string_view expected, std::string_view part, const Observation& module) {
  const std::string number = cabling::letters_of(part);
  std::string kind;
  for (const char* label : {"vendor", "form_factor", "media", "interface"}) {
    kind += cabling::letters_of(module.label(label)) + ' ';
  }
  std::string words(expected);
  if (cabling::letters_of(words) == number) return true;
  if (words.find(' ') == words.npos && words.find("G-") != words.npos)
    std::ranges::replace(words, '-', ' ');
  return std::ranges::all_of(split(words, ' '), [&](std::string_view written) {
    const std::string word = cabling::letters_of(written);
    return word == number || kind.find(word) != kind.npos;
  });
}

constexpr ModuleFact kModuleFacts[] = {
    {&Row::module, "part_number", "module", "wrong_module", is_that_part},
    {&Row::module_serial, "serial", "module's serial number", "wrong_module",
     [](std::string_view expected, std::string_view found, const Observation&) {
       return lower_case(expected) == lower_case(found);
     }},
    {&Row::module_firmware, "firmware", "module's firmware", "wrong_firmware",
     [](std::string_view expected, std::string_view found, const Observation&) {
       return is_same_version(expected, found);
     }},
};

}  // namespace

void Comparison::compare_module(const Row& row, const LinkView& link) {
  const Observation* module = link.find("fabric_optics_info");
  std::string_view reported;
  for (const ModuleFact& fact : kModuleFacts) {
    const std::string_view expected = row.*fact.expected;
    if (expected.empty()) continue;
    const std::string_view found = module != nullptr ? module->label(fact.label) : "";
    if (found.empty()) {
      return cannot_tell(
          row, link.place, fact.noun, expected,
          module != nullptr ? "the module does not say" : "no module can be read",
          module != nullptr ? "Empty that cell."
                            : "Run as root or ask a running daemon, with the optics collector on.");
    }
    if (fact.fits(expected, found, *module) || reported == fact.check) continue;
    reported = fact.check;
    report_.add({fact.check, Severity::warning, link.place,
                 fmt::format("The {} is {}, and line {} of the sheet has {}", fact.noun, found,
                             row.line, expected),
                 "If the module was changed on purpose, correct the sheet; else put that right."});
  }
}

void Comparison::compare_firmware(const Row& row, const Place& place) {
  if (row.firmware.empty()) return;
  const DeviceView* device = node_.device_at(place);
  const std::string_view found = device != nullptr ? device->info("firmware") : "";
  if (found.empty()) {
    return cannot_tell(row, place, "firmware", row.firmware, "the adapter does not say",
                       "Empty that cell.");
  }
  overrule("odd_firmware", place);
  const bool is_known = std::ranges::count(stale_devices_, device) > 0;
  if (is_known || is_same_version(row.firmware, found)) return;
  stale_devices_.push_back(device);
  report_.add({"wrong_firmware", Severity::warning, device->place,
               fmt::format("The adapter runs firmware {}, and line {} of the sheet has {}", found,
                           row.line, row.firmware),
               "Flash that version and restart the adapter, or correct the sheet."});
}

}  // namespace fabricscope::diagnose::sheet
