// This process: its surroundings and its cost.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "fabricscope/result.hpp"

namespace fabricscope::sys {

// Empty where it is not set.
std::string_view environment(const char* name);
std::string host_name();

struct Usage {
  double cpu_seconds = 0;
  double children_cpu_seconds = 0;  // of those that have ended
  uint64_t max_descriptors = 0;
  // These need /proc.
  std::optional<uint64_t> resident_bytes;
  std::optional<uint64_t> threads;
  std::optional<uint64_t> open_descriptors;
};

Usage usage();

uint64_t descriptor_limit();
// The usual soft limit of 1,024 is there for select(), which nothing here calls.
void raise_descriptor_limit();

// Has all threads share one heap, of small pages, that keeps a scrape's buffers for the next. Call
// it before any thread starts.
void tune_allocator();
// For after work that took far more memory than a scrape, and will not come again soon.
void return_free_memory();

Result<void> write_to_stdout(std::string_view text);

}  // namespace fabricscope::sys
