#include "sys/capabilities.hpp"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <limits>
#include <vector>

namespace fabricscope::sys {
namespace {

constexpr int kMostCapabilities = std::numeric_limits<Capabilities>::digits;

constexpr std::pair<int, std::string_view> kCapabilityNames[] = {
    {CAP_BPF, "CAP_BPF"},
    {CAP_CHECKPOINT_RESTORE, "CAP_CHECKPOINT_RESTORE"},
    {CAP_DAC_OVERRIDE, "CAP_DAC_OVERRIDE"},
    {CAP_DAC_READ_SEARCH, "CAP_DAC_READ_SEARCH"},
    {CAP_IPC_LOCK, "CAP_IPC_LOCK"},
    {CAP_NET_ADMIN, "CAP_NET_ADMIN"},
    {CAP_NET_BIND_SERVICE, "CAP_NET_BIND_SERVICE"},
    {CAP_NET_RAW, "CAP_NET_RAW"},
    {CAP_PERFMON, "CAP_PERFMON"},
    {CAP_SYSLOG, "CAP_SYSLOG"},
    {CAP_SYS_ADMIN, "CAP_SYS_ADMIN"},
    {CAP_SYS_CHROOT, "CAP_SYS_CHROOT"},
    {CAP_SYS_PTRACE, "CAP_SYS_PTRACE"},
};

// The kernel keeps the ambient set within the permitted and the inheritable.
struct CapabilitySets {
  Capabilities effective = 0;
  Capabilities permitted = 0;
  Capabilities inheritable = 0;

  bool operator==(const CapabilitySets&) const = default;
};

using CapabilityHalves = std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3>;

std::optional<CapabilitySets> get_sets() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  CapabilityHalves halves{};
  if (syscall(SYS_capget, &header, halves.data()) < 0) return std::nullopt;
  const auto& [low, high] = halves;
  return CapabilitySets{Capabilities{high.effective} << 32 | low.effective,
                        Capabilities{high.permitted} << 32 | low.permitted,
                        Capabilities{high.inheritable} << 32 | low.inheritable};
}

// A sandbox may refuse the call, which does not matter where there is nothing to change.
bool change_sets(const CapabilitySets& from, const CapabilitySets& to) {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  const auto half = [&](int shift) {
    return __user_cap_data_struct{static_cast<uint32_t>(to.effective >> shift),
                                  static_cast<uint32_t>(to.permitted >> shift),
                                  static_cast<uint32_t>(to.inheritable >> shift)};
  };
  CapabilityHalves halves{half(0), half(32)};
  return from == to || syscall(SYS_capset, &header, halves.data()) == 0;
}

// Without it, root gets its whole bounding set back from execve.
bool forbid_new_privileges() {
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
}

// That takes CAP_SETPCAP. Whoever started us without it has chosen the bounding set.
bool narrow_bounding_set(Capabilities kept) {
  if (!has_capability(CAP_SETPCAP)) return true;
  for (int number = 0; number < kMostCapabilities; ++number) {
    if ((kept & capabilities(number)) != 0) continue;
    // The kernel's last one may be past the headers', or before it.
    if (prctl(PR_CAPBSET_DROP, number, 0, 0, 0) < 0) return errno == EINVAL;
  }
  return true;
}

}  // namespace

std::string capability_names(Capabilities set) {
  std::vector<std::string_view> names;
  for (const auto& [number, name] : kCapabilityNames) {
    if ((set & capabilities(number)) != 0) names.push_back(name);
  }
  return fmt::to_string(fmt::join(names, ", "));
}

Capabilities held_capabilities() {
  return get_sets().value_or(CapabilitySets()).effective;
}

bool has_capability(int number) {
  return (held_capabilities() & capabilities(number)) != 0;
}

Result<void> drop_thread_capabilities(Capabilities kept) {
  const auto now = get_sets();
  if (now &&
      change_sets(*now, {now->effective & kept, now->permitted & kept, now->inheritable & kept})) {
    return {};
  }
  return system_failure(errno, "cannot drop capabilities");
}

Result<void> drop_process_capabilities(Capabilities kept) {
  const int refusal = forbid_new_privileges() && narrow_bounding_set(kept) ? 0 : errno;
  TRY(drop_thread_capabilities(kept));
  if (refusal != 0) return system_failure(refusal, "cannot bound capabilities");
  return {};
}

bool bequeath_capabilities(Capabilities allowed) {
  const auto now = get_sets();
  if (!now) return false;
  const Capabilities kept = now->permitted & allowed;
  if (!change_sets(*now, {kept, kept, kept})) return false;
  for (int number = 0; number < kMostCapabilities; ++number) {
    if ((kept & capabilities(number)) == 0) continue;
    prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, number, 0, 0);
  }
  return forbid_new_privileges();
}

}  // namespace fabricscope::sys
