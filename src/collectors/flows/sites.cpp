#include "collectors/flows/sites.hpp"

#include <infiniband/verbs.h>

#include <algorithm>

#include "fabricscope/text.hpp"
#include "formats/elf.hpp"

namespace fabricscope::flows {
namespace {

constexpr size_t kMaxLibraries = 4;  // in one process

constexpr std::pair<const char*, role> kSetupFunctions[] = {
    {"ibv_alloc_pd", ROLE_ALLOC_PD},  // the earliest sign of the provider
    {"ibv_modify_qp", ROLE_MODIFY_QP}, {"ibv_destroy_qp", ROLE_DESTROY_QP},
    {"ibv_create_ah", ROLE_CREATE_AH}, {"ibv_create_ah", ROLE_CREATED_AH},
};

constexpr role begins(operation kind) {
  return static_cast<role>(+ROLE_BEGIN + kind);
}

constexpr std::pair<size_t, role> kBuilders[] = {
    {offsetof(ibv_qp_ex, wr_send), begins(OP_SEND)},
    {offsetof(ibv_qp_ex, wr_send_imm), begins(OP_SEND)},
    {offsetof(ibv_qp_ex, wr_send_inv), begins(OP_SEND)},
    {offsetof(ibv_qp_ex, wr_send_tso), begins(OP_SEND)},
    {offsetof(ibv_qp_ex, wr_rdma_write), begins(OP_WRITE)},
    {offsetof(ibv_qp_ex, wr_rdma_write_imm), begins(OP_WRITE)},
    {offsetof(ibv_qp_ex, wr_rdma_read), begins(OP_READ)},
    {offsetof(ibv_qp_ex, wr_atomic_cmp_swp), begins(OP_ATOMIC)},
    {offsetof(ibv_qp_ex, wr_atomic_fetch_add), begins(OP_ATOMIC)},
    {offsetof(ibv_qp_ex, wr_set_ud_addr), ROLE_SET_ADDRESS},
    {offsetof(ibv_qp_ex, wr_set_inline_data), ROLE_SET_LENGTH_3RD},
    {offsetof(ibv_qp_ex, wr_set_sge), ROLE_SET_LENGTH_4TH},
    {offsetof(ibv_qp_ex, wr_set_inline_data_list), ROLE_SET_LIST},
    {offsetof(ibv_qp_ex, wr_set_sge_list), ROLE_SET_LIST},
};

uint64_t builder(const function_table& table, size_t member) {
  return table.builders[(member - QP_BUILDERS) / sizeof(uint64_t)];
}

Result<Elf> elf_of(const MappedFile& file) {
  return Elf::open([&file](uint64_t offset, size_t size) { return file.read(offset, size); });
}

// Reading the code also brings its page in, so that attaching need not wait for a disk.
Result<void> add_site(Sites& found, uint64_t offset, role purpose) {
  found.sites.push_back(site_at(offset, TRY(found.file->read(offset, 8)), purpose));
  return {};
}

Result<Sites> setup_sites_in(const Target& target, const Mapping& library) {
  Sites found{TRY(target.file_of(library))};
  const auto functions = TRY(TRY(elf_of(*found.file)).exported_functions());
  for (const auto& [name, purpose] : kSetupFunctions) {
    const auto function = functions.find(name);
    if (function == functions.end()) return failure(Cause::malformed, "has no {}", name);
    TRY(add_site(found, function->second, purpose));
  }
  return found;
}

Result<Sites> post_sites_in(const Target& target, const Mapping& provider,
                            const function_table& table) {
  Sites found{TRY(target.file_of(provider))};
  const std::set<uint64_t> starts = TRY(TRY(elf_of(*found.file)).function_starts());
  const auto is_function = [&](uint64_t address) {
    return provider.holds(address) && starts.contains(provider.offset_of(address));
  };
  if (!is_function(table.post_send)) return failure(Cause::malformed, "post_send is no function");
  TRY(add_site(found, provider.offset_of(table.post_send), ROLE_POST_SEND));

  const bool is_extended = is_function(builder(table, offsetof(ibv_qp_ex, wr_start))) &&
                           is_function(builder(table, offsetof(ibv_qp_ex, wr_complete)));
  for (const auto& [member, purpose] : kBuilders) {
    const uint64_t address = builder(table, member);
    if (is_extended && is_function(address)) {
      TRY(add_site(found, provider.offset_of(address), purpose));
    }
  }
  return found;
}

}  // namespace

Site site_at(uint64_t offset, [[maybe_unused]] std::string_view code, role purpose) {
#ifdef __x86_64__
  // The kernel emulates a push and a jump (arch/x86/kernel/uprobes.c), but not the endbr64 that
  // Ubuntu's and Red Hat's compilers put before them. That changes no register, so probe after it.
  constexpr std::string_view kLandingPad = "\xF3\x0F\x1E\xFA";
  if (code.starts_with(kLandingPad)) {
    code.remove_prefix(kLandingPad.size());
    offset += kLandingPad.size();
  }
  if (code.starts_with('\x41')) code.remove_prefix(1);  // selects r8 to r15
  const uint8_t opcode = code.empty() ? 0 : code[0];
  return {offset, purpose, (opcode & 0xF8) != 0x50 && opcode != 0xE9 && opcode != 0xEB};
#else
  return {offset, purpose, true};
#endif
}

Result<std::vector<Sites>> find_setup_sites(const Target& target) {
  std::vector<Sites> libraries;
  for (const Mapping& mapping : TRY(target.code())) {
    if (!mapping.name().starts_with("libibverbs")) continue;
    if (libraries.size() == kMaxLibraries) {
      return failure(Cause::limit, "it has over {} copies of libibverbs", kMaxLibraries);
    }
    libraries.push_back(TRY(setup_sites_in(target, mapping).within(printable(mapping.path))));
  }
  return libraries;
}

Result<Sites> find_post_sites(const Target& target, const function_table& table) {
  const Mapping provider = TRY(target.code_at(table.post_send).within("post_send"));
  return post_sites_in(target, provider, table).within(printable(provider.path));
}

}  // namespace fabricscope::flows
