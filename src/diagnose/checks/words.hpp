// How findings put things.
#pragma once

#include <string>

#include "diagnose/checks/view.hpp"

namespace fabricscope::diagnose {

std::string name_of(const Place& place);  // "mlx5_0/1 (rail0)"; empty for the whole node

std::string count_text(double count);             // "1,204"
std::string bytes_text(double bytes);             // "1.2 TB"
std::string speed_text(double bytes_per_second);  // "400 Gb/s"
std::string duration_text(Duration duration);     // "60 s"
std::string percent_text(double share);           // "0.25%"

// "CRC errors rose from 12 to 24 in 60 s"
std::string rise_text(std::string_view noun, const Observation& counter);
// What went both ways in the window: ", over 1.2 TB". Empty where nothing counts it.
std::string traffic_text(const Readings& place);

// The far end and the module, as far as they are known.
Cable cable_of(const LinkView& link);
// Adds what `from` knows and `cable` does not.
void fill(Cable& cable, const Cable& from);

}  // namespace fabricscope::diagnose
