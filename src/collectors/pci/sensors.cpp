#include "collectors/pci/sensors.hpp"

#include <algorithm>

#include "collectors/pci/names.hpp"
#include "fabricscope/text.hpp"

namespace fabricscope::pci {
namespace {

constexpr size_t kMaxSensors = 8;

std::vector<sys::Directory::Entry> entries_of(const sys::Directory& parent,
                                              const std::string& name) {
  const auto folder = parent.folder(name);
  return folder ? folder->list().value_or({}) : std::vector<sys::Directory::Entry>();
}

// mlx5 lists the transceiver's sensor too, which is the optics collector's, and reads 0 once the
// module is out. Firmware names it; where it does not, the driver gives its index, from 64 up.
bool is_of_module(std::string_view label) {
  constexpr std::string_view kUnnamed = "sensor";
  if (label.starts_with(kUnnamed)) return parse_count(label.substr(kUnnamed.size())) >= 64U;
  return lower_case(label).starts_with("module");
}

std::vector<std::string> list_stems(const sys::Directory& function) {
  constexpr std::string_view kInput = "_input";
  std::vector<std::string> stems;
  for (const auto& chip : entries_of(function, "hwmon")) {
    for (const auto& [name, inode] : entries_of(function, "hwmon/" + chip.name)) {
      if (!name.starts_with("temp") || !name.ends_with(kInput)) continue;
      std::string stem =
          fmt::format("hwmon/{}/{}", chip.name, name.substr(0, name.size() - kInput.size()));
      if (!is_of_module(function.text(stem + "_label").value_or("")))
        stems.push_back(std::move(stem));
    }
  }
  return stems;
}

}  // namespace

Result<void> find_sensors(const sys::Directory& function, std::vector<Sensor>& sensors) {
  std::vector<std::string> stems = list_stems(function);
  Result<void> whole;
  if (stems.size() > kMaxSensors) {
    stems.resize(kMaxSensors);
    whole = failure(Cause::limit, "has over {} sensors; the rest are left out", kMaxSensors);
  }
  if (std::ranges::equal(stems, sensors, {}, {}, &Sensor::stem)) return whole;
  sensors.clear();
  for (const std::string& stem : stems) {
    // The chip's number changes with the order of probing, so it is no part of the name.
    std::string name = function.text(stem + "_label").value_or("");
    if (!is_plain_name(name)) name = stem.substr(stem.rfind('/') + 1);
    while (std::ranges::count(sensors, name, &Sensor::name) > 0) {
      name += fmt::format("_{}", sensors.size() + 1);
    }
    sensors.push_back({stem, std::move(name), {}, {}});
  }
  return whole;
}

Result<double> read_celsius(const sys::Directory& function, const std::string& file) {
  const std::string text = TRY(function.text(file));
  if (const auto millidegrees = parse_real(text)) return *millidegrees / 1000;
  return failure(Cause::malformed, R"({}: holds "{}", not a number)", file, printable(text));
}

}  // namespace fabricscope::pci
