#pragma once

namespace fabricscope::flows {

// Names this thread, and asks that it run soon after it wakes: a window that closes late costs the
// process. Its share of the processor stays the same.
void become_punctual(const char* name);

}  // namespace fabricscope::flows
