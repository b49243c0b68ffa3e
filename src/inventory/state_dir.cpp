#include "inventory/state_dir.hpp"

#include <unistd.h>

#include "fabricscope/text.hpp"
#include "inventory/inventory.hpp"

namespace fabricscope {

bool is_own_machine(const Settings& settings) {
  return settings.get(kSysfs) == kSysfs.fallback;
}

Result<std::string> state_folder(const Settings& settings) {
  std::string folder = settings.get(kStateDir);
  if (folder.empty()) return failure(Cause::unsupported, "{} is empty", kStateDir.key);
  if (!is_own_machine(settings) && !settings.is_set(kStateDir)) {
    return failure(Cause::unsupported, "{} is set and {} is not", kSysfs.key, kStateDir.key);
  }
  if (access(folder.c_str(), F_OK) != 0) return system_failure(errno, folder);
  return folder;
}

const std::string& boot_id() {
  static const std::string id(
      trim(sys::read_file("/proc/sys/kernel/random/boot_id", 256).value_or("")));
  return id;
}

}  // namespace fabricscope
