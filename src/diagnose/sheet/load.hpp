// The sheet that the settings name.
#pragma once

#include "diagnose/checks/expectations.hpp"

namespace fabricscope::diagnose {

inline constexpr Setting<std::string> kExpect{"checks.expect", ""};

// Errors name the file.
Result<std::string> read_sheet_file(const std::string& path);

// The settings, and that node's rows of the sheet as the file has them now. A sheet that cannot be
// used becomes a finding, so that it hides no other.
Expectations expectations_of(Settings settings, std::string_view node);

// The same for a daemon: it reads the file again only when that has changed.
class KeptSheet {
 public:
  Expectations expectations_of(Settings settings, std::string_view node);

 private:
  std::string stamp_;
  std::shared_ptr<const sheet::Sheet> sheet_;
};

}  // namespace fabricscope::diagnose
