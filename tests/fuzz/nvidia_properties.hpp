// Each text goes to every decoder of NVIDIA's words, and the events in it through a saved ledger.
#pragma once

#include "collectors/gpu/ledger.hpp"
#include "fabricscope/text.hpp"
#include "formats/nvidia/address.hpp"
#include "formats/nvidia/nvlink.hpp"
#include "formats/nvidia/smi.hpp"
#include "properties.hpp"

namespace fabricscope::fuzz {

inline void check_gpu_address(const std::string& address) {
  demand(!address.empty() && nvidia::pci_address(nvidia::bus_id(address)) == address,
         "an address survives being written");
}

inline bool check_nvidia(std::string_view text) {
  const nvidia::Report report = nvidia::decode_report(text).value_or({});
  const nvidia::NvlinksByUuid all_links = nvidia::decode_nvlinks(text).value_or({});
  for (const nvidia::Gpu& gpu : report.gpus) {
    check_gpu_address(gpu.address);
    demand(gpu.nvlink_domain.size() < 64, "a domain fits in a label");
  }
  for (const std::string& address : nvidia::lost_gpus(text)) check_gpu_address(address);
  for (const auto& [uuid, links] : all_links)
    demand(nvidia::is_gpu_uuid(uuid), "links are a GPU's");
  nvidia::decode_information(text);
  (void)gpu::decode_ledger(text);

  gpu::Ledger ledger{.boot_id = "b", .next_sequence = 1};
  for (const std::string_view line : split(text, '\n')) {
    const auto record = nvidia::decode_log_record(line);
    const auto event = record ? nvidia::decode_event(record->message) : std::nullopt;
    if (event) ledger.add(*event, static_cast<double>(record->microseconds) / 1e6, 1);
  }
  const std::string saved = gpu::encode_ledger(ledger);
  const auto read = gpu::decode_ledger(saved);
  demand(read && gpu::encode_ledger(*read) == saved, "a ledger survives being saved");
  return !report.gpus.empty() && !all_links.empty();
}

}  // namespace fabricscope::fuzz
