// Where the probes go: which functions, at which offsets of which file.
#pragma once

#include <memory>
#include <vector>

#include "collectors/flows/target.hpp"

namespace fabricscope::flows {

struct Site {
  uint64_t offset = 0;
  role purpose{};
  bool is_stepped = false;  // the kernel cannot emulate its instruction, which makes a hit dearer
};

struct Sites {
  std::shared_ptr<const MappedFile> file;
  std::vector<Site> sites;
};

// The site for a function that starts at `offset` with `code`.
Site site_at(uint64_t offset, std::string_view code, role purpose);

// These read the process's files, and so belong in an errand.

// In each libibverbs that the process has loaded.
Result<std::vector<Sites>> find_setup_sites(const Target& target);
// In the provider that a table points to. The process wrote that table, and a probe in the middle
// of an instruction would corrupt it, so only the starts of functions are believed.
Result<Sites> find_post_sites(const Target& target, const function_table& table);

}  // namespace fabricscope::flows
