#include "formats/nvidia/smi.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "fabricscope/text.hpp"
#include "formats/nvidia/address.hpp"
#include "formats/nvidia/xids.hpp"

namespace fabricscope::nvidia {
namespace {

constexpr std::string_view kRoot = "nvidia_smi_log";
constexpr size_t kMostGpus = 64;
constexpr size_t kLongestPath = 512;
constexpr std::string_view kProcess = "processes/process_info/pid";

// The text of each element below a <gpu>, by its path.
using Fields = std::multimap<std::string, std::string_view, std::less<>>;

struct Level {
  std::optional<double> Gpu::* field;
  std::string_view unit;
  double scale;
  std::string_view paths;  // the first that has a value, since drivers move and rename them
};

constexpr Level kLevels[] = {
    {&Gpu::celsius, "C", 1, "temperature/gpu_temp"},
    {&Gpu::memory_celsius, "C", 1, "temperature/memory_temp"},
    {&Gpu::watts, "W", 1,
     "gpu_power_readings/average_power_draw gpu_power_readings/power_draw "
     "gpu_power_readings/instant_power_draw power_readings/power_draw"},
    {&Gpu::limit_watts, "W", 1,
     "gpu_power_readings/current_power_limit power_readings/enforced_power_limit"},
    {&Gpu::sm_hertz, "MHz", 1e6, "clocks/sm_clock"},
    {&Gpu::memory_hertz, "MHz", 1e6, "clocks/mem_clock"},
    {&Gpu::max_sm_hertz, "MHz", 1e6, "max_clocks/sm_clock"},
    {&Gpu::max_memory_hertz, "MHz", 1e6, "max_clocks/mem_clock"},
    {&Gpu::utilization, "%", 0.01, "utilization/gpu_util"},
};

struct Count {
  std::optional<uint64_t> Gpu::* field;
  std::string_view parent;
  std::string_view parts;  // summed; a driver has only some of them
};

constexpr Count kCounts[] = {
    {&Gpu::corrected_errors, "ecc_errors/volatile/",
     "sram_correctable dram_correctable single_bit/total"},
    {&Gpu::uncorrected_errors, "ecc_errors/volatile/",
     "sram_uncorrectable sram_uncorrectable_parity sram_uncorrectable_secded dram_uncorrectable "
     "double_bit/total"},
    {&Gpu::corrected_rows, "remapped_rows/", "remapped_row_corr"},
    {&Gpu::uncorrected_rows, "remapped_rows/", "remapped_row_unc"},
};

constexpr std::pair<std::optional<bool> Gpu::*, std::string_view> kFlags[] = {
    {&Gpu::is_persistent, "persistence_mode"},
    // Before Ampere, pages are retired instead, which waits for a reset likewise.
    {&Gpu::is_remap_pending, "remapped_rows/remapped_row_pending retired_pages/pending_retirement"},
    {&Gpu::has_remap_failed, "remapped_rows/remapped_row_failure"},
};

constexpr std::pair<std::string_view, std::string_view> kThrottles[] = {
    {"gpu_idle", "idle"},
    {"applications_clocks_setting", "application_clocks"},
    {"sw_power_cap", "power_cap"},
    {"hw_slowdown", "hardware_slowdown"},
    {"sync_boost", "sync_boost"},
    {"sw_thermal_slowdown", "software_thermal"},
    {"hw_thermal_slowdown", "hardware_thermal"},
    {"hw_power_brake_slowdown", "power_brake"},
    {"display_clocks_setting", "display"},
};

// N/A, [Not Supported], Unknown Error, and what a GPU in trouble says in every field.
bool is_value(std::string_view text) {
  constexpr std::string_view kExcuses[] = {"N/A", "[", "Unknown", "GPU ", "Requested", "Insuff"};
  return !text.empty() &&
         std::ranges::none_of(kExcuses, [&](auto start) { return text.starts_with(start); });
}

std::string_view text_at(const Fields& fields, std::string_view paths) {
  for (const std::string_view path : split(paths, ' ')) {
    const auto found = fields.lower_bound(path);
    if (found != fields.end() && found->first == path && is_value(found->second)) {
      return found->second;
    }
  }
  return {};
}

void read_numbers(const Fields& fields, Gpu& gpu) {
  for (const auto& [field, unit, scale, paths] : kLevels) {
    const auto words = split(text_at(fields, paths), ' ');
    const auto number = words.size() == 2 && words[1] == unit ? parse_real(words[0]) : std::nullopt;
    if (number && std::isfinite(*number * scale)) gpu.*field = *number * scale;
  }
  for (const auto& [field, parent, parts] : kCounts) {
    for (const std::string_view part : split(parts, ' ')) {
      const auto count = parse_count(text_at(fields, fmt::format("{}{}", parent, part)));
      if (count) gpu.*field = (gpu.*field).value_or(0) + *count;
    }
  }
}

// Unrelated racks share clique ids, and a board that stands alone has a cluster of zeros.
std::string nvlink_domain(const Fields& fields) {
  const std::string cluster = lower_case(text_at(fields, "fabric/clusterUuid"));
  const auto clique = parse_count(text_at(fields, "fabric/cliqueId"));
  const bool is_member = text_at(fields, "fabric/state") == "Completed" &&
                         text_at(fields, "fabric/status") == "Success" &&
                         is_gpu_uuid("GPU-" + cluster) &&
                         cluster.find_first_not_of("0-") != cluster.npos;
  return is_member && clique && *clique <= UINT32_MAX
             ? fmt::format("nvlink-{}-{}", cluster, *clique)
             : "";
}

std::string_view recovery(const Fields& fields) {
  const auto says = [&](std::string_view path) { return text_at(fields, path) == "Yes"; };
  Action action = action_asked_by(text_at(fields, "gpu_recovery_action"));
  if (says("gpu_reset_status/reset_required") ||
      says("gpu_reset_status/drain_and_reset_recommended")) {
    action = std::max(action, Action::reset_gpu);
  }
  return action == Action::none ? "" : name_of(action);
}

Gpu gpu_of(std::string address, const Fields& fields) {
  Gpu gpu{.address = std::move(address),
          .model = std::string(text_at(fields, "product_name")),
          .serial = std::string(text_at(fields, "serial")),
          .vbios = std::string(text_at(fields, "vbios_version")),
          .is_partitioned = text_at(fields, "mig_mode/current_mig") == "Enabled",
          .has_fabric = !text_at(fields, "fabric/state").empty(),
          .nvlink_domain = nvlink_domain(fields),
          .recovery = recovery(fields)};
  if (is_gpu_uuid(text_at(fields, "uuid"))) gpu.uuid = text_at(fields, "uuid");
  read_numbers(fields, gpu);
  for (const auto& [field, paths] : kFlags) {
    const std::string_view word = text_at(fields, paths);
    if (word == "Yes" || word == "Enabled") gpu.*field = true;
    if (word == "No" || word == "Disabled") gpu.*field = false;
  }
  for (const auto& [theirs, ours] : kThrottles) {
    const std::string paths = fmt::format(
        "clocks_event_reasons/clocks_event_reason_{0} "
        "clocks_throttle_reasons/clocks_throttle_reason_{0}",
        theirs);
    if (text_at(fields, paths) == "Active") gpu.throttles.push_back(ours);
  }
  for (auto [at, end] = fields.equal_range(kProcess); at != end; ++at) {
    const uint64_t pid = parse_count(at->second).value_or(0);
    if (pid > 0 && pid <= INT32_MAX) gpu.processes.push_back(static_cast<uint32_t>(pid));
  }
  return gpu;
}

// Not a reader of XML at large. A process's name is its user's to choose, and must not be able to
// spoil the document, which a strict reader would refuse whole.
class Reader {
 public:
  explicit Reader(std::string_view text) : rest_(text) {}

  Result<Report> read() && {
    for (;;) {
      const std::string_view text = take_until("<");
      const std::string_view tag = take_until(">");
      if (is_cut_off_) return failure(Cause::malformed, "its report is cut off");
      if (tag.starts_with('/')) {
        if (path_.empty() && tag.substr(1) == kRoot) return std::move(report_);
        TRY(close(tag.substr(1), trim(text)));
      } else if (tag == "process_name") {
        take_until("</process_name>");
      } else if (!tag.ends_with('/')) {
        TRY(open(tag));
      }
    }
  }

 private:
  std::string_view take_until(std::string_view end) {
    const size_t at = rest_.find(end);
    is_cut_off_ |= at == rest_.npos;
    const std::string_view taken = rest_.substr(0, at);
    rest_.remove_prefix(std::min(rest_.size(), taken.size() + end.size()));
    return taken;
  }

  Result<void> open(std::string_view tag) {
    (path_ += '/') += tag.substr(0, tag.find(' '));
    if (path_.size() > kLongestPath) return failure(Cause::malformed, "its report nests too deep");
    if (path_ != "/gpu") return {};
    const auto parts = split(tag, '"');
    address_ = parts.size() == 2 ? pci_address(parts[1]) : "";
    fields_.clear();
    return {};
  }

  Result<void> close(std::string_view name, std::string_view text) {
    const size_t last = path_.rfind('/');
    if (last == path_.npos || std::string_view(path_).substr(last + 1) != name) {
      return failure(Cause::malformed, "its report closes <{:.40}>, which is not open",
                     printable(name));
    }
    if (path_ == "/gpu") {
      TRY(add_gpu());
    } else if (path_ == "/driver_version" && is_value(text)) {
      report_.driver = text;
    } else if (path_.starts_with("/gpu/") && !path_.starts_with("/gpu/supported_clocks/")) {
      fields_.emplace(path_.substr(5), text);
    }
    path_.resize(last);
    return {};
  }

  Result<void> add_gpu() {
    if (address_.empty()) return {};
    if (std::ranges::count(report_.gpus, address_, &Gpu::address) > 0) {
      return failure(Cause::malformed, "its report has {} twice", address_);
    }
    if (report_.gpus.size() == kMostGpus) {
      return failure(Cause::malformed, "its report has over {} GPUs", kMostGpus);
    }
    report_.gpus.push_back(gpu_of(address_, fields_));
    return {};
  }

  std::string_view rest_;
  bool is_cut_off_ = false;
  std::string path_;
  std::string address_;
  Fields fields_;
  Report report_;
};

}  // namespace

Result<Report> decode_report(std::string_view text) {
  const std::string start = fmt::format("<{}>", kRoot);
  const size_t at = text.find(start);
  if (at == text.npos) return failure(Cause::malformed, "it printed no report");
  return Reader(text.substr(at + start.size())).read();
}

// "... for GPU0000:C2:00.0: Unknown Error", "for GPU 0000:C2:00.0: GPU is lost" and
// "for GPU6: 0000:C2:00.0: Unknown Error".
std::vector<std::string> lost_gpus(std::string_view text) {
  constexpr std::string_view kStart = "Unable to determine the device handle for GPU";
  std::vector<std::string> addresses;
  for (const std::string_view line : split(text, '\n')) {
    if (!line.starts_with(kStart) || line.ends_with("Permissions")) continue;
    for (std::string_view word : split(line.substr(kStart.size()), ' ')) {
      if (word.ends_with(':')) word.remove_suffix(1);
      std::string address = pci_address(word);
      if (!address.empty() && addresses.size() < kMostGpus) addresses.push_back(std::move(address));
    }
  }
  return addresses;
}

Gpu decode_information(std::string_view text) {
  Gpu gpu;
  for (const std::string_view line : split(text, '\n')) {
    const std::string_view value = trim(line.substr(line.find(':') + 1));
    if (line.starts_with("Model:") && is_value(value)) gpu.model = value;
    if (line.starts_with("GPU UUID:") && is_gpu_uuid(value)) gpu.uuid = value;
  }
  return gpu;
}

}  // namespace fabricscope::nvidia
