// The pages of the program's own file that this process has mapped.
#pragma once

namespace fabricscope::sys {

// The kernel maps 64 KiB or more around each page that is touched, and keeps them. This unmaps all
// code and constants. What is used again comes back from the page cache.
void release_program_pages();

}  // namespace fabricscope::sys
