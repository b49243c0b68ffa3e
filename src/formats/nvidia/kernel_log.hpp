// The records of /dev/kmsg, and what NVIDIA's drivers say in them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "formats/nvidia/xids.hpp"

namespace fabricscope::nvidia {

struct LogRecord {
  uint64_t sequence = 0;
  uint64_t microseconds = 0;  // since boot
  // What a process writes to the log never has the kernel's facility, whichever it asks for.
  bool is_kernels = false;
  std::string_view message;
};

// "4,1207,6781741548779,-;MESSAGE". Nothing for the indented lines that may follow one.
std::optional<LogRecord> decode_log_record(std::string_view line);

struct Event {
  enum class Kind { xid, sxid, name };

  Kind kind = Kind::xid;
  std::string address;  // the GPU's or the NVSwitch's
  uint32_t code = 0;
  std::string_view grade;  // an Xid's action; fatal or nonfatal for an SXid
  std::string uuid;        // the driver names a GPU before its first Xid
};

// A message must begin as the driver's do: others can quote a file's or a process's name.
std::optional<Event> decode_event(std::string_view message);

}  // namespace fabricscope::nvidia
