#include "sys/program_pages.hpp"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <span>

namespace fabricscope::sys {

void release_program_pages() {
  const auto release = [](dl_phdr_info* program, size_t, void*) {
    const auto page = static_cast<uintptr_t>(getpagesize());
    for (const auto& segment : std::span(program->dlpi_phdr, program->dlpi_phnum)) {
      // What can be written may differ from the file.
      if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) != 0) continue;
      const uintptr_t start = program->dlpi_addr + segment.p_vaddr;
      const uintptr_t first = (start + page - 1) / page * page;
      const uintptr_t end = (start + segment.p_memsz) / page * page;
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers
      if (first < end) madvise(reinterpret_cast<void*>(first), end - first, MADV_DONTNEED);
    }
    return 1;  // the program is listed first, and libraries are left alone
  };
  dl_iterate_phdr(release, nullptr);
}

}  // namespace fabricscope::sys
