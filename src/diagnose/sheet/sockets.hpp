// A machine's ports as they were found, and which row is about which.
#pragma once

#include <span>

#include "diagnose/checks/finding.hpp"
#include "diagnose/sheet/sheet.hpp"

namespace fabricscope::diagnose::sheet {

// The other end of a cable, as it describes itself.
struct Heard : End {
  std::string_view port_id;  // an alias, on SONiC
  std::string_view port_description;
};

bool is_that_machine(const End& expected, const Heard& heard);
bool is_that_port(const End& expected, const Heard& heard);

struct Socket {
  Place place;
  std::vector<std::string> names;  // as host_port_key() has them, or a switch's port_numbers()
  std::vector<Heard> heard;        // the likeliest first
  bool is_on_a_switch = false;

  bool hears(const End& expected) const;
};

// The netdev, or else "mlx5_0/1".
std::string port_name(const Place& place);

struct Binding {
  enum class Outcome { found, absent, several, names_differ, said_twice };

  const Row* row = nullptr;
  Outcome outcome = Outcome::absent;
  const Socket* socket = nullptr;
  const Row* earlier = nullptr;  // that says otherwise of the same socket
};

// A row that names no port, or a bond, goes to the one that hears its far end. One that names an
// adapter and no far end comes once for each of that adapter's ports.
std::vector<Binding> bind_rows(std::span<const Row* const> rows, std::span<const Socket> sockets);

// For an outcome other than found and absent.
Finding ambiguity_of(const Binding& binding);

// "line 4, cable C-17"
std::string source_of(const Row& row);

}  // namespace fabricscope::diagnose::sheet
