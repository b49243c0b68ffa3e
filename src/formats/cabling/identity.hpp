// When two spellings mean one machine. A name or an id in its common form is empty only if it was
// empty before, and is its own common form.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace fabricscope::cabling {

// In small letters and without a final dot.
std::string full_name(std::string_view name);

// The same up to the first dot, unless it ends in a number, as 10.0.0.1 and switch.1.2 do.
std::string short_name(std::string_view name);

// Whether one name is the other with a domain added. Two different domains are two machines.
bool differs_by_domain(std::string_view one, std::string_view other);

// In any letter case, and with or without a domain.
bool is_same_machine(std::string_view one, std::string_view other);

// The numbers of a switch's port, which all its spellings share: "1/1" of "Ethernet 1/01".
std::string port_numbers(std::string_view port);

// The same numbers, after a word that one of them may shorten or leave out: Ethernet1/1, Eth 1/1,
// Et1/1 and 1/1; swp7, Port 7 and 7.
bool is_same_port(std::string_view one, std::string_view other);

// A chassis id or GUID without what tools spell differently: case, and a number's "0x" and colons.
std::string bare_id(std::string_view id);

// NAME from "MF0;NAME:MQM9700/U1", as a managed InfiniBand switch describes itself. Else all of it.
std::string_view switch_name_in(std::string_view description);

// Finds a machine by a name that may have gained or lost its domain.
class NameIndex {
 public:
  void add(std::string_view name, uint32_t index);
  // Nothing where several machines fit equally.
  std::optional<uint32_t> find(std::string_view name) const;

 private:
  using Entries = std::unordered_map<std::string, std::optional<uint32_t>>;

  Entries by_full_name_;
  Entries by_short_name_;  // of the names that have a domain
};

}  // namespace fabricscope::cabling
