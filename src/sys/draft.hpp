// A file that appears whole or not at all, also if the disk fills or the power fails.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>

#include "sys/fd.hpp"

namespace fabricscope::sys {

// It is written beside its path, and removed unless it is published. Errors do not name the path.
class Draft {
 public:
  // Without a mode, it gets what the umask leaves.
  static Result<Draft> begin(const std::string& path, std::optional<mode_t> mode = {});

  Draft(Draft&&) = default;
  ~Draft();

  Result<void> write(std::string_view bytes);

  Result<void> publish();  // EEXIST if anything is at the path
  Result<void> replace();  // keeps the mode of the file that was there

  // The name that a draft was meant to get, if this is a draft's. A killed process leaves its own.
  static std::optional<std::string_view> meant_name(std::string_view name);

 private:
  Draft(std::string path, std::string draft, Fd file)
      : path_(std::move(path)), draft_(std::move(draft)), file_(std::move(file)) {}

  void settle();

  std::string path_;
  std::string draft_;
  Fd file_;  // until it is published
};

// Writes a file, or the one that a symbolic link leads to. Errors name the path.
Result<void> replace_file(const std::string& path, std::string_view bytes);

}  // namespace fabricscope::sys
