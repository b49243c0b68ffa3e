// An adapter's temperatures, from hwmon. Each number read is a firmware command.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "collectors/paced.hpp"
#include "sys/directory.hpp"

namespace fabricscope::pci {

struct Sensor {
  std::string stem;  // hwmon/hwmon3/temp1
  std::string name;
  Paced<double> celsius;
  Paced<double> critical_celsius;
};

// Makes `sensors` those that the function has now, and keeps the readings of those that stay.
// It asks nothing of firmware. An error says that some were left out.
Result<void> find_sensors(const sys::Directory& function, std::vector<Sensor>& sensors);

Result<double> read_celsius(const sys::Directory& function, const std::string& file);

}  // namespace fabricscope::pci
