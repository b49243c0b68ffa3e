// Each text goes to every decoder of NVIDIA's words, and the events in it through a saved ledger.
#include "collectors/gpu/ledger.hpp"
#include "fabricscope/text.hpp"
#include "formats/nvidia/address.hpp"
#include "formats/nvidia/nvlink.hpp"
#include "formats/nvidia/smi.hpp"
#include "properties.hpp"

namespace {

using namespace fabricscope;
using fuzz::demand;

void check_address(const std::string& address) {
  demand(!address.empty() && nvidia::pci_address(nvidia::bus_id(address)) == address,
         "an address survives being written");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  for (const nvidia::Gpu& gpu : nvidia::decode_report(text).value_or({}).gpus) {
    check_address(gpu.address);
    demand(gpu.nvlink_domain.size() < 64, "a domain fits in a label");
  }
  for (const std::string& address : nvidia::lost_gpus(text)) check_address(address);
  for (const auto& [uuid, links] : nvidia::decode_nvlinks(text))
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
  return 0;
}
