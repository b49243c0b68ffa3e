#include "cli/privileges.hpp"

#include <unistd.h>

#include <algorithm>
#include <future>
#include <thread>

#include "cli/configured.hpp"
#include "collectors/catalog.hpp"
#include "collectors/gpu/gpu.hpp"
#include "collectors/sflow/sflow.hpp"
#include "diagnose/sheet/load.hpp"
#include "fabricscope/text.hpp"
#include "inventory/state_dir.hpp"
#include "owners/resolver.hpp"
#include "serve/options.hpp"
#include "sys/log.hpp"

namespace fabricscope::cli {
namespace {

using sys::capabilities;
using sys::Capabilities;

constexpr Capabilities kReadAnyFile = capabilities(CAP_DAC_READ_SEARCH);
constexpr Capabilities kWriteAnyFile = capabilities(CAP_DAC_OVERRIDE);

struct Need {
  std::string_view whose;  // a collector's name, or a setting's key
  Capabilities wanted;
};

bool names_low_port(const std::string& address) {
  const auto endpoint = sys::parse_endpoint(address);
  const std::string first_free =
      sys::read_file("/proc/sys/net/ipv4/ip_unprivileged_port_start", 64).value_or("");
  return endpoint && endpoint->port != 0 &&
         endpoint->port < parse_count(trim(first_free)).value_or(1024);
}

// Lines are "SOURCE FOLDER TYPE OPTIONS 0 0".
bool hides_processes(const std::string& procfs) {
  const std::string folder = sys::resolve(procfs).value_or(procfs);
  const std::string mounts = sys::read_file("/proc/self/mounts", 64 << 20).value_or("");
  return std::ranges::any_of(split(mounts, '\n'), [&](std::string_view line) {
    const auto words = split(line, ' ');
    return words.size() > 3 && words[1] == folder && words[3].find("hidepid=") != line.npos;
  });
}

bool is_given(const std::string& value) {
  return !value.empty();
}

struct SettingNeed {
  const Setting<std::string>* setting;
  bool (*applies_to)(const std::string& value);
  Capabilities wanted;
};

constexpr SettingNeed kSettingNeeds[] = {
    {&serve::kListen, names_low_port, capabilities(CAP_NET_BIND_SERVICE)},
    {&sflow::kListen, names_low_port, capabilities(CAP_NET_BIND_SERVICE)},
    {&sys::kProgramRoot, is_given, capabilities(CAP_SYS_CHROOT)},
    {&gpu::kRoot, is_given, capabilities(CAP_SYS_CHROOT)},
    {&owners::kProcfs, hides_processes, capabilities(CAP_SYS_PTRACE)},
};

// What is read after the start, or read again. Without a capability, root too is bound by the mode
// of another user's file.
constexpr const Setting<std::string>* kPathsThatAreRead[] = {
    &serve::kCertificateFile, &serve::kKeyFile, &serve::kClientCaFile, &serve::kTokenFile,
    &diagnose::kExpect,       &kSysfs,          &kNamedNamespaces,     &owners::kPodLogs,
    &owners::kContainerLogs,  &owners::kPasswd, &gpu::kKernelLog,      &gpu::kRoot,
    &sys::kProgramRoot,
};

bool is_closed(const std::string& path, int mode) {
  return access(path.c_str(), mode) != 0 && errno == EACCES;
}

// The unit's user may have left its files there.
bool is_closed_for_keeping(const std::string& path) {
  if (is_closed(path, R_OK | W_OK | X_OK)) return true;
  const auto folder = sys::Directory::open(path);
  return folder && std::ranges::any_of(folder->list().value_or({}), [&](const auto& entry) {
           return is_closed(path + "/" + entry.name, R_OK | W_OK);
         });
}

std::vector<Need> closed_files(const Settings& settings, const std::string& config_path) {
  std::vector<Need> needs;
  if (is_closed(config_path, R_OK)) needs.push_back({"--config", kReadAnyFile});
  for (const auto* setting : kPathsThatAreRead) {
    if (is_closed(settings.get(*setting), R_OK)) needs.push_back({setting->key, kReadAnyFile});
  }
  if (is_closed_for_keeping(settings.get(kStateDir))) {
    needs.push_back({kStateDir.key, kWriteAnyFile});
  }
  return needs;
}

// The kernel is asked by a thread that has no capability. If a file server keeps it waiting, the
// daemon goes on as if every file were closed.
std::vector<Need> needs_of_files(const Settings& settings, const std::string& config_path) {
  const Need unknown{"a file that does not answer", kReadAnyFile | kWriteAnyFile};
  std::packaged_task<std::vector<Need>()> ask([=] {
    return sys::drop_thread_capabilities() ? closed_files(settings, config_path)
                                           : std::vector{unknown};
  });
  auto answer = ask.get_future();
  try {
    std::thread asking(std::move(ask));
    if (answer.wait_for(kPatience) == std::future_status::ready) {
      asking.join();
      return answer.get();
    }
    asking.detach();
  } catch (const std::system_error&) {
    return {unknown};  // there is no thread to be had
  }
  return {unknown};
}

// Those that `held` can meet, in part or whole.
std::vector<Need> needs_among(Capabilities held, const Settings& settings,
                              const std::string& config_path) {
  std::vector<Need> needs;
  if ((held & (kReadAnyFile | kWriteAnyFile)) != 0) needs = needs_of_files(settings, config_path);
  for (const CollectorType* type : catalog()) {
    if (is_on(*type, settings)) needs.push_back({type->name, capabilities_of(*type)});
  }
  for (const auto& [setting, applies_to, wanted] : kSettingNeeds) {
    if ((held & wanted) == 0) continue;
    if (applies_to(settings.get(*setting))) needs.push_back({setting->key, wanted});
  }
  if (settings.get(kFollowDevices) && (held & capabilities(CAP_SYS_ADMIN)) != 0) {
    needs.push_back({kFollowDevices.key, capabilities(CAP_SYS_ADMIN, CAP_SYS_PTRACE)});
  }

  for (Need& need : needs) {
    // A container runtime's default grants only the greater of the two.
    if ((need.wanted & kReadAnyFile & ~held) != 0) need.wanted |= kWriteAnyFile;
    need.wanted &= held;
  }
  return needs;
}

}  // namespace

Privileges Privileges::give_up_unused(const Settings& settings, const std::string& config_path) {
  const Capabilities held = sys::held_capabilities();
  Capabilities kept = 0;
  for (const Need& need : needs_among(held, settings, config_path)) kept |= need.wanted;

  if (const auto dropped = sys::drop_process_capabilities(kept); !dropped) {
    sys::log(sys::Severity::warning, dropped.error().message);
  } else if (kept != held) {
    sys::log(sys::Severity::info,
             kept == 0 ? "gave up every capability"
                       : "gave up every capability but " + sys::capability_names(kept));
  }
  Privileges privileges;
  privileges.held_at_start_ = held;
  privileges.given_up_ = held & ~sys::held_capabilities();
  return privileges;
}

void Privileges::warn_of_losses(const Settings& settings, const std::string& config_path) const {
  if (given_up_ == 0) return;
  // Whoever may write any file may read it too.
  const bool writes_any = (held_at_start_ & ~given_up_ & kWriteAnyFile) != 0;
  const Capabilities missed = writes_any ? given_up_ & ~kReadAnyFile : given_up_;
  for (const auto& [whose, wanted] : needs_among(held_at_start_, settings, config_path)) {
    if ((wanted & missed) == 0) continue;
    sys::log(
        sys::Severity::warning,
        fmt::format("{}: needs a restart, to get back what the daemon gave up at its start: {}",
                    whose, sys::capability_names(wanted & missed)));
  }
}

Error Privileges::explain(Error error) const {
  const Capabilities for_files = held_at_start_ & (kReadAnyFile | kWriteAnyFile);
  if (for_files != 0 && (for_files & ~given_up_) == 0 &&
      error.message.find(system_failure(EACCES).message) != std::string::npos) {
    error.message += fmt::format(
        "\nreading another user's file needs a restart, to get back what the daemon gave up at "
        "its start: {}",
        sys::capability_names(for_files));
  }
  return error;
}

}  // namespace fabricscope::cli
