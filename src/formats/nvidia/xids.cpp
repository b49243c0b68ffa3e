#include "formats/nvidia/xids.hpp"

#include <algorithm>

#include "fabricscope/text.hpp"

namespace fabricscope::nvidia {
namespace {

using enum Action;

// The actions are the immediate ones of NVIDIA's catalogue. Where that has a procedure instead, it
// is the step that the procedure comes to first.
constexpr Xid kXids[] = {
    {8, "the GPU stopped working on a channel", restart_application},
    {11, "a bad command stream", restart_application},
    {13, "a program raised an exception on the GPU", restart_application},
    {25, "a bad command stream", restart_application},
    {31, "a program used a bad GPU address", restart_application},
    {32, "a damaged command stream", restart_application},
    {43, "a program was stopped after its own fault", none},
    {45, "work was cancelled after a kill or another error", none},
    {46, "the GPU timed out", reset_gpu},
    {48, "a double-bit memory error", reset_gpu},
    {54, "auxiliary power is not connected", inspect},
    {62, "an internal controller halted", reset_gpu},
    {63, "a memory row was marked for remapping", none},
    {64, "a memory row could not be remapped", reset_gpu},
    {68, "the video decoder failed", restart_application},
    {69, "the graphics engine refused a command", restart_application},
    {74, "an NVLink failed", reset_gpu},
    {kOffTheBus, "the GPU fell off the bus", restart_machine},
    {92, "single-bit memory errors are frequent", none},
    {94, "a memory error hit one program", restart_application},
    {95, "a memory error may have hit every program", reset_gpu},
    {109, "a context switch timed out", reset_gpu},
    {110, "a security fault", reset_gpu},
    {119, "the GPU's system processor did not answer", reset_gpu},
    {120, "the GPU's system processor failed", reset_gpu},
    {121, "corrected errors on the link to the CPU", none},
    {136, "a link failed to train", reset_gpu},
    {137, "a program made a forbidden access over NVLink", none},
    {140, "a memory error could not be handled", reset_gpu},
    {143, "the GPU failed to start", reset_gpu},
    {kRecoveryChanged, "the driver changed the recovery that it asks for", none},
    {155, "an NVLink went down", reset_gpu},
    {156, "a part of the GPU was retired", reset_gpu},
    {158, "a fatal timeout", reset_gpu},
};

// One for each unit of the fifth generation's links. The message says whether it was fatal.
constexpr uint32_t kFirstOfNvlink = 144;
constexpr uint32_t kLastOfNvlink = 150;

}  // namespace

Xid explain_xid(uint32_t code) {
  if (code >= kFirstOfNvlink && code <= kLastOfNvlink) return {code, "an NVLink error", inspect};
  const Xid* found = std::ranges::find(kXids, code, &Xid::code);
  return found != std::end(kXids) ? *found : Xid{code, "see NVIDIA's Xid catalogue", inspect};
}

Action action_asked_by(std::string_view words) {
  const std::string text = lower_case(words);
  const auto has = [&](std::string_view word) { return text.find(word) != text.npos; };
  if (has("reboot")) return restart_machine;
  if (has("reset")) return reset_gpu;
  return has("drain") ? restart_application : none;
}

}  // namespace fabricscope::nvidia
