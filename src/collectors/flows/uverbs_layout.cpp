#include "collectors/flows/uverbs_layout.hpp"

#include <bpf/btf.h>
#include <unistd.h>

#include <memory>

namespace fabricscope::flows {
namespace {

using Btf = std::unique_ptr<btf, decltype(&btf__free)>;

Result<uint32_t> offset_of(const Btf& types, const char* type_name, std::string_view member) {
  const int id = btf__find_by_name_kind(types.get(), type_name, BTF_KIND_STRUCT);
  const btf_type* type = id > 0 ? btf__type_by_id(types.get(), id) : nullptr;
  for (uint32_t i = 0; type != nullptr && i < btf_vlen(type); ++i) {
    if (member == btf__name_by_offset(types.get(), btf_members(type)[i].name_off)) {
      return btf_member_bit_offset(type, i) / 8;
    }
  }
  return failure(Cause::unsupported,
                 "the kernel's BTF has no {}.{}, so processes older than the daemon are missed",
                 type_name, member);
}

}  // namespace

Result<std::optional<uverbs_layout>> read_uverbs_layout() {
  if (access("/sys/class/infiniband_verbs", F_OK) < 0) return {std::nullopt};
  const Btf kernel(btf__load_vmlinux_btf(), btf__free);
  if (!kernel) return system_failure(errno, "the kernel's BTF");
  const Btf module(btf__load_module_btf("ib_uverbs", kernel.get()), btf__free);
  const Btf& types = module ? module : kernel;  // it may be built in
  return std::optional(uverbs_layout{
      .file_objects = TRY(offset_of(types, "ib_uverbs_file", "uobjects")),
      .object_list = TRY(offset_of(types, "ib_uobject", "list")),
      .object_handle = TRY(offset_of(types, "ib_uobject", "user_handle")),
      .object_type = TRY(offset_of(types, "ib_uobject", "uapi_object")),
      .type_id = TRY(offset_of(types, "uverbs_api_object", "id")),
  });
}

}  // namespace fabricscope::flows
