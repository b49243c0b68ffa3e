#include "owners/owner.hpp"

#include "fabricscope/batch.hpp"
#include "fabricscope/text.hpp"

namespace fabricscope::owners {

Owner Owner::kernel(std::string_view module) {
  return {.command = label_text(fmt::format("[{}]", module))};
}

std::string Owner::brief() const {
  if (!slurm_job.empty()) return "job " + slurm_job;
  if (!pod.empty()) return namespace_.empty() ? pod : namespace_ + "/" + pod;
  return unit.empty() ? command : unit;
}

std::string label_text(std::string_view text) {
  std::string shown = printable(text.substr(0, Batch::kMaxLabelBytes));
  // A byte that cannot be shown grows to at most four.
  if (shown.size() > Batch::kMaxLabelBytes) {
    shown = printable(text.substr(0, Batch::kMaxLabelBytes / 4));
  }
  return shown;
}

}  // namespace fabricscope::owners
