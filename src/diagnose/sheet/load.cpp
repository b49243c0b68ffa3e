#include "diagnose/sheet/load.hpp"

#include <sys/stat.h>

#include "diagnose/sheet/sheet.hpp"
#include "fabricscope/text.hpp"
#include "sys/directory.hpp"

namespace fabricscope::diagnose {
namespace {

constexpr size_t kLargestSheet = 128 << 20;

Result<sheet::Sheet> rows_of(const std::string& path, std::string_view node) {
  return sheet::read_for_node(TRY(read_sheet_file(path)), node).within(printable(path));
}

// It differs whenever that node's rows may.
std::string stamp_of(const std::string& path, std::string_view node) {
  struct stat file{};
  if (path.empty() || stat(path.c_str(), &file) != 0) file = {};
  return fmt::format("{} {} {} {} {}.{}", path, node, file.st_ino, file.st_size,
                     file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
}

}  // namespace

Result<std::string> read_sheet_file(const std::string& path) {
  auto bytes = sys::read_file(path == "-" ? "/dev/stdin" : path, kLargestSheet);
  // Whatever is wrong with the file, to the caller it is bad input.
  if (!bytes) return Error{Cause::malformed, bytes.error().message};
  return bytes;
}

Expectations expectations_of(Settings settings, std::string_view node) {
  const std::string path = settings.get(kExpect);
  Expectations expected{std::move(settings)};
  if (path.empty()) return expected;
  if (Result<sheet::Sheet> rows = rows_of(path, node)) {
    expected.sheet = std::make_shared<const sheet::Sheet>(std::move(*rows));
  } else {
    expected.sheet_problem = rows.error().message;
  }
  return expected;
}

Expectations KeptSheet::expectations_of(Settings settings, std::string_view node) {
  std::string stamp = stamp_of(settings.get(kExpect), node);
  if (sheet_ && stamp == stamp_) return {.settings = std::move(settings), .sheet = sheet_};
  Expectations expected = diagnose::expectations_of(std::move(settings), node);
  stamp_ = std::move(stamp);
  sheet_ = expected.sheet;
  return expected;
}

}  // namespace fabricscope::diagnose
