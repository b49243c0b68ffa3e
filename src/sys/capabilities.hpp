// Linux capabilities. They belong to a thread, and a new thread gets those of its creator.
#pragma once

#include <linux/capability.h>

#include <cstdint>
#include <string>

#include "fabricscope/result.hpp"

namespace fabricscope::sys {

// A set, as the kernel has it.
using Capabilities = uint64_t;

template <class... Numbers>
constexpr Capabilities capabilities(Numbers... numbers) {
  return ((Capabilities{1} << numbers) | ...);
}

// "CAP_NET_ADMIN, CAP_NET_RAW". Only those that something here can use have a name.
std::string capability_names(Capabilities set);

// What the calling thread may use.
Capabilities held_capabilities();
bool has_capability(int number);

// Gives up all but `kept`, for the calling thread alone and for good.
Result<void> drop_thread_capabilities(Capabilities kept = 0);

// The same, and sees to it that no program that is run can get any back. Call it while the process
// has one thread.
Result<void> drop_process_capabilities(Capabilities kept);

// Leaves the next execve with those of `allowed` that are held, and with no way to more. It makes
// system calls only, so a child that shares our memory may call it.
bool bequeath_capabilities(Capabilities allowed);

}  // namespace fabricscope::sys
