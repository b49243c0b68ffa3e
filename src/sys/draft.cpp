#include "sys/draft.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdio>
#include <random>

#include "fabricscope/text.hpp"
#include "sys/directory.hpp"

namespace fabricscope::sys {
namespace {

constexpr std::string_view kMark = ".draft-";
constexpr size_t kDigits = 8;

}  // namespace

Result<Draft> Draft::begin(const std::string& path, std::optional<mode_t> mode) {
  std::string name = fmt::format("{}{}{:0{}x}", path, kMark, std::random_device()(), kDigits);
  Fd file = TRY(Fd::adopt(open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)));
  Draft draft(path, std::move(name), std::move(file));
  if (mode && fchmod(draft.file_.get(), *mode) != 0) return system_failure(errno);
  return draft;
}

Draft::~Draft() {
  if (file_) unlink(draft_.c_str());
}

Result<void> Draft::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(::write(file_.get(), bytes.data(), bytes.size()));
    if (written < 0) return system_failure(errno);
    bytes.remove_prefix(static_cast<size_t>(written));
  }
  return {};
}

Result<void> Draft::publish() {
  if (fsync(file_.get()) != 0) return system_failure(errno);
  if (renameat2(AT_FDCWD, draft_.c_str(), AT_FDCWD, path_.c_str(), RENAME_NOREPLACE) != 0) {
    // NFS and Lustre lack that flag.
    if (errno != EINVAL || link(draft_.c_str(), path_.c_str()) != 0) return system_failure(errno);
    unlink(draft_.c_str());
  }
  settle();
  return {};
}

Result<void> Draft::replace() {
  if (struct stat old{}; lstat(path_.c_str(), &old) == 0) {
    if (!S_ISREG(old.st_mode) && !S_ISLNK(old.st_mode)) {
      return failure(Cause::failed, "is not a plain file");
    }
    if (S_ISREG(old.st_mode) && fchmod(file_.get(), old.st_mode & 0777) != 0) {
      return system_failure(errno);
    }
  }
  if (fsync(file_.get()) != 0 || rename(draft_.c_str(), path_.c_str()) != 0) {
    return system_failure(errno);
  }
  settle();
  return {};
}

// The name reaches the disk with its folder. The file is in place by now, so a folder that cannot
// be read or synced is no failure.
void Draft::settle() {
  file_ = Fd();
  const std::string folder = path_.substr(0, path_.rfind('/') + 1) + ".";
  if (const auto opened = Fd::adopt(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC))) {
    fsync(opened->get());
  }
}

std::optional<std::string_view> Draft::meant_name(std::string_view name) {
  const size_t at = name.rfind(kMark);
  if (at == name.npos) return std::nullopt;
  const std::string_view digits = name.substr(at + kMark.size());
  if (digits.size() != kDigits || !parse_count(digits, 16)) return std::nullopt;
  return name.substr(0, at);
}

Result<void> replace_file(const std::string& path, std::string_view bytes) {
  Draft draft = TRY(Draft::begin(resolve(path).value_or(path), 0644).within(path));
  TRY(draft.write(bytes).within(path));
  return draft.replace().within(path);
}

}  // namespace fabricscope::sys
