// A PCI address, which NVIDIA's driver and tools spell in four ways.
#pragma once

#include <string>
#include <string_view>

namespace fabricscope::nvidia {

// As sysfs has it, from 00000000:3B:00.0, PCI:0000:3b:00 or 3b:00.0. Empty if it is none.
std::string pci_address(std::string_view text);

// The other way: as nvidia-smi and dcgm-exporter have it.
std::string bus_id(std::string_view address);

// Whether it is a whole GPU's UUID, and not the question marks of one that does not answer.
bool is_gpu_uuid(std::string_view text);

}  // namespace fabricscope::nvidia
