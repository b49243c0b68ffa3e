// One sFlow datagram with all its fields, for a person or as JSON.
#pragma once

#include <string>

#include "formats/capture.hpp"
#include "formats/sflow/datagram.hpp"

namespace fabricscope::cli {

// Reads the datagram, which has a header, to its end. `carrier` is null unless it was captured.
// The JSON is one object on one line.
std::string sflow_report(sflow::Datagram& datagram, const capture::Packet* carrier, bool json);

}  // namespace fabricscope::cli
