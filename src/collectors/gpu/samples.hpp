// From what is known of a GPU to its series.
#pragma once

#include "collectors/gpu/roster.hpp"
#include "fabricscope/batch.hpp"

namespace fabricscope::gpu {

// The two labels that every series of a GPU has.
struct Name {
  std::string index;
  std::string_view uuid;
};

void add_health(const Name& name, const nvidia::Gpu& gpu, Batch& batch);
void add_links(const Name& name, const Member& member, Batch& batch);
void add_xids(const Name& name, const std::string& address, const Ledger& ledger, Batch& batch);
void add_sxids(const Ledger& ledger, Batch& batch);

}  // namespace fabricscope::gpu
