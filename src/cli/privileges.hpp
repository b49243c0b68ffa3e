// The daemon keeps the capabilities that its first settings have a use for, and no other.
#pragma once

#include <string>

#include "fabricscope/settings.hpp"
#include "sys/capabilities.hpp"

namespace fabricscope::cli {

class Privileges {
 public:
  Privileges() = default;

  // Call it while the process has one thread. A failure is logged, and the daemon goes on.
  static Privileges give_up_unused(const Settings& settings, const std::string& config_path);

  // For a reload: names in the log whatever now has a use for one that is gone.
  void warn_of_losses(const Settings& settings, const std::string& config_path) const;

  // For a reload that failed: adds the cure, if it may be a file that could once be read.
  Error explain(Error error) const;

 private:
  sys::Capabilities held_at_start_ = 0;
  sys::Capabilities given_up_ = 0;
};

}  // namespace fabricscope::cli
