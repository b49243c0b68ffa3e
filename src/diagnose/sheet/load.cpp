#include "diagnose/sheet/load.hpp"

#include "diagnose/sheet/sheet.hpp"
#include "fabricscope/text.hpp"
#include "sys/directory.hpp"

namespace fabricscope::diagnose {
namespace {

constexpr size_t kLargestSheet = 128 << 20;

}  // namespace

Result<std::string> read_sheet_file(const std::string& path) {
  auto bytes = sys::read_file(path == "-" ? "/dev/stdin" : path, kLargestSheet);
  // Whatever is wrong with the file, to the caller it is bad input.
  if (!bytes) return Error{Cause::malformed, bytes.error().message};
  return bytes;
}

Result<Expectations> expectations_of(Settings settings, std::string_view node) {
  const std::string path = settings.get(kExpect);
  Expectations expected{std::move(settings)};
  if (path.empty()) return expected;
  expected.sheet = std::make_shared<const sheet::Sheet>(
      TRY(sheet::read_for_node(TRY(read_sheet_file(path)), node).within(printable(path))));
  return expected;
}

}  // namespace fabricscope::diagnose
