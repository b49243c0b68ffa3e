#include "formats/elf.hpp"

#include <algorithm>
#include <cstring>

namespace fabricscope {
namespace {

constexpr Elf64_Versym kNotDefaultVersion = 0x8000;

// The head of .eh_frame_hdr (Linux Standard Base, "Exception Frames").
struct UnwindIndex {
  std::array<uint8_t, 4> format;
  int32_t frames;
  uint32_t count;
};

struct UnwindEntry {
  int32_t function;  // from the start of the index
  int32_t frame;
};

// Version 1, and all numbers of four bytes. Every linker writes this.
constexpr std::array<uint8_t, 4> kUsualFormat = {0x01, 0x1B, 0x03, 0x3B};

}  // namespace

template <class T>
Result<std::vector<T>> Elf::table(uint64_t offset, uint64_t count, std::string_view what) const {
  if (count > kMaxTableBytes / sizeof(T)) return failure(Cause::malformed, "too large {}", what);
  const std::string bytes = TRY(read_(offset, count * sizeof(T)));
  if (bytes.size() != count * sizeof(T)) return failure(Cause::malformed, "truncated {}", what);
  std::vector<T> entries(count);
  std::ranges::copy(bytes, reinterpret_cast<char*>(entries.data()));
  return entries;
}

Result<Elf> Elf::open(Read read) {
  Elf elf(std::move(read));
  const Elf64_Ehdr& header = elf.header_ = TRY(elf.table<Elf64_Ehdr>(0, 1, "ELF header"))[0];
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
      header.e_ident[EI_DATA] != ELFDATA2LSB) {
    return failure(Cause::malformed, "not a 64-bit little-endian ELF file");
  }
  if (header.e_phnum > 64) return failure(Cause::malformed, "too many segments");
  elf.segments_ = TRY(elf.table<Elf64_Phdr>(header.e_phoff, header.e_phnum, "program headers"));
  return elf;
}

std::optional<uint64_t> Elf::offset_of_code(uint64_t address) const {
  for (const Elf64_Phdr& segment : segments_) {
    const bool is_code = segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0;
    if (is_code && address - segment.p_vaddr < segment.p_filesz) {
      return address - segment.p_vaddr + segment.p_offset;
    }
  }
  return std::nullopt;
}

Result<std::map<std::string, uint64_t>> Elf::exported_functions() const {
  const auto sections = TRY(table<Elf64_Shdr>(header_.e_shoff, header_.e_shnum, "section headers"));
  const auto dynamic = std::ranges::find(sections, SHT_DYNSYM, &Elf64_Shdr::sh_type);
  if (dynamic == sections.end() || dynamic->sh_link >= sections.size()) {
    return failure(Cause::malformed, "no dynamic symbols");
  }
  const Elf64_Shdr& strings = sections[dynamic->sh_link];
  const auto names = TRY(table<char>(strings.sh_offset, strings.sh_size, "symbol names"));
  const auto symbols =
      TRY(table<Elf64_Sym>(dynamic->sh_offset, dynamic->sh_size / sizeof(Elf64_Sym), "symbols"));
  std::vector<Elf64_Versym> versions(symbols.size());
  if (const auto section = std::ranges::find(sections, SHT_GNU_versym, &Elf64_Shdr::sh_type);
      section != sections.end()) {
    versions = TRY(table<Elf64_Versym>(section->sh_offset, symbols.size(), "symbol versions"));
  }

  std::map<std::string, uint64_t> functions;
  for (size_t i = 0; i < symbols.size(); ++i) {
    const Elf64_Sym& symbol = symbols[i];
    const auto offset = offset_of_code(symbol.st_value);
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF || !offset ||
        (versions[i] & kNotDefaultVersion) != 0 || symbol.st_name >= names.size()) {
      continue;
    }
    const char* name = &names[symbol.st_name];
    const size_t longest = std::min<size_t>(names.size() - symbol.st_name, 64);
    functions.emplace(std::string(name, strnlen(name, longest)), *offset);
  }
  return functions;
}

Result<std::set<uint64_t>> Elf::function_starts() const {
  const auto segment = std::ranges::find(segments_, PT_GNU_EH_FRAME, &Elf64_Phdr::p_type);
  if (segment == segments_.end()) return failure(Cause::malformed, "no unwind index");
  const UnwindIndex index = TRY(table<UnwindIndex>(segment->p_offset, 1, "unwind index"))[0];
  if (index.format != kUsualFormat) return failure(Cause::malformed, "an unusual unwind index");

  std::set<uint64_t> starts;
  for (const UnwindEntry& entry :
       TRY(table<UnwindEntry>(segment->p_offset + sizeof index, index.count, "unwind index"))) {
    if (const auto offset = offset_of_code(segment->p_vaddr + entry.function)) {
      starts.insert(*offset);
    }
  }
  return starts;
}

}  // namespace fabricscope
