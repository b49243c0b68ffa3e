#include "formats/eeprom/dump.hpp"

#include <algorithm>
#include <string>
#include <vector>

#include "fabricscope/text.hpp"
#include "formats/eeprom/decode.hpp"

namespace fabricscope::eeprom {
namespace {

constexpr size_t kPagesPerBank = 256;
constexpr size_t kMostBanks = 4;
constexpr std::string_view kCure = "make the dump with `ethtool -m DEV hex on`";

// What a line with `ethtool -m` asks for.
struct Command {
  std::string netdev;          // empty where a placeholder stands for it
  std::optional<PageId> page;  // without one, the offsets are linear
};

// The output of one command.
struct Block {
  Command command;
  size_t line = 0;
  size_t offset = 0;
  std::vector<uint8_t> bytes;
};

// Where the byte at `offset` of a file belongs.
std::optional<Range> place_of(size_t offset, bool is_sfp) {
  if (offset < 2 * kHalfPage) return Range{kBasePage, offset, 1};
  if (is_sfp) {
    if (offset >= 4 * kHalfPage) return std::nullopt;
    return Range{kSfpDiagnostics, offset - 2 * kHalfPage, 1};
  }
  const size_t page = offset / kHalfPage - 1;
  if (page >= kMostBanks * kPagesPerBank) return std::nullopt;
  return Range{
      {static_cast<uint8_t>(page % kPagesPerBank), static_cast<uint8_t>(page / kPagesPerBank)},
      kHalfPage + offset % kHalfPage,
      1};
}

std::optional<Range> place_of(size_t offset, PageId page) {
  if (offset >= 2 * kHalfPage) return std::nullopt;
  // The lower half is the same whichever page is selected.
  return Range{offset < kHalfPage ? PageId{.i2c_address = page.i2c_address} : page, offset, 1};
}

// Two readings of one module differ in their monitors, but not in their labels.
Result<void> check_one_module(const Memory& before, const Memory& after, size_t line) {
  const auto standard = identify(before.page(kBasePage).byte(0));
  if (!standard || !before.has((*standard)->label)) return {};
  const Range label = (*standard)->label;
  if (std::ranges::equal(before.bytes(label), after.bytes(label))) return {};
  return failure(Cause::malformed,
                 "line {}: these bytes replace the module's identity; keep one module in a file, "
                 "and above each further page the ethtool command that names it",
                 line);
}

// Most pages do not say which module they are from.
Result<void> check_one_netdev(const std::vector<Block>& blocks) {
  std::string_view first;
  for (const Block& block : blocks) {
    const std::string_view netdev = block.command.netdev;
    if (first.empty()) first = netdev;
    if (netdev.empty() || netdev == first) continue;
    return failure(Cause::malformed,
                   "line {}: these bytes are from {}, and those above from {}; keep one module in "
                   "a file",
                   block.line, printable(netdev.substr(0, 20)), printable(first.substr(0, 20)));
  }
  return {};
}

Result<Memory> assemble(const std::vector<Block>& blocks) {
  TRY(check_one_netdev(blocks));
  Memory memory;
  for (const Block& block : blocks) {
    const Memory before = memory;
    for (size_t offset = block.offset; const uint8_t& value : block.bytes) {
      const auto standard = identify(memory.page(kBasePage).byte(0));
      const auto place = block.command.page ? place_of(offset, *block.command.page)
                                            : place_of(offset, standard && *standard == &kSff8472);
      if (place) memory.store(place->page, place->offset, {&value, 1});
      ++offset;
    }
    TRY(check_one_module(before, memory, block.line));
  }
  return memory;
}

// PowerShell and Notepad write UTF-16. Only ASCII matters here, so the rest becomes spaces.
std::optional<std::string> narrowed(std::string_view file) {
  if (file.size() < 16) return std::nullopt;
  const auto zeros_at = [&](size_t first) {
    for (size_t at = first; at < 16; at += 2) {
      if (file[at] != 0 || file[at ^ 1] == 0) return false;
    }
    return true;
  };
  const bool little_endian = file.starts_with("\xFF\xFE") || zeros_at(1);
  if (!little_endian && !file.starts_with("\xFE\xFF") && !zeros_at(0)) return std::nullopt;
  std::string text;
  for (size_t low = little_endian ? 0 : 1; (low | 1) < file.size(); low += 2) {
    text += file[low ^ 1] == 0 && (file[low] & 0x80) == 0 ? file[low] : ' ';
  }
  return text;
}

// Every module's memory has zeros, and an empty cage's has ones. But so can a serial console's log.
bool is_text(std::string_view file) {
  return file.find("0x0000:") != std::string_view::npos ||
         std::ranges::none_of(file, [](uint8_t byte) { return byte < '\a' || byte == 0xFF; });
}

// A terminal's control sequence runs from ESC [ to a letter.
std::string without_colours(std::string_view line) {
  std::string plain;
  for (size_t start = 0; (start = line.find("\x1B[")) != std::string_view::npos;) {
    plain += line.substr(0, start);
    const size_t letter = line.find_first_not_of("0123456789;?", start + 2);
    line.remove_prefix(letter == std::string_view::npos ? line.size() : letter + 1);
  }
  return plain.append(line);
}

// Splits at all that mail, Markdown and terminals put between words, no-break spaces included.
std::vector<std::string> words_of(std::string_view line) {
  std::string plain = lower_case(without_colours(line));
  const auto is_gap = [](uint8_t byte) {
    return byte <= ' ' || byte > '~' ||
           std::string_view("`\"'|>").find(static_cast<char>(byte)) != std::string_view::npos;
  };
  std::ranges::replace_if(plain, is_gap, ' ');
  const std::vector<std::string_view> words = split(plain, ' ');
  return {words.begin(), words.end()};
}

// "0x0080:"
std::optional<size_t> row_offset(std::string_view word) {
  if (word.size() < 7 || word.size() > 8) return std::nullopt;
  if (!word.starts_with("0x") || !word.ends_with(':')) return std::nullopt;
  return parse_count(word.substr(2, word.size() - 3), 16);
}

// The page in "ethtool -m eth0 hex on page 0x11 bank 1 offset 128 length 128".
std::optional<PageId> page_named(const std::vector<std::string>& words) {
  constexpr std::pair<std::string_view, uint8_t PageId::*> kArguments[] = {
      {"page", &PageId::number}, {"bank", &PageId::bank}, {"i2c", &PageId::i2c_address}};
  std::optional<PageId> page;
  for (const auto& [name, field] : kArguments) {
    const auto found = std::ranges::find(words, name);
    if (words.end() - found < 2) continue;
    const std::string_view text = found[1];
    const auto value = text.starts_with("0x") ? parse_count(text.substr(2), 16) : parse_count(text);
    if (!value || *value > UINT8_MAX) continue;
    page = page.value_or(kBasePage);
    (*page).*field = static_cast<uint8_t>(*value);
  }
  return page;
}

// Nothing for prose, such as "here is what ethtool -m printed:". In a command, one of ethtool's
// arguments follows the netdev, or the line ends with something like a netdev's name.
std::optional<Command> command_in(const std::vector<std::string>& words) {
  constexpr std::string_view kOptions[] = {"-m", "--module-info", "--dump-module-eeprom"};
  constexpr std::string_view kArguments[] = {"hex",  "raw",  "offset", "length",
                                             "page", "bank", "i2c"};
  const auto program =
      std::ranges::find_if(words, [](auto& it) { return it.ends_with("ethtool"); });
  const auto option =
      std::find_first_of(program, words.end(), std::begin(kOptions), std::end(kOptions));
  if (words.end() - option < 2) return std::nullopt;

  const std::string& netdev = option[1];
  const bool is_command = words.end() - option > 2 ? std::ranges::count(kArguments, option[2]) > 0
                                                   : netdev.back() >= '0' && netdev.back() <= '9';
  if (!is_command) return std::nullopt;
  const bool is_placeholder = netdev == "dev" || netdev.starts_with('$');
  return Command{is_placeholder ? "" : netdev, page_named({option, words.end()})};
}

class HexReader {
 public:
  Result<void> read_line(std::string_view line, size_t number) {
    const std::vector<std::string> words = words_of(line);
    const auto first_row =
        std::ranges::find_if(words, [](auto& word) { return row_offset(word).has_value(); });
    const std::vector<std::string> preamble(words.begin(), first_row);
    if (auto command = command_in(preamble)) command_ = *std::move(command);
    for (const std::string& word : preamble) {
      if (word.ends_with("ethtool") || word == "values") new_block_ = true;
    }
    for (auto word = first_row; word != words.end(); ++word) {
      const auto offset = row_offset(*word);
      TRY(offset ? begin_row(*offset, number) : add_byte(*word));
    }
    return {};
  }

  const std::vector<Block>& blocks() const { return blocks_; }

 private:
  Result<void> begin_row(size_t offset, size_t line) {
    if (std::exchange(new_block_, false)) {
      blocks_.push_back({std::exchange(command_, {}), line, offset, {}});
    }
    const size_t expected = blocks_.back().offset + blocks_.back().bytes.size();
    if (offset == expected) return {};
    return failure(Cause::malformed,
                   "expected offset 0x{:04x}, not 0x{:04x}; bytes were lost or repeated in copying",
                   expected, offset);
  }

  Result<void> add_byte(std::string_view word) {
    const auto value = parse_count(word, 16);
    if (word.size() != 2 || !value) {
      return failure(Cause::malformed, "\"{}\" is not a byte in hex",
                     printable(word.substr(0, 20)));
    }
    blocks_.back().bytes.push_back(static_cast<uint8_t>(*value));
    return {};
  }

  std::vector<Block> blocks_;
  Command command_;
  bool new_block_ = true;
};

Result<Memory> read_hex(std::string_view text) {
  constexpr size_t kMostBlocks = 200;
  const char line_end = text.find('\n') == std::string_view::npos ? '\r' : '\n';
  HexReader reader;
  std::string_view rest = text;
  for (size_t number = 1; !rest.empty(); ++number) {
    const std::string_view line = rest.substr(0, rest.find(line_end));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    if (auto read = reader.read_line(line, number); !read) {
      return read.error().within(fmt::format("line {}", number));
    }
  }
  if (reader.blocks().size() > kMostBlocks) {
    return failure(Cause::limit, "more than {} dumps; keep one module in a file", kMostBlocks);
  }
  if (!reader.blocks().empty()) return assemble(reader.blocks());
  if (lower_case(text).find("identifier") != std::string::npos) {
    return failure(Cause::malformed, "this is ethtool's decoded text, not the module's bytes; {}",
                   kCure);
  }
  return failure(Cause::malformed, "no line like \"0x0000: 11 08 ...\" in this text; {}", kCure);
}

}  // namespace

Result<Memory> read_dump(std::string_view file) {
  if (file.empty()) return failure(Cause::malformed, "the file is empty; {}", kCure);
  if (const auto text = narrowed(file)) {
    if (is_text(*text)) return read_hex(*text);
    return failure(Cause::malformed, "raw bytes were saved as UTF-16, which spoils them; {}",
                   kCure);
  }
  if (is_text(file)) return read_hex(file);
  return assemble({{.bytes = {file.begin(), file.end()}}});
}

size_t linear_offset(const Range& range) {
  if (range.page == kSfpDiagnostics) return 2 * kHalfPage + range.offset;
  return (range.page.bank * kPagesPerBank + range.page.number) * kHalfPage + range.offset;
}

}  // namespace fabricscope::eeprom
