#include "cli/commands.hpp"
#include "cli/input.hpp"
#include "cli/optics_report.hpp"
#include "cli/table.hpp"
#include "formats/eeprom/decode.hpp"
#include "formats/eeprom/dump.hpp"
#include "sys/process.hpp"

namespace fabricscope::cli {
namespace {

struct DecodeOpticsFlags {
  Input file;
  bool json = false;
};

using namespace eeprom;

// Four banks of optoe's file, as hex in UTF-16, are a quarter of this.
constexpr size_t kLargestDump = 4 << 20;

std::string how_to_add(PageId page) {
  if (page == kBasePage) return "the dump is cut short";
  const std::string place =
      page == kSfpDiagnostics
          ? "i2c 0x51 offset 0"
          : fmt::format("page {:#04x}{} offset 128", page.number,
                        page.bank == 0 ? "" : fmt::format(" bank {}", page.bank));
  return fmt::format(
      "{} is missing; add this line and its output to a hex dump: ethtool -m DEV hex on {} length "
      "128",
      name_of(page), place);
}

Result<std::string> explain(std::string_view file, bool json) {
  const Memory memory = TRY(read_dump(file));
  const Module module = TRY(decode_module(memory));
  std::vector<std::string> notes = module.defects;
  if (const auto note = note_on_margins(module)) notes.push_back(*note);
  for (const PageId page : missing_pages(memory)) notes.push_back(how_to_add(page));
  return json ? optics_json(module, notes) : optics_text(module, notes, wants_colour());
}

Result<void> decode_optics(const DecodeOpticsFlags& flags) {
  const std::string file = TRY(flags.file.read(kLargestDump));
  const auto report = explain(file, flags.json).within(flags.file.title());
  if (!report) return Error{Cause::malformed, report.error().message};
  return sys::write_to_stdout(*report);
}

}  // namespace

Command decode_optics_command() {
  const auto flags = std::make_shared<DecodeOpticsFlags>();
  const Flags own{
      flags->file.operand("FILE", "From `ethtool -m DEV hex on` or `raw on`, or optoe"),
      json_flag(flags->json),
  };
  return {"decode optics", "Explain the memory of a transceiver or a cable", own,
          [flags] { return decode_optics(*flags); }};
}

}  // namespace fabricscope::cli
