// What a sheet's cells mean, however they are spelled.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace fabricscope::diagnose::sheet {

// From "400G", "400 Gb/s", "400GBASE-DR4", "NDR", "400" or ethtool's "400000".
std::optional<double> gigabits_of(std::string_view speed);
bool is_same_speed(double gigabits, double other);

// "v28.39.1002" is "28.39.1002 (MT_0000000838)".
bool is_same_version(std::string_view one, std::string_view other);

// What all spellings of a node's port share: "mlx5_0/1" of "MLX5_0:1", "0000:1a:00.0" of "1A:00.0".
std::string host_port_key(std::string_view name);
bool is_pci_address(std::string_view name);
bool sounds_like_rdma_device(std::string_view name);
bool sounds_like_management(std::string_view name);

// What a spreadsheet makes of the port 1/1, and of a long serial number.
bool is_date(std::string_view cell);
bool is_rounded_number(std::string_view cell);

// A cell that a spreadsheet would run or alter, or that our own reader would, gets an apostrophe.
std::string guarded(std::string_view cell);
std::string unguarded(std::string_view cell);

}  // namespace fabricscope::diagnose::sheet
