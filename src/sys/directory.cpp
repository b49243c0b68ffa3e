#include "sys/directory.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <span>

#include "fabricscope/text.hpp"
#include "sys/shortage.hpp"

namespace fabricscope::sys {
namespace {

constexpr int kFolderFlags = O_PATH | O_DIRECTORY | O_CLOEXEC;

thread_local uint64_t shortages = 0;

Result<Fd> opened(int returned, std::string_view name = {}) {
  if (returned < 0 && is_descriptor_shortage(errno)) ++shortages;
  return Fd::adopt(returned, name);
}

// sysfs gives a whole attribute to the first read, so there is no second one to find its end.
Result<std::string_view> read_attribute(const Fd& file, std::span<char> buffer, bool again) {
  const ssize_t size = TEMP_FAILURE_RETRY(again ? pread(file.get(), buffer.data(), buffer.size(), 0)
                                                : read(file.get(), buffer.data(), buffer.size()));
  if (size < 0) return system_failure(errno);
  return trim({buffer.data(), static_cast<size_t>(size)});
}

Result<std::string> read_to_end(const Fd& file, const std::string& path, size_t max_bytes) {
  std::string content;
  std::array<char, 4096> buffer;
  while (const ssize_t size = TEMP_FAILURE_RETRY(read(file.get(), buffer.data(), buffer.size()))) {
    if (size < 0) return system_failure(errno, path);
    content.append(buffer.data(), static_cast<size_t>(size));
    if (content.size() > max_bytes) {
      return failure(Cause::limit, "{}: is larger than {} bytes", path, max_bytes);
    }
  }
  return content;
}

}  // namespace

uint64_t descriptor_shortages() {
  return shortages;
}

Result<Directory> Directory::open(const std::string& path) {
  return Directory(TRY(opened(::open(path.c_str(), kFolderFlags), path)));
}

Result<Directory> Directory::folder(const std::string& name) const {
  return Directory(TRY(opened(openat(fd_.get(), name.c_str(), kFolderFlags), name)));
}

Result<Fd> Directory::file(const std::string& name) const {
  return opened(openat(fd_.get(), name.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY), name);
}

Result<std::vector<Directory::Entry>> Directory::list() const {
  const Fd readable = TRY(opened(openat(fd_.get(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC)));
  std::vector<Entry> entries;
  alignas(dirent64) std::array<char, 8192> buffer;
  while (const ssize_t size = getdents64(readable.get(), buffer.data(), buffer.size())) {
    if (size < 0) return system_failure(errno);
    for (const char* at = buffer.data(); at < buffer.data() + size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(at);
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..") entries.push_back({std::string(name), entry->d_ino});
      at += entry->d_reclen;
    }
  }
  std::ranges::sort(entries, {}, &Entry::name);
  return entries;
}

Result<Directory::Stamp> Directory::stamp() const {
  struct stat status{};
  if (fstat(fd_.get(), &status) < 0) return system_failure(errno);
  return Stamp{status.st_ino, status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
}

Result<std::string> Directory::text(const std::string& name) const {
  const Fd attribute = TRY(file(name));
  std::array<char, 4096> page;
  return std::string(TRY(read_attribute(attribute, page, false).within(name)));
}

Result<uint64_t> Directory::count(const std::string& name) const {
  const Fd attribute = TRY(file(name));
  return read_count(attribute).within(name);
}

Result<std::string> Directory::whole(const std::string& name, size_t max_bytes) const {
  return read_to_end(TRY(file(name)), name, max_bytes);
}

Result<std::string> Directory::link_target(const std::string& name) const {
  std::array<char, PATH_MAX> buffer;
  const ssize_t size = readlinkat(fd_.get(), name.c_str(), buffer.data(), buffer.size());
  if (size < 0) return system_failure(errno, name);
  return std::string(buffer.data(), static_cast<size_t>(size));
}

Result<std::string> Directory::link_name(const std::string& name) const {
  const std::string target = TRY(link_target(name));
  return target.substr(target.rfind('/') + 1);
}

Result<uint64_t> read_count(const Fd& file, bool again) {
  std::array<char, 48> buffer;
  const std::string_view text = TRY(read_attribute(file, buffer, again));
  if (const auto count = parse_count(text)) return *count;
  if (text.empty()) return failure(Cause::malformed, "is empty");
  return failure(Cause::malformed, R"(holds "{}", not a number)", text);
}

Result<std::string> resolve(const std::string& path) {
  std::array<char, PATH_MAX> buffer;
  if (realpath(path.c_str(), buffer.data()) == nullptr) return system_failure(errno, path);
  return std::string(buffer.data());
}

Result<std::string> read_file(const std::string& path, size_t max_bytes) {
  const Fd file = TRY(opened(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY), path));
  return read_to_end(file, path, max_bytes);
}

}  // namespace fabricscope::sys
