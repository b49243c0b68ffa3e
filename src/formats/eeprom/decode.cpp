#include "formats/eeprom/decode.hpp"

#include <algorithm>

namespace fabricscope::eeprom {
namespace {

struct Identifier {
  uint8_t code;
  std::string_view form_factor;
  const Standard* standard;
};

// SFF-8024, table 4-1.
constexpr Identifier kIdentifiers[] = {
    {0x03, "SFP", &kSff8472},   {0x0B, "DWDM-SFP", &kSff8472}, {0x0C, "QSFP", &kSff8636},
    {0x0D, "QSFP+", &kSff8636}, {0x11, "QSFP28", &kSff8636},   {0x18, "QSFP-DD", &kCmis},
    {0x19, "OSFP", &kCmis},     {0x1B, "DSFP", &kCmis},        {0x1E, "QSFP-CMIS", &kCmis},
    {0x1F, "SFP-DD", &kCmis},   {0x20, "SFP-CMIS", &kCmis},
};

Result<const Identifier*> look_up(uint8_t code) {
  const auto* found = std::ranges::find(kIdentifiers, code, &Identifier::code);
  if (found != std::end(kIdentifiers)) return found;
  if (code == 0x00 || code == 0xFF) {
    return failure(
        Cause::missing,
        "the memory is blank (0x{:02X}); the cage is empty or the module does not answer", code);
  }
  return failure(
      Cause::unsupported,
      "unknown identifier 0x{:02X}; only SFF-8472, SFF-8636 and CMIS modules are decoded", code);
}

void note_unusable_thresholds(Module& module) {
  const auto& [temperature, voltage, bias, tx_power, rx_power] = module.thresholds;
  const std::pair<std::string_view, const Thresholds&> named[] = {
      {"temperature", temperature}, {"voltage", voltage},        {"bias", bias},
      {"transmit power", tx_power}, {"receive power", rx_power},
  };
  std::string names;
  for (const auto& [name, thresholds] : named) {
    if (thresholds.empty() || thresholds.usable()) continue;
    names.append(names.empty() ? "" : ", ").append(name);
  }
  if (names.empty()) return;
  module.defects.push_back(
      fmt::format("the thresholds for {} are out of order; they are ignored", names));
}

}  // namespace

Result<const Standard*> identify(uint8_t identifier) {
  return TRY(look_up(identifier))->standard;
}

Result<Module> decode_module(const Memory& memory) {
  const Page& base = memory.page(kBasePage);
  if (!base.has(0)) {
    return failure(Cause::malformed, "byte 0, which says what kind of module this is, is missing");
  }
  const Identifier& identifier = *TRY(look_up(base.byte(0)));
  const Standard& standard = *identifier.standard;

  const auto [page, offset, length] = standard.identity;
  if (!memory.has(kHead) || !memory.has(standard.identity)) {
    return failure(Cause::malformed, "too short: {} needs bytes 0 to {} at least", standard.name,
                   offset + length - 1);
  }
  if (base.is_all(0x00, offset + 1, length - 1) || base.is_all(0xFF, offset + 1, length - 1)) {
    return failure(Cause::malformed,
                   "the module's identity is blank; it was pulled, or is not programmed");
  }

  Module module;
  module.standard = standard.name;
  module.form_factor = identifier.form_factor;
  standard.decode(memory, module);
  std::ranges::sort(module.flags, {}, &Flag::name);
  note_unusable_thresholds(module);
  if (!standard.is_ready(memory)) {
    module.defects.emplace_back("the module says that its readings are not ready");
  }
  return module;
}

std::vector<PageId> missing_pages(const Memory& memory) {
  const auto standard = identify(memory.page(kBasePage).byte(0));
  if (!standard) return {};
  std::vector<PageId> pages;
  for (const auto ranges_of : {(*standard)->constant_ranges, (*standard)->live_ranges}) {
    for (const Range& range : ranges_of(memory)) {
      if (!memory.has(range)) pages.push_back(range.page);
    }
  }
  std::ranges::sort(pages);
  pages.erase(std::ranges::unique(pages).begin(), pages.end());
  return pages;
}

}  // namespace fabricscope::eeprom
