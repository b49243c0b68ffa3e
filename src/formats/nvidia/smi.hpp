// What `nvidia-smi -q -x` prints. Unlike --query-gpu, it does not fail over a field that this
// driver lacks, and one run has the processes too.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fabricscope/result.hpp"

namespace fabricscope::nvidia {

// What the driver has no value for is empty.
struct Gpu {
  std::string address;  // 0000:3b:00.0
  std::string uuid;
  std::string model;
  std::string serial;
  std::string vbios;
  std::optional<bool> is_persistent;
  bool is_partitioned = false;  // by MIG
  bool has_fabric = false;      // it is built to hang on NVSwitches
  std::string nvlink_domain;    // nvlink-CLUSTER-CLIQUE

  std::optional<double> celsius;
  std::optional<double> memory_celsius;
  std::optional<double> watts;
  std::optional<double> limit_watts;
  std::optional<double> sm_hertz;
  std::optional<double> memory_hertz;
  std::optional<double> max_sm_hertz;
  std::optional<double> max_memory_hertz;
  std::optional<double> utilization;
  std::vector<std::string_view> throttles;  // the reasons that are active

  std::optional<uint64_t> corrected_errors;  // since the driver last set the GPU up
  std::optional<uint64_t> uncorrected_errors;
  std::optional<uint64_t> corrected_rows;
  std::optional<uint64_t> uncorrected_rows;
  std::optional<bool> is_remap_pending;
  std::optional<bool> has_remap_failed;
  std::string_view recovery;  // the action that the driver asks for, if any

  std::vector<uint32_t> processes;
};

struct Report {
  std::string driver;
  std::vector<Gpu> gpus;
};

// Complaints may stand before the document and within it.
Result<Report> decode_report(std::string_view text);

// The addresses of the GPUs for which it printed that it cannot get a handle.
std::vector<std::string> lost_gpus(std::string_view text);

// The UUID and the model in /proc/driver/nvidia/gpus/ADDRESS/information.
Gpu decode_information(std::string_view text);

}  // namespace fabricscope::nvidia
