#include "diagnose/snapshot/shelf.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <map>

#include "sys/draft.hpp"

namespace fabricscope::diagnose {
namespace {

// A fault that comes back after this long is a new one.
constexpr Duration kForgotten = 7 * 24h;

bool looks_automatic(std::string_view name) {
  return name.starts_with(kAutomaticPrefix) && name.ends_with(".json");
}

std::optional<Shelved> own_file(const sys::Fd& folder, const std::string& name) {
  if (!looks_automatic(name)) return std::nullopt;
  const auto file = sys::Fd::adopt(
      openat(folder.get(), name.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  struct stat status{};
  if (!file || fstat(file->get(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  Result<SnapshotHead> head = read_snapshot_head(*file);
  if (!head || head->file_name() != name) return std::nullopt;
  return Shelved{std::move(*head), static_cast<uint64_t>(status.st_size)};
}

size_t least_missed(std::span<const Shelved> oldest_first) {
  std::map<std::string, WallTime> last_saved;
  std::vector<Duration> gaps;
  for (const auto& [head, bytes] : oldest_first) {
    Duration& gap = gaps.emplace_back();
    for (const Trigger& trigger : head.triggers) {
      const auto [last, is_first] = last_saved.try_emplace(trigger.subject(), head.taken);
      const Duration since = std::chrono::abs(head.taken - std::exchange(last->second, head.taken));
      gap = std::max(gap, is_first ? kForgotten : std::min(since, kForgotten));
    }
  }
  const auto older = std::min_element(gaps.begin(), gaps.end() - 1);
  return *older == kForgotten && gaps.back() < kForgotten ? gaps.size() - 1 : older - gaps.begin();
}

uint64_t bytes_of(std::span<const Shelved> files) {
  uint64_t sum = 0;
  for (const Shelved& file : files) sum += file.bytes;
  return sum;
}

}  // namespace

Result<Shelf> Shelf::open(const std::string& state_dir) {
  std::string path = state_dir + "/snapshots";
  if (mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) return system_failure(errno, path);
  sys::Directory folder = TRY(sys::Directory::open(path));
  sys::Fd lock = TRY(folder.file(".").within(path));
  // Some network filesystems have no locks, which is no reason to save nothing.
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    return system_failure(errno, path);
  }
  for (const auto& entry : TRY(folder.list().within(path))) {
    const auto meant = sys::Draft::meant_name(entry.name);
    if (meant && looks_automatic(*meant)) unlinkat(lock.get(), entry.name.c_str(), 0);
  }
  return Shelf(std::move(path), std::move(folder), std::move(lock));
}

Result<std::vector<Shelved>> Shelf::list() const {
  std::vector<Shelved> files;
  for (const auto& entry : TRY(folder_.list().within(path_))) {
    if (auto file = own_file(lock_, entry.name)) files.push_back(std::move(*file));
  }
  std::ranges::sort(files, {}, [](const Shelved& it) { return it.head.taken; });
  return files;
}

Result<void> Shelf::remove(const SnapshotHead& head) const {
  if (unlinkat(lock_.get(), head.file_name().c_str(), 0) == 0 || errno == ENOENT) return {};
  return system_failure(errno, path_of(head));
}

std::vector<SnapshotHead> surplus(std::span<const Shelved> oldest_first, uint64_t quota_bytes) {
  std::vector<Shelved> kept(oldest_first.begin(), oldest_first.end());
  std::vector<SnapshotHead> going;
  while (kept.size() > 1 && bytes_of(kept) > quota_bytes) {
    const size_t index = least_missed(kept);
    if (index == kept.size() - 1) {
      going = surplus(oldest_first.first(oldest_first.size() - 1), quota_bytes);
      going.push_back(oldest_first.back().head);
      break;
    }
    going.push_back(kept[index].head);
    kept.erase(kept.begin() + static_cast<ptrdiff_t>(index));
  }
  return going;
}

}  // namespace fabricscope::diagnose
