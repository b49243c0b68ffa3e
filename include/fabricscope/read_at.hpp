// For a collector that serves values from a cache. A counter that is read every 30 s and served
// every 5 s would seem to stand still and then to leap, at six times its true rate.
#pragma once

#include "fabricscope/batch.hpp"
#include "fabricscope/clock.hpp"

namespace fabricscope {

// When a run of a batch's samples was read. It has no fields, and is not served.
struct ReadAt final : Record {
  size_t first = 0;
  size_t count = 0;
  Instant time;

  std::vector<Field> fields() const override { return {}; }
};

// Calls `add`, whose samples are of a reading that was taken at `time`. Calls do not nest.
template <class Add>
void as_read_at(Instant time, Batch& batch, const Add& add) {
  const size_t first = batch.samples().size();
  add();
  if (batch.samples().size() == first) return;
  auto note = std::make_shared<ReadAt>();
  note->first = first;
  note->count = batch.samples().size() - first;
  note->time = time;
  batch.add(std::move(note));
}

}  // namespace fabricscope
