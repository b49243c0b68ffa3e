// A GPU that has gone, that reports errors, that is held back, or that has lost an NVLink.
#include "diagnose/checks/gpu.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "diagnose/checks/words.hpp"
#include "diagnose/gpus.hpp"

namespace fabricscope::diagnose {
namespace {

using enum Severity;

constexpr std::string_view kReset =
    "Drain the node and reset the GPU (`nvidia-smi --gpu-reset`), or reboot. If it comes back, run "
    "NVIDIA's field diagnostic.";
constexpr std::string_view kMendNvlink =
    "Read dmesg and the fabric manager's log. Drain the node and reset its GPUs; if the link stays "
    "bad, have the board, bridge or cable reseated.";

// How long an event is a finding. Nothing tells us that somebody has reset the GPU.
enum class Lasts { window, hold, boot };

struct Remedy {
  std::string_view action;
  Severity severity;
  Lasts lasts;
  std::string_view next;
};

// The gravest first. An Xid whose action is none is no finding.
constexpr Remedy kRemedies[] = {
    {"restart_machine", critical, Lasts::boot, "Drain the node and reboot it."},
    {"reset_gpu", critical, Lasts::hold, kReset},
    {"inspect", warning, Lasts::hold,
     "Read the message in dmesg, and look its number up in NVIDIA's Xid catalogue."},
    {"restart_application", warning, Lasts::window,
     "Restart the job. This is usually the program's own fault; suspect the GPU if other programs "
     "meet it too."},
};

struct Slowdown {
  std::string_view reason;
  Severity severity;
  std::string_view cause;
  std::string_view next;
};

// A power cap under load is how a GPU is meant to run. The first two also raise the last.
constexpr Slowdown kSlowdowns[] = {
    {"power_brake", critical, "the node's power brake",
     "Look at the power supplies and their feeds, and at the BMC's log."},
    {"hardware_thermal", critical, "its hardware, for heat",
     "Look at the node's fans or coolant, and at the GPU's heat sink."},
    {"software_thermal", warning, "its driver, for heat",
     "Look at the node's fans or coolant, and at the inlet temperature."},
    {"hardware_slowdown", warning, "its hardware",
     "Look at the node's power supplies and cooling, and at the BMC's log."},
};

// These are repaired by sending again, and a healthy link has one now and then.
constexpr std::string_view kCorrectedKinds[] = {"replay", "crc"};

class Calendar {
 public:
  Calendar(const Evidence& evidence, const Expectations& expected)
      : now_(seconds(evidence.taken.time_since_epoch())),
        window_(seconds(std::max(evidence.window, kUsualWindow))),
        hold_(std::max(window_, seconds(expected.settings.get(kXidHold)))) {}

  bool stands(const Observation& timestamp, Lasts lasts) const {
    return lasts == Lasts::boot || age(timestamp) <= (lasts == Lasts::hold ? hold_ : window_);
  }

  std::string ago(const Observation& timestamp) const {
    const double passed = age(timestamp);
    if (passed < 120) return fmt::format("{:.0f} s ago", passed);
    return passed < 7200 ? fmt::format("{:.0f} min ago", passed / 60)
                         : fmt::format("{:.0f} h ago", passed / 3600);
  }

 private:
  double age(const Observation& timestamp) const {
    return std::max(now_ - timestamp.last.real(), 0.0);
  }

  double now_;
  double window_;
  double hold_;
};

class GpuJudge {
 public:
  GpuJudge(const GpuView& gpu, Report& report) : gpu_(gpu), report_(report) {}

  void presence() {
    if (gpu_.level("fabric_gpu_up") != 0) return;
    note("gpu_lost", critical, "It has fallen off the bus, or its driver cannot reach it",
         "Save `nvidia-bug-report.sh`, then power the node off and on. If it happens again, look "
         "at the GPU's power and seating, or replace it.");
  }

  void xids(const Calendar& calendar) {
    constexpr std::string_view kLast = "fabric_gpu_xid_last_timestamp_seconds";
    // Newer drivers say when they no longer ask for a recovery.
    double recovered_at = 0;
    for (const Observation* last : gpu_.all(kLast)) {
      if (last->label("xid") == "154" && last->label("action") == "none") {
        recovered_at = last->last.real();
      }
    }
    for (const auto& [action, severity, lasts, next] : kRemedies) {
      for (const Observation* last : gpu_.all(kLast)) {
        if (last->label("action") != action || !calendar.stands(*last, lasts)) continue;
        if (severity == critical && last->last.real() < recovered_at) continue;
        const Observation* count =
            gpu_.find("fabric_gpu_xid_events_total", "xid", last->label("xid"));
        note("gpu_xid", severity,
             fmt::format("Xid {} came {}: {}", last->label("xid"), calendar.ago(*last),
                         count != nullptr ? count->label("meaning") : ""),
             next);
      }
      if (gpu_.find("fabric_gpu_recovery_info", "action", action) == nullptr) continue;
      note("gpu_xid", severity, fmt::format("Its driver asks for {}", action), next);
    }
  }

  void memory() {
    if (gpu_.level("fabric_gpu_remap_failed") == 1) {
      note("gpu_remap", critical, "A bad memory row could not be remapped",
           "Drain the node and run NVIDIA's field diagnostic: the GPU is due for replacement.");
    }
    if (gpu_.level("fabric_gpu_remap_pending") == 1) {
      note("gpu_remap", warning, "Bad memory waits for a reset to be taken out of use", kReset);
    }
    const Observation* errors = gpu_.find("fabric_gpu_ecc_errors_total", "kind", "uncorrected");
    if (errors == nullptr) return;
    if (errors->rise > 0) {
      note("gpu_ecc", critical, rise_text("Uncorrected memory errors", *errors), kReset);
    } else if (errors->last.real() > 0) {
      note("gpu_ecc", warning,
           fmt::format("Uncorrected memory errors stand at {}, and it has not been reset since",
                       count_text(errors->last.real())),
           kReset);
    }
  }

  void clocks() {
    const auto is_active = [&](std::string_view reason) {
      return gpu_.find("fabric_gpu_throttled", "reason", reason) != nullptr;
    };
    const Slowdown* slowdown = std::ranges::find_if(kSlowdowns, is_active, &Slowdown::reason);
    if (slowdown == std::end(kSlowdowns)) return;
    if (slowdown->severity == warning && is_active("idle")) return;
    std::string evidence = fmt::format("It is slowed down by {}", slowdown->cause);
    const Observation* clock = gpu_.find("fabric_gpu_clock_hertz", "clock", "sm");
    const Observation* most = gpu_.find("fabric_gpu_max_clock_hertz", "clock", "sm");
    if (clock != nullptr && most != nullptr) {
      evidence += fmt::format(", to {:.0f} of {:.0f} MHz", clock->last.real() / 1e6,
                              most->last.real() / 1e6);
    }
    if (const Observation* heat = gpu_.find("fabric_gpu_temperature_celsius", "sensor", "gpu")) {
      evidence += fmt::format(", at {:.0f} C", heat->last.real());
    }
    note("gpu_slowdown", slowdown->severity, std::move(evidence), slowdown->next);
  }

  void nvlinks(double tolerated_per_second) {
    if (const auto down = gpu_.labels("fabric_gpu_nvlink_down", "link"); !down.empty()) {
      note("gpu_nvlink_down", critical,
           fmt::format("NVLink {} {} down", fmt::join(down, ", "), down.size() == 1 ? "is" : "are"),
           kMendNvlink);
    }
    std::vector<std::string_view> links;
    for (const Observation* errors : gpu_.all("fabric_gpu_nvlink_link_errors_total")) {
      // A link's series is born with its first errors.
      if (errors->rise > 0 || errors->span == Duration::zero())
        links.push_back(errors->label("link"));
    }
    for (const Observation* errors : gpu_.all("fabric_gpu_nvlink_errors_total")) {
      const std::string_view kind = errors->label("kind");
      const bool is_corrected = std::ranges::count(kCorrectedKinds, kind) > 0;
      if (errors->per_second().value_or(0) <= (is_corrected ? tolerated_per_second : 0)) continue;
      note("gpu_nvlink_errors", kind == "recovery_failed" ? critical : warning,
           rise_text(fmt::format("NVLink errors ({})", kind), *errors) +
               (links.empty() ? "" : fmt::format(", on link {}", fmt::join(links, ", "))),
           kMendNvlink);
    }
  }

 private:
  // A GPU is no Place, so its symptoms are folded here: into the finding of the same check, or
  // into its loss.
  void note(std::string_view check, Severity severity, std::string evidence,
            std::string_view next) {
    if (last_check_ == check || last_check_ == "gpu_lost") {
      Finding& last = report_.findings.back();
      last.severity = std::max(last.severity, severity);
      return last.symptoms.push_back(std::move(evidence));
    }
    last_check_ = check;
    const std::string_view serial = gpu_.info("serial");
    report_.add({.check = std::string(check),
                 .severity = severity,
                 .evidence = fmt::format("GPU {} ({}{}{}): {}", gpu_.index, gpu_.info("pci_bus_id"),
                                         serial.empty() ? "" : ", serial ", serial, evidence),
                 .next = std::string(next),
                 .owners = gpu_.owners(true),
                 .gpu = gpu_.index});
  }

  const GpuView& gpu_;
  Report& report_;
  std::string_view last_check_;
};

// One run that took too long may be a busy node's. One that cannot be killed is a hung driver's.
void judge_driver(const Evidence& evidence, Report& report) {
  for (const Observation& hung : evidence.named("fabric_gpu_query_hung")) {
    if (!hung.current) continue;
    const bool is_dead = hung.label("state") == "killed";
    report.add(
        {"gpu_hung",
         is_dead ? warning : critical,
         {},
         is_dead ? "nvidia-smi did not answer within gpu.timeout, and was killed"
                 : "nvidia-smi hangs in the driver, and cannot be killed",
         "Look in dmesg for Xids. If the driver stays like this, drain the node and reboot."});
  }
}

void judge_switches(const Evidence& evidence, const Calendar& calendar, Report& report) {
  std::optional<Finding> finding;
  for (const Observation& last : evidence.named("fabric_gpu_sxid_last_timestamp_seconds")) {
    if (!last.current || last.label("severity") != "fatal") continue;
    if (!calendar.stands(last, Lasts::hold)) continue;
    std::string text =
        fmt::format("The NVSwitch at {} had the fatal SXid {} {}", last.label("pci_address"),
                    last.label("sxid"), calendar.ago(last));
    if (finding) {
      finding->symptoms.push_back(std::move(text));
    } else {
      finding = {"gpu_nvswitch", critical, {}, std::move(text), std::string(kMendNvlink)};
    }
  }
  if (finding) report.add(std::move(*finding));
}

}  // namespace

void gpu_rules(const NodeView& node, const Expectations& expected, Report& report) {
  const Calendar calendar(node.evidence, expected);
  for (const GpuView& gpu : gpus_of(node.evidence.observations)) {
    GpuJudge judge(gpu, report);
    judge.presence();
    judge.xids(calendar);
    judge.memory();
    judge.clocks();
    judge.nvlinks(kNvlinkErrors.in(expected));
  }
  judge_driver(node.evidence, report);
  judge_switches(node.evidence, calendar, report);
}

}  // namespace fabricscope::diagnose
